# The settings that a wheel is built with: the tools of tools/setup.sh, where
# they are installed.

# scikit-build-core sets CC and CXX to Python's own compiler, so they come second.
find_program(CMAKE_C_COMPILER NAMES clang-22 $ENV{CC} cc)
find_program(CMAKE_CXX_COMPILER NAMES clang++-22 $ENV{CXX} c++)
find_program(MLIR_FUSE_CCACHE ccache)
if(MLIR_FUSE_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${MLIR_FUSE_CCACHE} CACHE STRING "")
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
set(MLIR_FUSE_BUILD_TESTS OFF CACHE BOOL "")
