cmake_minimum_required(VERSION 3.25)
project(MLIRFuse VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

option(MLIR_FUSE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MLIR_FUSE_BUILD_RUNTIME
  "Build the code generators, runtime and tools, not only the passes"
  ${PROJECT_IS_TOP_LEVEL})
option(MLIR_FUSE_STATIC_MLIR
  "Link the passes to MLIR's static libraries, though libMLIR.so exists" OFF)

if(NOT TARGET MLIRIR)
  find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
endif()
if(MLIR_FUSE_BUILD_RUNTIME)
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(Threads REQUIRED)
endif()

include(lib/cmake/AddFuse.cmake)

add_subdirectory(include/mlir-fuse)
add_subdirectory(lib)
if(NOT MLIR_FUSE_BUILD_RUNTIME)
  return()
endif()
add_subdirectory(tools)
add_subdirectory(python)
include(lib/cmake/Install.cmake)
if(MLIR_FUSE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
