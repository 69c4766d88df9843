add_executable(fuse-run fuse-run.cpp)
target_link_libraries(fuse-run PRIVATE MLIRFuseRunner)
target_compile_definitions(fuse-run PRIVATE
  MLIR_FUSE_VERSION="${PROJECT_VERSION}")
