fuse_unit_test(TilingTest EvaluatorTest.cpp SearchTest.cpp LINK MLIRFuseTiling)
