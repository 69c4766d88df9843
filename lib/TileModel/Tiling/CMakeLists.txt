fuse_library(MLIRFuseTiling
  Anneal.cpp
  Estimate.cpp
  Evaluate.cpp
  Explain.cpp
  Group.cpp
  JobGraph.cpp
  Json.cpp
  LowerBound.cpp
  Problem.cpp
  Reference.cpp
  Search.cpp
  Segment.cpp
  Simulator.cpp
  Tuner.cpp
  Window.cpp)
target_link_libraries(MLIRFuseTiling PRIVATE
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> Threads::Threads)
# Calls between the search's own functions need not go through the PLT.
target_compile_options(MLIRFuseTiling PRIVATE -fno-semantic-interposition)
