# The Python package. It is importable from build/python, where its Python files
# are links to their sources.

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND AND NOT SKBUILD)
  message(STATUS "No Python with nanobind, so the Python package is not built")
  return()
endif()

# Debian's pyconfig.h includes a header of the system, which a sysroot hides.
if(CMAKE_CXX_FLAGS MATCHES "--sysroot")
  add_compile_options(-idirafter/usr/include)
endif()

nanobind_add_module(MLIRFusePython NOMINSIZE NB_SUPPRESS_WARNINGS
  NB_DOMAIN mlir_fuse
  native/Control.cpp
  native/Exchange.cpp
  native/Interpreter.cpp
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

if(NOT SKBUILD)
  return()
endif()

# A wheel holds the self-contained compiler, so it needs no LLVM.
set(libraries MLIRFuseExecutable MLIRFuseRuntime MLIRFuseStream)
set_target_properties(MLIRFusePython PROPERTIES INSTALL_RPATH $ORIGIN/lib)
install(TARGETS MLIRFusePython COMPONENT Python DESTINATION mlir_fuse)
install(TARGETS ${libraries} COMPONENT Python DESTINATION mlir_fuse/lib)
install(PROGRAMS $<TARGET_FILE:MLIRFuseReleaseCompiler>
  COMPONENT Python DESTINATION mlir_fuse/lib)
# mlir_fuse/_tools.py makes commands of these.
set_target_properties(fuse-compile fuse-run PROPERTIES
  INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS fuse-compile fuse-run COMPONENT Python DESTINATION mlir_fuse/bin)
install(PROGRAMS $<TARGET_FILE:fuse-opt-release> RENAME fuse-opt
  COMPONENT Python DESTINATION mlir_fuse/bin)
