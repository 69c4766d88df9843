fuse_unit_test(TilingTest EvaluatorTest.cpp SearchTest.cpp LINK MLIRFuseTiling)

# Built on request, with Clang. It compiles the library anew, instrumented.
get_target_property(sources MLIRFuseTiling SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/TileModel/Tiling/)
add_executable(TilingFuzzer EXCLUDE_FROM_ALL ReaderFuzzer.cpp ${sources})
set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(TilingFuzzer PRIVATE
  -O1 -D_GLIBCXX_ASSERTIONS ${sanitize})
target_link_options(TilingFuzzer PRIVATE ${sanitize})
target_link_libraries(TilingFuzzer PRIVATE
  MLIRFuseOptions nlohmann_json::nlohmann_json Threads::Threads)
set_target_properties(TilingFuzzer PROPERTIES
  EXPORT_COMPILE_COMMANDS OFF
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
