add_executable(fuse-opt fuse-opt.cpp)
target_link_libraries(fuse-opt PRIVATE
  MLIRFuseMLIROptions MLIRFuseCompiler MLIRFuseTilingPasses)
