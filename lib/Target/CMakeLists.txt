fuse_mlir_library(MLIRFuseTarget MatrixFeatures.cpp Target.cpp)
