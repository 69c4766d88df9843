fuse_unit_test(AnalysisTests IndexTest.cpp MergeGraphTest.cpp
  ScheduleChoiceTest.cpp
  LINK MLIRFuseTransforms MLIRFuseMLIROptions)

# It compiles what it fuzzes anew, instrumented.
set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
set(sources Transforms/Schedule/ScheduleChoice.cpp Target/Target.cpp Dialect/Kernel/Schedule.cpp)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/)
add_library(SchedulesWithAsan OBJECT ${sources})
target_compile_options(SchedulesWithAsan PUBLIC -O1 -gline-tables-only ${sanitize})
target_link_options(SchedulesWithAsan PUBLIC ${sanitize})
target_link_libraries(SchedulesWithAsan PUBLIC MLIRFuseMLIROptions)
set_target_properties(SchedulesWithAsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_executable(FuzzSchedule FuzzSchedule.cpp)
target_link_libraries(FuzzSchedule PRIVATE SchedulesWithAsan LLVM)
set_target_properties(FuzzSchedule PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME FuzzSchedule COMMAND FuzzSchedule -seed=1 -runs=10000
  -seed_inputs=${CMAKE_CURRENT_SOURCE_DIR}/Inputs/schedule.txt)
