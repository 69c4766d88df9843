// Tells tests what ran and what leaked, by function and through FUSE_SIM_LOG.

#include "Inspect.h"
#include "Hip/Driver.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <fstream>

using namespace hip_sim;
namespace json = llvm::json;

static const char *getLogPath() { return std::getenv("FUSE_SIM_LOG"); }

/// Returns the line that it appends to the log, if there is a log.
static std::string writeLog(json::Object record) {
  std::string line = llvm::formatv("{0}\n", json::Value(std::move(record)));
  if (const char *path = getLogPath())
    std::ofstream(path, std::ios::app) << line;
  return line;
}

static uint64_t sumBytes(const Traffic::Counts &counts) {
  uint64_t bytes = 0;
  for (auto [width, count] : llvm::enumerate(counts))
    bytes += width * count;
  return bytes;
}

static json::Object byWidth(const Traffic::Counts &counts) {
  json::Object result;
  for (auto [width, count] : llvm::enumerate(counts))
    if (count > 0)
      result[std::to_string(width)] = count;
  return result;
}

void hip_sim::recordLaunch(Driver &driver, const Launch &launch,
                           const Outcome &outcome) {
  const Kernel &kernel = *launch.kernel;
  const Traffic &traffic = outcome.traffic;
  json::Object record{
      {"event", "launch"},
      {"kernel", kernel.name},
      {"chip", launch.getChip().name},
      {"grid", json::Array(launch.grid)},
      {"block", json::Array(launch.block)},
      {"bytes_read", sumBytes(traffic.reads) + sumBytes(traffic.scalarReads)},
      {"bytes_written", sumBytes(traffic.writes)},
      {"reads", byWidth(traffic.reads)},
      {"scalar_reads", byWidth(traffic.scalarReads)},
      {"writes", byWidth(traffic.writes)},
      {"scratch_bytes", kernel.descriptor.private_segment_fixed_size},
      {"lds_bytes", launch.getLdsBytes()},
      {"vgprs", kernel.context.vgprs},
      {"occupancy", launch.getOccupancy()},
  };
  if (const std::optional<Costs> &costs = outcome.costs)
    record["profile"] = json::Object{
        {"workgroups", outcome.workgroups},
        {"waves", outcome.workgroups * launch.getWaves()},
        {"vector_instructions", costs->vectorInstructions},
        {"matrix_instructions", costs->matrixInstructions},
        {"waits", costs->waits},
        {"bytes_in_flight", costs->bytesInFlight},
        {"round_trips", costs->roundTrips},
        {"line_bytes", costs->lineBytes},
        {"used_bytes", costs->usedBytes},
        {"lds_cycles", costs->ldsCycles},
        {"lds_conflict_cycles", costs->ldsConflictCycles},
    };
  driver.launches += writeLog(std::move(record));
}

static std::vector<std::string> findLeaks(const Driver &driver) {
  std::vector<std::string> leaks;
  for (const auto &[address, allocation] : driver.memory.all())
    if (allocation.kind != Allocation::Kind::Constant)
      leaks.push_back(llvm::formatv(
          "{0} bytes of {1} memory", allocation.size,
          allocation.kind == Allocation::Kind::Pinned ? "pinned" : "device"));
  auto add = [&](const auto &...registries) {
    (leaks.insert(leaks.end(), registries.objects.size(), registries.kind),
     ...);
  };
  add(driver.streams, driver.events, driver.modules, driver.graphs,
      driver.executableGraphs);
  return leaks;
}

/// Runs after the program's static destructors, which may release things.
[[gnu::destructor]] static void logExit() {
  if (!getLogPath())
    return;
  const Driver &driver = Driver::get();
  writeLog(json::Object{{"event", "exit"},
                        {"calls", driver.calls},
                        {"leaks", findLeaks(driver)}});
}

void fuseSimFailCall(uint64_t nth) {
  Driver &driver = Driver::get();
  std::lock_guard lock(driver.mutex);
  driver.failingCall = driver.calls + nth;
}

uint64_t fuseSimCallCount() {
  Driver &driver = Driver::get();
  std::lock_guard lock(driver.mutex);
  return driver.calls;
}

const char *fuseSimLeaks() {
  Driver &driver = Driver::get();
  std::lock_guard lock(driver.mutex);
  static thread_local std::string text;
  text = llvm::join(findLeaks(driver), "\n");
  return text.c_str();
}

const char *fuseSimTakeLaunches() {
  Driver &driver = Driver::get();
  std::lock_guard lock(driver.mutex);
  static thread_local std::string text;
  text = std::exchange(driver.launches, {});
  return text.c_str();
}
