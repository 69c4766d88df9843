fuse_mlir_library(MLIRFuseAnalysis
  Cost.cpp
  Extents.cpp
  Index.cpp
  IndexRanges.cpp
  IterationSpace.cpp
  MergeGraph.cpp
  Nest.cpp
  NestCost.cpp
  Products.cpp
  TracePlan.cpp
  LINK MLIRFuseDialect MLIRFuseTarget)
