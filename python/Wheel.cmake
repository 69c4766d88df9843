# The settings that a wheel is built with: the tools of tools/setup.sh, where
# they are installed.

find_program(CMAKE_C_COMPILER NAMES $ENV{CC} clang-22 cc)
find_program(CMAKE_CXX_COMPILER NAMES $ENV{CXX} clang++-22 c++)
find_program(MLIR_FUSE_CCACHE ccache)
if(MLIR_FUSE_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${MLIR_FUSE_CCACHE} CACHE STRING "")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
set(MLIR_FUSE_BUILD_TESTS OFF CACHE BOOL "")
