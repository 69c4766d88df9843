// Starts waves as the kernel descriptor asks, and runs them between barriers.

#include "Machine/Launch.h"
#include "Machine/Violation.h"
#include "Machine/Wave.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>

using namespace llvm::amdhsa;

namespace hip_sim {
namespace {

/// Ends a kernel that hangs: some seconds of one wave's work.
constexpr uint64_t maxInstructionsPerTurn = 1 << 28;

/// The leading fields of HSA's 64-byte kernel dispatch packet.
struct DispatchPacket {
  uint16_t header, dimensions, workgroupSize[3], reserved;
  uint32_t gridSize[3], privateBytes, groupBytes;
  uint64_t rest[4];
};

class Dispatch {
public:
  Dispatch(const Launch &launch, AddressSpace &space, int device)
      : launch(launch), kernel(*launch.kernel), chip(launch.getChip()),
        descriptor(kernel.descriptor), global(space, device),
        lds(launch.getLdsBytes()),
        arguments(space, device, llvm::alignTo(descriptor.kernarg_size, 16)),
        packet(space, device, sizeof(DispatchPacket)), profile(chip),
        waves(launch.getWaves(),
              Wave{chip.waveSize, &global, &lds,
                   launch.profiledWorkgroups ? &profile : nullptr}) {
    writeArguments();
    writePacket();
    for (Wave &wave : waves) {
      wave.vgprs.resize(kernel.context.vgprs);
      wave.scratch.resize(size_t(descriptor.private_segment_fixed_size) *
                          chip.waveSize);
    }
  }

  /// Hardware promises no order, and going up would hide a reliance on one.
  Outcome run() {
    auto [width, height, depth] = launch.grid;
    uint64_t all = uint64_t(width) * height * depth;
    uint64_t sample = launch.profiledWorkgroups;
    uint64_t count = sample ? std::min(all, sample) : all;
    for (uint64_t step = count; step-- > 0;) {
      uint64_t index = step * (all / count);
      runWorkgroup({uint32_t(index % width), uint32_t(index / width % height),
                    uint32_t(index / width / height)});
    }
    return {count, global.getTraffic(),
            sample ? std::optional(profile.costs) : std::nullopt};
  }

private:
  uint64_t getHiddenArgument(llvm::StringRef kind) const {
    if (kind.consume_front("hidden_block_count_"))
      return launch.grid.at(kind[0] - 'x');
    if (kind.consume_front("hidden_group_size_"))
      return launch.block.at(kind[0] - 'x');
    return 0;
  }

  void writeArguments() {
    uint8_t *bytes = arguments->storage.get();
    llvm::copy(launch.arguments, bytes);
    for (const Argument &argument : kernel.arguments) {
      if (!argument.isHidden())
        continue;
      uint64_t value = getHiddenArgument(argument.kind);
      std::memcpy(bytes + argument.offset, &value, std::min(argument.size, 8u));
    }
  }

  void writePacket() {
    DispatchPacket fields = {};
    fields.dimensions = 3;
    for (unsigned axis = 0; axis < 3; ++axis) {
      fields.workgroupSize[axis] = launch.block[axis];
      fields.gridSize[axis] = launch.grid[axis] * launch.block[axis];
    }
    fields.privateBytes = descriptor.private_segment_fixed_size;
    fields.groupBytes = launch.getLdsBytes();
    std::memcpy(packet->storage.get(), &fields, sizeof fields);
  }

  void setUserRegisters(Wave &wave) const {
    struct Field {
      int32_t property;
      unsigned registers;
      uint64_t value;
    };
    // Each wave's private memory starts at 0, so its bases are all 0.
    const Field fields[] = {
        {KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER, 4, 0},
        {KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR, 2, packet->address},
        {KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR, 2, 0},
        {KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR, 2,
         arguments->address},
        {KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_ID, 2, 0},
        {KERNEL_CODE_PROPERTY_ENABLE_SGPR_FLAT_SCRATCH_INIT, 2, 0},
    };
    unsigned next = 0;
    for (const Field &field : fields) {
      if (!(descriptor.kernel_code_properties & field.property))
        continue;
      wave.setPair(next, field.value);
      next += field.registers;
    }
  }

  void setWorkgroupId(Wave &wave, const Dim3 &id) const {
    if (chip.generation >= 12) {
      wave.sgprs[sreg::ttmp + 9] = id[0];
      wave.sgprs[sreg::ttmp + 7] = id[1] | id[2] << 16;
      return;
    }
    uint32_t resources = descriptor.compute_pgm_rsrc2;
    unsigned next = AMDHSA_BITS_GET(
        resources, COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT);
    for (unsigned axis = 0; axis < 3; ++axis)
      if (resources & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X << axis)
        wave.sgprs[next++] = id[axis];
  }

  /// All five chips pack a thread's three coordinates into v0.
  void setThreadIds(Wave &wave, unsigned firstThread) const {
    unsigned lastAxis =
        AMDHSA_BITS_GET(descriptor.compute_pgm_rsrc2,
                        COMPUTE_PGM_RSRC2_ENABLE_VGPR_WORKITEM_ID);
    unsigned active = std::min(wave.lanes, launch.getThreads() - firstThread);
    wave.setPair(sreg::exec, llvm::maskTrailingOnes<uint64_t>(active));
    auto [width, height, depth] = launch.block;
    for (unsigned lane = 0; lane < active; ++lane) {
      unsigned x = firstThread + lane, y = 0, z = 0;
      if (x >= width) {
        y = x / width % height;
        z = x / width / height;
        x %= width;
      }
      wave.vgprs[0][lane] =
          x | (lastAxis >= 1 ? y << 10 : 0) | (lastAxis >= 2 ? z << 20 : 0);
    }
  }

  void startWave(unsigned index, const Dim3 &workgroup) {
    Wave &wave = waves[index];
    std::memset(wave.sgprs.data(), poisonByte, sizeof wave.sgprs);
    std::memset(wave.vgprs.data(), poisonByte, wave.vgprs.size() * sizeof(Row));
    llvm::fill(wave.scratch, poisonByte);
    setUserRegisters(wave);
    setWorkgroupId(wave, workgroup);
    setThreadIds(wave, index * wave.lanes);
    wave.scoreboard.clear();
    wave.hasWaited = true;
    wave.pc = kernel.entry;
    wave.state = Wave::State::Running;
    wave.denormalMode = descriptor.compute_pgm_rsrc1 >>
                            COMPUTE_PGM_RSRC1_FLOAT_DENORM_MODE_32_SHIFT &
                        0xf;
  }

  void account(Wave &wave, const Issue &issue) {
    uint64_t bytes = wave.profile ? profile.endInstruction(issue) : 0;
    if (bytes)
      profile.costs.roundTrips += std::exchange(wave.hasWaited, false);
    if (issue.queue)
      wave.scoreboard.push(issue, bytes,
                           std::exchange(wave.completion, nullptr));
    uint64_t inFlight = wave.scoreboard.getBytesInFlight();
    for (auto [queue, left] : issue.waits)
      wave.scoreboard.wait(queue, left);
    if (wave.scoreboard.getBytesInFlight() < inFlight) {
      ++profile.costs.waits;
      profile.costs.bytesInFlight += inFlight;
      wave.hasWaited = true;
    }
  }

  void runTurn(unsigned index, const Dim3 &workgroup) {
    Wave &wave = waves[index];
    const CodeObject &code = *kernel.owner;
    const Instruction *instruction = nullptr;
    uint64_t pc = wave.pc;
    wave.state = Wave::State::Running;
    lds.beginTurn();
    try {
      for (uint64_t count = 0; wave.state == Wave::State::Running; ++count) {
        pc = wave.pc;
        instruction = nullptr;
        instruction = &code.fetch(kernel, pc);
        if (count == maxInstructionsPerTurn)
          throw Violation("no end or barrier after {0} instructions", count);
        wave.pc += instruction->size;
        wave.scoreboard.check(instruction->issue);
        instruction->execute(wave);
        account(wave, instruction->issue);
      }
    } catch (const Violation &violation) {
      throw Violation(
          "workgroup ({0}, {1}, {2}), wave {3}, at {4:x}{5}: {6}", workgroup[0],
          workgroup[1], workgroup[2], index, code.getFileAddress(pc),
          instruction ? " `" + instruction->text + "`" : "", violation.what());
    }
  }

  /// As on hardware, a barrier does not wait for waves that have ended.
  void runWorkgroup(const Dim3 &workgroup) {
    lds.beginWorkgroup();
    for (unsigned index = 0; index < waves.size(); ++index)
      startWave(index, workgroup);
    for (bool atBarrier = true; atBarrier;) {
      atBarrier = false;
      lds.beginPhase();
      for (unsigned index = 0; index < waves.size(); ++index) {
        if (waves[index].state != Wave::State::Ended)
          runTurn(index, workgroup);
        atBarrier |= waves[index].state == Wave::State::AtBarrier;
      }
    }
    profile.endWorkgroup();
  }

  const Launch &launch;
  Kernel &kernel;
  const Chip &chip;
  const kernel_descriptor_t &descriptor;
  GlobalMemory global;
  WorkgroupMemory lds;
  ConstantMemory arguments, packet;
  Profile profile;
  std::vector<Wave> waves;
};

} // namespace

Outcome Launch::run(AddressSpace &space, int device) const {
  return Dispatch(*this, space, device).run();
}

} // namespace hip_sim
