// Picks the part of an executable that a device runs, and loads it there.

#include "Runtime/Variant.h"
#include "Executable/ContainerHeader.h"
#include "Runtime/HostCpu.h"
#include "Runtime/System.h"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

namespace mlir_fuse {

ConstantTable::~ConstantTable() {
  // Any stream may still be reading them, and to wait for the device would
  // break a capture, perhaps one that the runtime does not know of.
  Pool &pool = device.state->pool;
  for (auto &[key, block] : blocks)
    pool.retire(block);
}

Expected<void *> ConstantTable::upload(std::string_view bytes) {
  std::string key = digest({bytes});
  if (auto found = blocks.find(key); found != blocks.end())
    return found->second->data;
  if (!stream) {
    FUSE_TRY_VALUE(created, Stream::create(device));
    stream = created;
  }
  Pool &pool = device.state->pool;
  FUSE_TRY_VALUE(block, pool.allocate(bytes.size(), pool.getIdleLists()));
  if (Status status = stream->copy(block->data, bytes.data(), bytes.size(),
                                   CopyKind::ToDevice);
      status.failed()) {
    pool.retire(block);
    return status.getError();
  }
  return (blocks[key] = block)->data;
}

/// How well code for `target` suits a device; none if it does not run there.
static std::optional<int64_t> rateTarget(std::string_view target,
                                         std::string_view device) {
  if (target == device)
    return INT64_MAX;
  // The driver compiles PTX for any later chip. "sm_90a" is for sm_90 alone.
  if (!target.starts_with("sm_") || !device.starts_with("sm_"))
    return std::nullopt;
  if (target == std::string(device) + "a")
    return INT64_MAX;
  std::optional<int64_t> version = parseCount(target.substr(3));
  return version <= parseCount(device.substr(3)) ? version : std::nullopt;
}

template <typename Range, typename GetName>
static std::string joinNames(const Range &range, GetName getName) {
  std::string text;
  for (const auto &element : range)
    text += (text.empty() ? "" : ", ") + std::invoke(getName, element);
  return text;
}

/// Why a device that understands the code of `program` still cannot run it; or
/// "". A later NVIDIA chip may have less workgroup memory than an earlier one.
static Expected<std::string> findObstacle(const TargetProgram &program,
                                          Driver &driver) {
  auto feature = std::ranges::find_if(program.features, hostCpuLacks);
  if (driver.info.kind == DeviceKind::Cpu && feature != program.features.end())
    return "the executable was compiled for a CPU with " + *feature +
           ", which this one lacks";
  int64_t needed = 0;
  for (const Kernel &kernel : program.kernels)
    needed = std::max<int64_t>(needed, kernel.dynamicWorkgroupBytes);
  if (needed == 0 || program.target.starts_with(driver.info.target))
    return std::string();
  FUSE_TRY_VALUE(limit, driver.getDynamicWorkgroupLimit());
  if (needed <= limit)
    return std::string();
  return "the code for " + program.target + " needs " + std::to_string(needed) +
         " bytes of workgroup memory, and device " + driver.info.id + " (" +
         driver.info.target + ") has " + std::to_string(limit);
}

/// Of equally good targets, the first that the device can run.
static Expected<TargetProgram *> selectTarget(Executable &executable,
                                              Driver &driver) {
  const DeviceInfo &device = driver.info;
  TargetProgram *best = nullptr;
  std::optional<int64_t> bestRating;
  std::string refusal = "the executable has code for " +
                        joinNames(executable.targets, &TargetProgram::target) +
                        ", and device " + device.id + " needs " + device.target;
  for (TargetProgram &program : executable.targets) {
    std::optional<int64_t> rating = rateTarget(program.target, device.target);
    if (rating <= bestRating)
      continue;
    FUSE_TRY_VALUE(obstacle, findObstacle(program, driver));
    if (!obstacle.empty()) {
      refusal = obstacle;
      continue;
    }
    best = &program;
    bestRating = rating;
  }
  if (best)
    return best;
  return Error{ErrorCode::InvalidArgument, refusal};
}

static Expected<Entry *> selectEntry(TargetProgram &program,
                                     const std::string &name) {
  if (name.empty() && program.entries.size() == 1)
    return &program.entries.front();
  auto getName = [](const Entry &entry) { return entry.signature.name; };
  std::string wanted = name.empty() ? "main" : name;
  auto found = std::ranges::find(program.entries, wanted, getName);
  if (found == program.entries.end())
    return Error{ErrorCode::InvalidArgument,
                 "the executable has no entry '" + wanted + "'; it has " +
                     joinNames(program.entries, getName)};
  return &*found;
}

Expected<std::unique_ptr<Variant>> Variant::select(const Device &device,
                                                   Executable executable,
                                                   const std::string &name) {
  FUSE_TRY_VALUE(program, selectTarget(executable, *device.state->driver));
  FUSE_TRY_VALUE(entry, selectEntry(*program, name));
  auto variant = std::make_unique<Variant>(std::move(*entry));
  variant->device = device.state.get();
  for (Entry &function : program->functions)
    variant->functions.emplace_back(std::move(function));
  variant->kernels = std::move(program->kernels);
  variant->constantData = std::move(executable.constants);
  variant->slots = std::make_unique<Slot[]>(variant->kernels.size());
  return variant;
}

std::vector<const Routine *> Variant::getReachable() const {
  std::vector<const Routine *> reachable = {this};
  std::vector<bool> seen(functions.size());
  for (size_t next = 0; next < reachable.size(); ++next) {
    for (const Step &step : reachable[next]->entry.steps) {
      if (step.kind != Step::Kind::Call || seen[step.function])
        continue;
      seen[step.function] = true;
      reachable.push_back(&functions[step.function]);
    }
  }
  return reachable;
}

Status Variant::prepare(ConstantTable &table,
                        const ExternalFunctions &registered) {
  if (externals)
    return {};
  for (const std::string &bytes : constantData) {
    FUSE_TRY_VALUE(data, table.upload(bytes));
    constants.push_back({data, bytes.size()});
  }
  constantData.clear();
  auto assignFaultWords = [&](Routine &routine) {
    routine.faultWords.clear();
    for (const Step &step : routine.entry.steps)
      routine.faultWords.push_back(device->assignFaultWord(step.faults));
  };
  assignFaultWords(*this);
  std::ranges::for_each(functions, assignFaultWords);
  for (const Routine *routine : getReachable()) {
    device->addFaultMessages(routine->entry.faults);
    if (routine->entry.external)
      externalNames.push_back(routine->entry.signature.name);
    if (routine->entry.wholeProgram && !host.state) {
      FUSE_TRY_VALUE(cpu, Device::open("cpu"));
      FUSE_TRY_VALUE(stream, Stream::wrap(cpu));
      host = stream;
    }
  }
  externals = &registered;
  return {};
}

std::vector<LaunchInfo>
Variant::listLaunches(std::span<const int64_t> values) const {
  std::vector<LaunchInfo> launches;
  auto add = [&](uint32_t index, int64_t blocks) {
    const Kernel &kernel = kernels[index];
    launches.push_back({kernel.id, kernel.description, blocks, kernel.threads});
  };
  for (const Routine *routine : getReachable()) {
    auto isKnown = [&](ExprId id) { return routine == this && !varies[id]; };
    if (routine->entry.wholeProgram)
      add(*routine->entry.wholeProgram, 1);
    for (const Step &step : routine->entry.steps) {
      if (step.kind != Step::Kind::Launch ||
          (step.condition && isKnown(*step.condition) &&
           !values[*step.condition]))
        continue;
      if (!isKnown(step.blocks))
        add(step.kernel, 0);
      else if (values[step.blocks] > 0)
        add(step.kernel, values[step.blocks]);
    }
  }
  return launches;
}

Status Variant::fillSlot(uint32_t kernel, detail::DeviceState &where) const {
  if (slots[kernel].owner)
    return {};
  FUSE_TRY_VALUE(loaded,
                 where.kernels.get(kernels[kernel], where.pool.captures == 0));
  slots[kernel].owner = loaded;
  slots[kernel].function = loaded->getFunction();
  return {};
}

void Variant::loadTogether(detail::DeviceState &where) const {
  std::set<uint32_t> certain;
  for (const Step &step : entry.steps)
    if (step.kind == Step::Kind::Launch && !step.condition)
      certain.insert(step.kernel);
  std::vector<uint32_t> pending(certain.begin(), certain.end());
  std::atomic<size_t> next = 0;
  // A failure comes again at the kernel's launch, which reports it.
  auto work = [&] {
    for (size_t i = next++; i < pending.size(); i = next++)
      (void)fillSlot(pending[i], where);
  };
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 <
         std::min<size_t>(pending.size(), std::thread::hardware_concurrency()))
    helpers.emplace_back(work);
  work();
}

Expected<Handle> Variant::load(uint32_t kernel,
                               detail::DeviceState &where) const {
  std::lock_guard lock(mutex);
  // NVIDIA's driver has yet to assemble the code.
  if (!std::exchange(hasLoaded, true) &&
      where.driver->info.kind == DeviceKind::Cuda)
    loadTogether(where);
  FUSE_TRY(fillSlot(kernel, where));
  return slots[kernel].function.load();
}

} // namespace mlir_fuse
