fuse_mlir_library(MLIRFuseCAPI Passes.cpp LINK MLIRFuseConversion)
