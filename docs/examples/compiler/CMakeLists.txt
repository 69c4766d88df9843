cmake_minimum_required(VERSION 3.25)
project(TinyCompiler LANGUAGES C CXX)

set(MLIR_FUSE_SOURCE "" CACHE PATH
  "A checkout of mlir-fuse to build along, instead of the installed package")

if(MLIR_FUSE_SOURCE)
  find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
  add_subdirectory(${MLIR_FUSE_SOURCE} mlir-fuse)
else()
  find_package(MLIRFuse REQUIRED COMPONENTS Passes)
endif()

add_executable(tiny-compiler TinyCompiler.cpp)
target_link_libraries(tiny-compiler PRIVATE MLIRFuseConversion)

# MLIR's C API is not in libMLIR.so. Its own target would bring a second, static
# copy of MLIR along, so only its file is linked.
add_executable(tiny-compiler-c TinyCompiler.c)
target_link_libraries(tiny-compiler-c PRIVATE
  MLIRFuseCAPI $<TARGET_FILE:MLIRCAPIFunc> $<TARGET_FILE:MLIRCAPIIR>)
set_target_properties(tiny-compiler-c PROPERTIES LINKER_LANGUAGE CXX)
