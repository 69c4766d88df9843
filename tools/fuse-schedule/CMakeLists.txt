add_executable(fuse-schedule Main.cpp)
target_link_libraries(fuse-schedule PRIVATE
  MLIRFuseExecutable MLIRFuseOptions MLIRFuseTiling)
