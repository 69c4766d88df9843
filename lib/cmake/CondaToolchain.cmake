# An initial cache (cmake -C) that builds with the tools of tools/conda-toolchain.
# Of the system, the result needs only libgcc and glibc 2.28.

execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../../tools/conda-toolchain
  OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)

# scikit-build-core has set this already.
list(APPEND CMAKE_PREFIX_PATH ${prefix})
set(CMAKE_PREFIX_PATH "${CMAKE_PREFIX_PATH}" CACHE PATH "" FORCE)
set(MLIR_DIR ${prefix}/lib/cmake/mlir CACHE PATH "")
set(CMAKE_C_COMPILER ${prefix}/bin/clang CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER ${prefix}/bin/clang++ CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER_LAUNCHER ${prefix}/bin/ccache CACHE FILEPATH "")
set(MLIR_FUSE_ZLIB ${prefix}/lib/libz.a CACHE FILEPATH "")
set(MLIR_FUSE_ZSTD ${prefix}/lib/libzstd.a CACHE FILEPATH "")

# conda's configuration of clang would write the prefix into every run path.
set(flags "--no-default-config --sysroot=${prefix}/x86_64-conda-linux-gnu/sysroot")
set(CMAKE_C_FLAGS ${flags} CACHE STRING "")
set(CMAKE_CXX_FLAGS ${flags} CACHE STRING "")
# The system's libstdc++ may be too old. Ours is hidden, so that it cannot stand
# in for the one that PyTorch or JAX loads.
string(JOIN " " flags -fuse-ld=lld -pthread -static-libstdc++
  -Wl,--exclude-libs,ALL,--gc-sections,--strip-debug)
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS ${flags} CACHE STRING "")
endforeach()
