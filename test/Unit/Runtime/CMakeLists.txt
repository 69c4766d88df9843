# The runtime's tests need no compiler: they bring their own kernels, and
# stand-ins for the compiler and the drivers. They run once under AddressSanitizer
# and UndefinedBehaviorSanitizer, and once under ThreadSanitizer.

add_library(RuntimeTestOptions INTERFACE)
target_include_directories(RuntimeTestOptions INTERFACE ${PROJECT_SOURCE_DIR}/test)
target_compile_definitions(RuntimeTestOptions INTERFACE
  KERNEL_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  FAKE_COMPILER="${CMAKE_CURRENT_BINARY_DIR}/libFakeCompiler.so"
  MOCK_CUDA="${CMAKE_CURRENT_BINARY_DIR}/libMockCuda.so"
  HIP_SIMULATOR="$<TARGET_FILE:fuse_hip_sim>")
target_link_libraries(RuntimeTestOptions INTERFACE MLIRFuseOptions)

add_library(FakeCompiler MODULE Support/FakeCompiler.cpp)
target_link_libraries(FakeCompiler PRIVATE RuntimeTestOptions MLIRFuseExecutable)
add_library(MockCuda MODULE Support/MockCuda.cpp Support/Kernels.c)
target_link_libraries(MockCuda PRIVATE RuntimeTestOptions)
set_target_properties(FakeCompiler MockCuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(target cpu gfx942 gfx1100)
  set(flags -shared -fPIC)
  if(NOT target STREQUAL cpu)
    set(flags --target=amdgcn-amd-amdhsa -mcpu=${target} -nogpulib
      -ffreestanding -mcode-object-version=5)
  endif()
  add_custom_command(OUTPUT kernels-${target}.so
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang -O2 ${flags}
            ${CMAKE_CURRENT_SOURCE_DIR}/Support/Kernels.c -o kernels-${target}.so
    DEPENDS Support/Kernels.c Support/Kernels.h)
  list(APPEND kernels kernels-${target}.so)
endforeach()
add_custom_target(RuntimeTestSupport DEPENDS ${kernels})
add_dependencies(RuntimeTestSupport FakeCompiler MockCuda fuse_hip_sim)

# fuse_sanitized_library(Name sanitizers libraries...): the sources of those
# libraries, built again. What links it is sanitized too.
function(fuse_sanitized_library name sanitizers)
  add_library(${name} STATIC)
  foreach(library ${ARGN})
    get_target_property(folder ${library} SOURCE_DIR)
    get_target_property(sources ${library} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    target_sources(${name} PRIVATE ${sources})
  endforeach()
  target_include_directories(${name} SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_compile_options(${name} PUBLIC -O1 -gline-tables-only
    -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(${name} PUBLIC -fsanitize=${sanitizers})
  target_link_libraries(${name}
    PUBLIC MLIRFuseOptions PRIVATE nlohmann_json::nlohmann_json)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

fuse_sanitized_library(RuntimeWithAsan address,undefined,fuzzer-no-link
  MLIRFuseExecutable MLIRFuseRuntime MLIRFuseRunner)
fuse_sanitized_library(RuntimeWithTsan thread MLIRFuseExecutable MLIRFuseRuntime)

set(threaded LaunchTest.cpp ProgramTest.cpp)
fuse_unit_test(RuntimeTests ${threaded} CacheTest.cpp ExecutableTest.cpp
  GpuTest.cpp PoolTest.cpp LINK RuntimeWithAsan RuntimeTestOptions)
fuse_unit_test(RuntimeThreadTests ${threaded}
  LINK RuntimeWithTsan RuntimeTestOptions)
set_target_properties(RuntimeThreadTests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(RuntimeTests RuntimeTestSupport)
add_dependencies(RuntimeThreadTests RuntimeTestSupport)

fuse_unit_test(GpuApiTests HipApiTest.cpp LINK MLIRFuseRuntime RuntimeTestOptions)
target_include_directories(GpuApiTests SYSTEM PRIVATE ${HIP_API_INCLUDE_DIR})
# Triton, which comes with PyTorch, has a copy of the header.
file(GLOB triton
  ${PROJECT_BINARY_DIR}/venv/lib/*/site-packages/triton/backends/nvidia/include)
find_path(CUDA_API_INCLUDE_DIR cuda.h PATHS /usr/local/cuda/include ${triton})
if(CUDA_API_INCLUDE_DIR)
  target_sources(GpuApiTests PRIVATE CudaApiTest.cpp)
  target_include_directories(GpuApiTests SYSTEM PRIVATE ${CUDA_API_INCLUDE_DIR})
endif()

# A short run of each, from its seeds. docs/runtime.md has the long one.
foreach(format CacheEntry Executable Npy Options)
  add_executable(Fuzz${format} Fuzz/Fuzz${format}.cpp)
  target_link_libraries(Fuzz${format} PRIVATE RuntimeWithAsan -fsanitize=fuzzer)
  set_target_properties(Fuzz${format} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  file(GLOB seeds Fuzz/Inputs/${format}/*)
  list(JOIN seeds , seeds)
  add_test(NAME Fuzz${format}
    COMMAND Fuzz${format} -seed=1 -runs=10000 -seed_inputs=${seeds})
endforeach()
