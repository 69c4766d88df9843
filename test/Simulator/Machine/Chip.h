// The chips that can be simulated.

#ifndef FUSE_SIM_MACHINE_CHIP_H
#define FUSE_SIM_MACHINE_CHIP_H

#include "llvm/BinaryFormat/ELF.h"

namespace hip_sim {

struct Chip {
  const char *name;
  const char *product;
  unsigned elfMachine;
  unsigned generation;
  unsigned waveSize;
  /// A unit has four SIMDs that share workgroup memory: a compute unit on CDNA,
  /// a workgroup processor on RDNA. HIP calls both a multiprocessor.
  unsigned units;
  unsigned ldsBytesPerUnit;
  unsigned ldsBytesPerWorkgroup;
  unsigned wavesPerSimd;
  unsigned vgprsPerSimd;
  unsigned vgprGranule;
  unsigned ldsBanks = 32;

  bool isCdna() const { return generation == 9; }
  bool hasFnuzFloats() const {
    return elfMachine == llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX942;
  }
};

inline constexpr Chip chips[] = {
    {"gfx90a", "Instinct MI210", llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX90A, 9, 64,
     104, 64 << 10, 64 << 10, 8, 512, 8},
    {"gfx942", "Instinct MI300X", llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX942, 9,
     64, 304, 64 << 10, 64 << 10, 8, 512, 8},
    {"gfx950", "Instinct MI355X", llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX950, 9,
     64, 256, 160 << 10, 160 << 10, 8, 512, 8, 64},
    {"gfx1100", "Radeon RX 7900 XTX", llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX1100,
     11, 32, 48, 128 << 10, 64 << 10, 16, 1536, 24},
    {"gfx1201", "Radeon RX 9070 XT", llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX1201,
     12, 32, 32, 128 << 10, 64 << 10, 16, 1536, 24},
};

} // namespace hip_sim

#endif // FUSE_SIM_MACHINE_CHIP_H
