add_executable(fuse-lsp-server fuse-lsp-server.cpp)
target_link_libraries(fuse-lsp-server PRIVATE
  MLIRFuseMLIROptions MLIRFuseCompiler)
