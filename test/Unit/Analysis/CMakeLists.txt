fuse_unit_test(AnalysisTests IndexTest.cpp MergeGraphTest.cpp
  ScheduleChoiceTest.cpp
  LINK MLIRFuseAnalysis MLIRFuseMLIROptions)
