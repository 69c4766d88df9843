fuse_unit_test(AnalysisTests IndexTest.cpp MergeGraphTest.cpp
  LINK MLIRFuseAnalysis MLIRFuseMLIROptions)
