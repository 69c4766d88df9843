fuse_mlir_library(MLIRFuseAnalysis
  Cost.cpp
  Extents.cpp
  Index.cpp
  IndexRanges.cpp
  IterationSpace.cpp
  MergeGraph.cpp
  Products.cpp
  TracePlan.cpp
  LINK MLIRFuseDialect MLIRFuseTarget)
