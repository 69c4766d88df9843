fuse_mlir_library(MLIRFuseTilingPasses
  ApplyTileSchedule.cpp
  Problems.cpp
  TileLoops.cpp
  LINK MLIRFuseConversion MLIRFuseExecutable MLIRFuseTiling)
