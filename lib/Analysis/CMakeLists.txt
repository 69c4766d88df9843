fuse_mlir_library(MLIRFuseAnalysis
  Cost.cpp
  Extents.cpp
  Index.cpp
  IndexRanges.cpp
  MergeGraph.cpp
  Placement.cpp
  Products.cpp
  TracePlan.cpp
  LINK MLIRFuseDialect MLIRFuseTarget)
