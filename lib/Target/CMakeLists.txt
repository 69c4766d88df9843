fuse_mlir_library(MLIRFuseTarget Target.cpp)
