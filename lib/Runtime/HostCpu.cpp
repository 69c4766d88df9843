// Facts about the CPU that this process runs on.

#include "Runtime/HostCpu.h"
#include "Runtime/System.h"

#include <algorithm>
#include <fstream>
#include <map>

#include <sched.h>
#include <sys/auxv.h>

namespace mlir_fuse {

constexpr int64_t kMaxHostThreads = 1024;

/// The instruction sets that generated code may use, and whether each is here.
static std::map<std::string_view, bool> getFeatures() {
#ifdef __x86_64__
#define FEATURE(name) {name, __builtin_cpu_supports(name) != 0}
  return {FEATURE("sse3"),         FEATURE("ssse3"),
          FEATURE("sse4.1"),       FEATURE("sse4.2"),
          FEATURE("popcnt"),       FEATURE("lzcnt"),
          FEATURE("movbe"),        FEATURE("bmi"),
          FEATURE("bmi2"),         FEATURE("avx"),
          FEATURE("avx2"),         FEATURE("fma"),
          FEATURE("f16c"),         FEATURE("gfni"),
          FEATURE("avxvnni"),      FEATURE("avx512f"),
          FEATURE("avx512vl"),     FEATURE("avx512bw"),
          FEATURE("avx512dq"),     FEATURE("avx512cd"),
          FEATURE("avx512vbmi"),   FEATURE("avx512vbmi2"),
          FEATURE("avx512vnni"),   FEATURE("avx512bf16"),
          FEATURE("avx512fp16"),   FEATURE("avx512ifma"),
          FEATURE("avx512bitalg"), FEATURE("avx512vpopcntdq")};
#undef FEATURE
#else
  return {};
#endif
}

std::string getHostCpuName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);)
    if (size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos)
      return line.substr(colon + 2);
  return "CPU";
}

std::string getHostCpuIdentity() {
  std::string identity = getHostCpuName() + " " +
                         std::to_string(getauxval(AT_HWCAP)) + " " +
                         std::to_string(getauxval(AT_HWCAP2)) + " ";
  for (auto [name, present] : getFeatures())
    identity += present ? '1' : '0';
  return identity;
}

bool hostCpuLacks(std::string_view feature) {
  static const std::map<std::string_view, bool> features = getFeatures();
  if (feature.starts_with('+'))
    feature.remove_prefix(1);
  auto found = features.find(feature);
  return found != features.end() && !found->second;
}

int getHostThreadCount() {
  std::optional<int64_t> count = parseCount(getEnvironment("FUSE_NUM_THREADS"));
  if (!count) {
    cpu_set_t cores;
    count = sched_getaffinity(0, sizeof(cores), &cores) ? 1 : CPU_COUNT(&cores);
    int64_t quota = 0, period = 0;
    if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period &&
        period > 0)
      count = std::min(*count, (quota + period - 1) / period);
  }
  return static_cast<int>(std::clamp<int64_t>(*count, 1, kMaxHostThreads));
}

} // namespace mlir_fuse
