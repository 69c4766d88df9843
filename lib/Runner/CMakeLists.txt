# What fuse-run does, apart from its flags. It is not installed.
add_library(MLIRFuseRunner STATIC
  HostTensor.cpp
  Inputs.cpp
  Npy.cpp
  Runner.cpp)
target_link_libraries(MLIRFuseRunner
  PUBLIC MLIRFuseRuntime MLIRFuseOptions PRIVATE nlohmann_json::nlohmann_json)
