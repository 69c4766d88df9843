add_executable(fuse-stream-cost fuse-stream-cost.cpp)
target_link_libraries(fuse-stream-cost PRIVATE MLIRFuseOptions MLIRFuseStream)
