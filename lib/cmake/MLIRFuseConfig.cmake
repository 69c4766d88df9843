# find_package(MLIRFuse [COMPONENTS Passes Runtime Compiler]): with no
# components named, all that are installed. Only Runtime needs no MLIR.

include(CMakeFindDependencyMacro)

set(_mlir_fuse_wanted ${MLIRFuse_FIND_COMPONENTS})
if(NOT _mlir_fuse_wanted OR "Compiler" IN_LIST _mlir_fuse_wanted)
  set(_mlir_fuse_wanted Passes Runtime Compiler)
endif()
if("Passes" IN_LIST _mlir_fuse_wanted
   AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/MLIRFusePasses.cmake)
  find_dependency(MLIR 22.1 CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
endif()

foreach(_mlir_fuse_part IN LISTS _mlir_fuse_wanted)
  include(${CMAKE_CURRENT_LIST_DIR}/MLIRFuse${_mlir_fuse_part}.cmake
    OPTIONAL RESULT_VARIABLE MLIRFuse_${_mlir_fuse_part}_FOUND)
  if(MLIRFuse_FIND_REQUIRED_${_mlir_fuse_part}
     AND NOT MLIRFuse_${_mlir_fuse_part}_FOUND)
    set(MLIRFuse_FOUND FALSE)
    set(MLIRFuse_NOT_FOUND_MESSAGE "${_mlir_fuse_part} is not installed")
  endif()
endforeach()

# MLIR's own targets do not say where its headers are.
if(TARGET MLIRFuseDialect)
  target_include_directories(MLIRFuseDialect SYSTEM INTERFACE
    ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
endif()
