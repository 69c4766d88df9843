// Loads an ELF: its segments, symbols, metadata and kernel descriptors.

#include "Machine/CodeObject.h"
#include "Machine/Violation.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/BinaryFormat/AMDGPUMetadataVerifier.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Object/ELF.h"

using namespace llvm;
using namespace llvm::amdhsa;
using namespace llvm::ELF;

namespace hip_sim {

using ElfFile = object::ELF64LEFile;

template <typename T>
static T take(Expected<T> value) {
  if (!value)
    throw Violation("damaged code object: {0}", toString(value.takeError()));
  return std::move(*value);
}

static ElfFile openElf(const void *elf) {
  const char *bytes = static_cast<const char *>(elf);
  if (std::strncmp(bytes, ElfMagic, 4) != 0)
    throw Violation("the code object is not an ELF file");
  // The linker puts the section headers last.
  const auto &header = *static_cast<const ElfFile::Elf_Ehdr *>(elf);
  uint64_t size = header.e_shoff + header.e_shnum * header.e_shentsize;
  return take(ElfFile::create({bytes, size}));
}

class Loader {
public:
  Loader(CodeObject &object, const void *elf, const Chip &chip)
      : object(object), file(openElf(elf)), chip(chip) {}

  void load(AddressSpace &space, int device) {
    checkHeader();
    mapSegments(space, device);
    link();
    msgpack::Document metadata;
    if (!metadata.readFromBlob(findMetadata(), /*Multi=*/false) ||
        !AMDGPU::HSAMD::V3::MetadataVerifier(/*Strict=*/true)
             .verify(metadata.getRoot()))
      throw Violation("the code object's metadata is not valid");
    for (auto &kernel :
         metadata.getRoot().getMap()["amdhsa.kernels"].getArray())
      addKernel(kernel.getMap());
  }

private:
  void checkHeader() const {
    const auto &header = file.getHeader();
    if (header.e_machine != EM_AMDGPU || header.e_type != ET_DYN ||
        header.e_ident[EI_OSABI] != ELFOSABI_AMDGPU_HSA)
      throw Violation("the file is not a linked HSA code object");
    unsigned abi = header.e_ident[EI_ABIVERSION];
    if (abi < ELFABIVERSION_AMDGPU_HSA_V4 || abi > ELFABIVERSION_AMDGPU_HSA_V6)
      throw Violation("expected code object version 4 to 6, got {0}", abi + 2);
    unsigned flags = header.e_flags;
    if ((flags & EF_AMDGPU_MACH) != chip.elfMachine ||
        (flags & EF_AMDGPU_FEATURE_XNACK_V4) == EF_AMDGPU_FEATURE_XNACK_ON_V4 ||
        (flags & EF_AMDGPU_FEATURE_SRAMECC_V4) ==
            EF_AMDGPU_FEATURE_SRAMECC_OFF_V4)
      throw Violation("the code object is not for {0}: its ELF flags are {1:x}",
                      chip.name, flags);
  }

  uint64_t base() const { return (*object.image)->address; }

  uint8_t *at(uint64_t offset, uint64_t size) const {
    if (!(*object.image)->holds(base() + offset, size))
      throw Violation("damaged code object: {0:x} is in no segment", offset);
    return (*object.image)->at(base() + offset);
  }

  void mapSegments(AddressSpace &space, int device) {
    auto segments = take(file.program_headers());
    uint64_t size = 0;
    for (const auto &segment : segments)
      if (segment.p_type == PT_LOAD)
        size = std::max<uint64_t>(size, segment.p_vaddr + segment.p_memsz);
    object.image.emplace(space, device, size);
    std::memset(at(0, size), 0, size);
    for (const auto &segment : segments) {
      if (segment.p_type != PT_LOAD)
        continue;
      ArrayRef<uint8_t> bytes = take(file.getSegmentContents(segment));
      llvm::copy(bytes, at(segment.p_vaddr, bytes.size()));
      if (segment.p_flags & PF_X) {
        object.textBegin = base() + segment.p_vaddr;
        object.textEnd = object.textBegin + bytes.size();
      }
    }
  }

  /// Reads the exported symbols. Code and tables are reached relative to the
  /// program counter, so an object that needs more linking is refused.
  void link() {
    for (const auto &section : take(file.sections())) {
      if (section.sh_type == SHT_RELA || section.sh_type == SHT_REL)
        throw Violation("dynamic relocations are not simulated");
      if (section.sh_type != SHT_DYNSYM)
        continue;
      StringRef names = take(file.getStringTableForSymtab(section));
      for (const auto &symbol : take(file.symbols(&section)).drop_front()) {
        StringRef name = take(symbol.getName(names));
        if (symbol.isUndefined())
          throw Violation("undefined symbol '{0}'", name);
        symbols[name] = symbol.st_value;
      }
    }
  }

  StringRef findMetadata() const {
    StringRef metadata;
    for (const auto &segment : take(file.program_headers())) {
      if (segment.p_type != PT_NOTE)
        continue;
      Error error = Error::success();
      for (const auto &note : file.notes(segment, error))
        if (note.getType() == NT_AMDGPU_METADATA)
          metadata = note.getDescAsStringRef(4);
      // A damaged note leaves no metadata, which the caller reports.
      consumeError(std::move(error));
    }
    return metadata;
  }

  void addKernel(msgpack::MapDocNode &node) {
    Kernel &kernel = object.kernels.emplace_back();
    kernel.owner = &object;
    kernel.name = node[".name"].getString();
    kernel.maxWorkgroupSize = node[".max_flat_workgroup_size"].getUInt();
    if (auto it = node.find(".reqd_workgroup_size"); it != node.end()) {
      auto &sizes = it->second.getArray();
      kernel.requiredWorkgroupSize.emplace();
      for (unsigned i = 0; i < 3; ++i)
        (*kernel.requiredWorkgroupSize)[i] = sizes[i].getUInt();
    }
    for (auto &argument : node[".args"].getArray(/*Convert=*/true)) {
      auto &fields = argument.getMap();
      kernel.arguments.push_back({uint32_t(fields[".offset"].getUInt()),
                                  uint32_t(fields[".size"].getUInt()),
                                  fields[".value_kind"].getString().str()});
    }
    readDescriptor(kernel, node[".symbol"].getString());
  }

  void readDescriptor(Kernel &kernel, StringRef symbol) {
    auto it = symbols.find(symbol);
    if (it == symbols.end())
      throw Violation("undefined symbol '{0}'", symbol);
    kernel_descriptor_t &descriptor = kernel.descriptor;
    std::memcpy(&descriptor, at(it->second, sizeof descriptor),
                sizeof descriptor);
    kernel.entry =
        base() + it->second + descriptor.kernel_code_entry_byte_offset;
    kernel.instructions.resize((object.textEnd - object.textBegin) / 4);
    checkModes(kernel);

    uint32_t vgprBlocks =
        AMDHSA_BITS_GET(descriptor.compute_pgm_rsrc1,
                        COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT);
    uint32_t accumulatorBlock = AMDHSA_BITS_GET(
        descriptor.compute_pgm_rsrc3, COMPUTE_PGM_RSRC3_GFX90A_ACCUM_OFFSET);
    kernel.context = {&chip, (vgprBlocks + 1) * 8, (accumulatorBlock + 1) * 4};
    for (const Argument &argument : kernel.arguments)
      if (uint64_t(argument.offset) + argument.size > descriptor.kernarg_size)
        throw Violation("kernel '{0}' has an argument past the {1} bytes that "
                        "its descriptor gives",
                        kernel.name, descriptor.kernarg_size);
  }

  void checkModes(const Kernel &kernel) const {
    bool isWave32 = kernel.descriptor.kernel_code_properties &
                    KERNEL_CODE_PROPERTY_ENABLE_WAVEFRONT_SIZE32;
    if (isWave32 != (chip.waveSize == 32))
      throw Violation("kernel '{0}' is not for waves of {1} lanes", kernel.name,
                      chip.waveSize);
    uint32_t set = chip.generation >= 12
                       ? 0
                       : COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_DX10_CLAMP |
                             COMPUTE_PGM_RSRC1_GFX6_GFX11_ENABLE_IEEE_MODE;
    uint32_t clear = COMPUTE_PGM_RSRC1_FLOAT_ROUND_MODE_32 |
                     COMPUTE_PGM_RSRC1_FLOAT_ROUND_MODE_16_64 |
                     COMPUTE_PGM_RSRC1_GFX9_PLUS_FP16_OVFL;
    if ((kernel.descriptor.compute_pgm_rsrc1 & (set | clear)) != set)
      throw Violation("kernel '{0}' asks for a floating-point mode that is not "
                      "simulated",
                      kernel.name);
  }

  CodeObject &object;
  ElfFile file;
  const Chip &chip;
  StringMap<uint64_t> symbols;
};

CodeObject::CodeObject(const void *elf, const Chip &chip, AddressSpace &space,
                       int device) {
  Loader(*this, elf, chip).load(space, device);
}

Kernel *CodeObject::findKernel(StringRef name) {
  for (Kernel &kernel : kernels)
    if (kernel.name == name)
      return &kernel;
  return nullptr;
}

const Instruction &CodeObject::decodeAt(Kernel &kernel, uint64_t pc) const {
  if (pc < textBegin || pc + 4 > textEnd)
    throw Violation("jump outside the code");
  auto &slot = kernel.instructions[(pc - textBegin) / 4];
  slot = std::make_unique<Instruction>(
      decode({(*image)->at(pc), textEnd - pc}, kernel.context));
  return *slot;
}

} // namespace hip_sim
