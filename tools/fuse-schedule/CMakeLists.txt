add_executable(fuse-schedule fuse-schedule.cpp)
target_link_libraries(fuse-schedule PRIVATE
  MLIRFuseCommandLine MLIRFuseExecutable MLIRFuseTiling)
