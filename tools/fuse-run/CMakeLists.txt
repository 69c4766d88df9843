add_executable(fuse-run fuse-run.cpp)
target_link_libraries(fuse-run PRIVATE MLIRFuseCommandLine MLIRFuseRunner)
