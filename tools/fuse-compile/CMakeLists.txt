add_executable(fuse-compile fuse-compile.cpp)
target_link_libraries(fuse-compile PRIVATE MLIRFuseCommandLine MLIRFuseRuntime)
# The runtime loads the compiler with dlopen.
add_dependencies(fuse-compile MLIRFuseCompiler)
