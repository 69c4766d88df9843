# The simulated AMD GPU (docs/amd.md). It must stay independent of the product,
# so it is given neither the project's libraries nor their include paths.

include(CheckCXXSourceRuns)

find_path(HIP_API_INCLUDE_DIR hip/hip_runtime_api.h REQUIRED)

add_library(fuse_hip_sim SHARED
  Hip/Devices.cpp
  Hip/Driver.cpp
  Hip/Errors.cpp
  Hip/Inspect.cpp
  Hip/Memory.cpp
  Hip/Modules.cpp
  Hip/Streams.cpp
  Isa/Alu.cpp
  Isa/Comparisons.cpp
  Isa/Control.cpp
  Isa/Conversions.cpp
  Isa/CrossLane.cpp
  Isa/Decode.cpp
  Isa/FloatOperations.cpp
  Isa/IntegerOperations.cpp
  Isa/Issue.cpp
  Isa/Matrix.cpp
  Isa/Memory.cpp
  Isa/Operand.cpp
  Isa/Operation.cpp
  Isa/ScalarOperations.cpp
  Isa/Step.cpp
  Isa/Syntax.cpp
  Machine/AddressSpace.cpp
  Machine/CodeObject.cpp
  Machine/Dispatch.cpp
  Machine/GlobalMemory.cpp
  Machine/Launch.cpp
  Machine/Profile.cpp
  Machine/Scoreboard.cpp
  Machine/WorkgroupMemory.cpp)
target_include_directories(fuse_hip_sim PRIVATE .)
target_include_directories(fuse_hip_sim SYSTEM PRIVATE
  ${LLVM_INCLUDE_DIRS} ${HIP_API_INCLUDE_DIR})
target_compile_definitions(fuse_hip_sim PRIVATE __HIP_PLATFORM_AMD__)
# Every operation must round where it is written, as on the GPU.
target_compile_options(fuse_hip_sim PRIVATE
  $<TARGET_PROPERTY:MLIRFuseOptions,INTERFACE_COMPILE_OPTIONS>
  -ffp-contract=off -fno-math-errno -fno-unroll-loops)
# The simulated devices outlive a dlclose, as real ones do.
target_link_options(fuse_hip_sim PRIVATE LINKER:-z,nodelete LINKER:-z,defs
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_libraries(fuse_hip_sim PRIVATE LLVM Threads::Threads)

# The loops over lanes want AVX2, and FMA and f16 conversion as instructions.
check_cxx_source_runs([[
  int main() { return !__builtin_cpu_supports("avx2") ||
                      !__builtin_cpu_supports("fma"); }]] HOST_HAS_AVX2)
if(HOST_HAS_AVX2)
  target_compile_options(fuse_hip_sim PRIVATE -march=x86-64-v3)
endif()
