# These run the real compiler, and the streams and runtime under ThreadSanitizer.

get_target_property(sources MLIRFuseStream SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/Stream/)
add_library(StreamWithTsan STATIC ${sources})
target_link_libraries(StreamWithTsan PUBLIC RuntimeWithTsan MLIRFuseOpTable)
set_target_properties(StreamWithTsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

fuse_unit_test(StreamTests StreamTest.cpp LINK StreamWithTsan RuntimeTestOptions)
target_compile_definitions(StreamTests PRIVATE
  COMPILER="$<TARGET_FILE:MLIRFuseCompiler>")
add_dependencies(StreamTests MLIRFuseCompiler)
