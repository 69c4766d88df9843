# The Python package. It is importable from build/python, where its Python files
# are links to their sources.

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  message(STATUS "No Python with nanobind, so the Python package is not built")
  return()
endif()

nanobind_add_module(MLIRFusePython NOMINSIZE NB_SUPPRESS_WARNINGS
  NB_DOMAIN mlir_fuse
  native/Control.cpp
  native/Exchange.cpp
  native/Module.cpp
  native/Tensors.cpp
  native/Torch.cpp)
target_link_libraries(MLIRFusePython PRIVATE MLIRFuseOptions MLIRFuseStream)

set(package ${PROJECT_BINARY_DIR}/python/mlir_fuse)
set_target_properties(MLIRFusePython PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS
  RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/mlir_fuse mlir_fuse/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry ${entries})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/mlir_fuse/${entry}
    ${package}/${entry} SYMBOLIC)
endforeach()
