# The settings that a wheel is built with: the tools of tools/setup.sh where the
# system has them, and else those from conda-forge.

set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
set(MLIR_FUSE_BUILD_TESTS OFF CACHE BOOL "")

set(toolchain "$ENV{MLIR_FUSE_TOOLCHAIN}")
if(toolchain STREQUAL "conda" OR (toolchain STREQUAL "" AND NOT DEFINED MLIR_DIR
                                  AND NOT EXISTS /usr/lib/llvm-22/lib/cmake/mlir))
  include(${CMAKE_CURRENT_LIST_DIR}/../lib/cmake/CondaToolchain.cmake)
  return()
endif()

# scikit-build-core sets CC and CXX to Python's own compiler, so they come second.
find_program(CMAKE_C_COMPILER NAMES clang-22 $ENV{CC} cc)
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 $ENV{CXX} c++)
find_program(MLIR_FUSE_CCACHE ccache)
if(MLIR_FUSE_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${MLIR_FUSE_CCACHE} CACHE STRING "")
endif()
