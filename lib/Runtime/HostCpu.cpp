// Facts about the CPU that this process runs on.

#include "Runtime/HostCpu.h"
#include "Runtime/System.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <map>
#include <vector>

#include <dlfcn.h>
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

/// Adds OpenMP's places, which cover the cores that the process started with.
static void addOpenMpPlaces(void *library, cpu_set_t &cores) {
  auto find = [&]<typename Type>(Type *&function, const char *name) {
    return (function = reinterpret_cast<Type *>(dlsym(library, name)));
  };
  int (*countPlaces)() = nullptr, (*countCores)(int) = nullptr;
  void (*getCores)(int, int *) = nullptr;
  if (!find(countPlaces, "omp_get_num_places") ||
      !find(countCores, "omp_get_place_num_procs") ||
      !find(getCores, "omp_get_place_proc_ids"))
    return;
  for (int place = 0; place < countPlaces(); ++place) {
    std::vector<int> ids(countCores(place));
    getCores(place, ids.data());
    for (int id : ids)
      CPU_SET(id, &cores);
  }
}

cpu_set_t getHostCores() {
  cpu_set_t cores = {};
  sched_getaffinity(0, sizeof(cores), &cores);
  // Unasked, OpenMP binds nothing, and to call it would start its runtime.
  if (std::ranges::none_of(std::array{"OMP_PROC_BIND", "OMP_PLACES",
                                      "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
                           std::getenv))
    return cores;
  for (const char *name : {"libgomp.so.1", "libomp.so", "libiomp5.so"})
    if (void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) {
      addOpenMpPlaces(library, cores);
      dlclose(library);
    }
  return cores;
}

int getHostThreadCount() {
  std::optional<int64_t> count = parseCount(getEnvironment("FUSE_NUM_THREADS"));
  if (!count) {
    cpu_set_t cores = getHostCores();
    count = CPU_COUNT(&cores);
    int64_t quota = 0, period = 0;
    if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period &&
        period > 0)
      count = std::min(*count, (quota + period - 1) / period);
  }
  return static_cast<int>(std::clamp<int64_t>(*count, 1, kMaxHostThreads));
}

#ifdef __x86_64__
/// MXCSR as a process starts with it, and its bits that only record exceptions.
constexpr unsigned kDefaultMxcsr = 0x1f80, kMxcsrFlags = 0x3f;

DefaultFloatMode::DefaultFloatMode() : saved(__builtin_ia32_stmxcsr()) {
  if ((saved & ~kMxcsrFlags) != kDefaultMxcsr)
    __builtin_ia32_ldmxcsr(kDefaultMxcsr);
}

DefaultFloatMode::~DefaultFloatMode() {
  if ((saved & ~kMxcsrFlags) != kDefaultMxcsr)
    __builtin_ia32_ldmxcsr(saved);
}
#else
DefaultFloatMode::DefaultFloatMode() = default;
DefaultFloatMode::~DefaultFloatMode() = default;
#endif

} // namespace mlir_fuse
