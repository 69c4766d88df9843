fuse_library(MLIRFuseRuntime
  Arguments.cpp
  CApi.cpp
  Cache.cpp
  CompilerClient.cpp
  CpuDriver.cpp
  CudaDriver.cpp
  Device.cpp
  Evaluate.cpp
  ForeignCalls.cpp
  GpuDriver.cpp
  HipDriver.cpp
  HostCpu.cpp
  Invoke.cpp
  KernelTable.cpp
  Layout.cpp
  Pool.cpp
  Program.cpp
  Routine.cpp
  Stream.cpp
  System.cpp
  ThreadPool.cpp
  Timing.cpp
  Trial.cpp
  Variant.cpp
  LINK MLIRFuseExecutable)
target_link_libraries(MLIRFuseRuntime PRIVATE
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> Threads::Threads
  ${CMAKE_DL_LIBS})
# Its worker threads never end, so it cannot be unloaded.
target_link_options(MLIRFuseRuntime PRIVATE LINKER:-z,nodelete)
