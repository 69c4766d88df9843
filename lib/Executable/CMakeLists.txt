find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

fuse_library(MLIRFuseExecutable
  CompileOptions.cpp
  ContainerHeader.cpp
  Executable.cpp
  Files.cpp
  NarrowTypes.cpp
  Signature.cpp
  Verify.cpp)
target_include_directories(MLIRFuseExecutable SYSTEM PRIVATE
  ${XXHASH_INCLUDE_DIR})
target_link_libraries(MLIRFuseExecutable PRIVATE
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
