add_library(MLIRFusePlugin MODULE Plugin.cpp)
set_target_properties(MLIRFusePlugin PROPERTIES PREFIX "")
target_compile_definitions(MLIRFusePlugin PRIVATE
  MLIR_FUSE_VERSION="${PROJECT_VERSION}")
target_link_libraries(MLIRFusePlugin PRIVATE
  MLIRFuseMLIROptions MLIRFuseConversion)
