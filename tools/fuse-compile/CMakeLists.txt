add_executable(fuse-compile fuse-compile.cpp)
target_link_libraries(fuse-compile PRIVATE MLIRFuseCommandLine MLIRFuseRuntime)
# The runtime loads the compiler with dlopen. A wheel has the self-contained one.
if(NOT SKBUILD)
  add_dependencies(fuse-compile MLIRFuseCompiler)
endif()
