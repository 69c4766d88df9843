# The tests: lit runs the .mlir and .test files, ctest the GoogleTest programs,
# and pytest the test_*.py files (docs/testing.md).

find_package(GTest REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

# fuse_unit_test(Name sources... [LINK libraries...]): a GoogleTest program.
function(fuse_unit_test name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name}
    PRIVATE ${ARG_LINK} MLIRFuseOptions GTest::gtest_main)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_subdirectory(Unit/Tiling)
add_subdirectory(Simulator)
add_subdirectory(Unit/Runtime)
add_subdirectory(Unit/Stream)
add_subdirectory(Unit/Conversion)
add_subdirectory(Unit/Analysis)
