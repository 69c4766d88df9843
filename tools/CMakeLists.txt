add_library(MLIRFuseCommandLine INTERFACE)
target_include_directories(MLIRFuseCommandLine INTERFACE .)
target_compile_definitions(MLIRFuseCommandLine INTERFACE
  MLIR_FUSE_VERSION="${PROJECT_VERSION}")
target_link_libraries(MLIRFuseCommandLine INTERFACE MLIRFuseOptions)

add_subdirectory(fuse-compile)
add_subdirectory(fuse-lsp-server)
add_subdirectory(fuse-opt)
add_subdirectory(fuse-schedule)
add_subdirectory(fuse-run)
add_subdirectory(fuse-stream-cost)
