// Small services of the operating system.

#include "Runtime/System.h"

#include <charconv>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>
#include <elf.h>

namespace mlir_fuse {

std::string getEnvironment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

std::optional<int64_t> parseCount(std::string_view text) {
  int64_t value = 0;
  const char *end = text.data() + text.size();
  auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || value < 0)
    return std::nullopt;
  return value;
}

std::string getLoaderError() {
  const char *message = dlerror();
  return message ? message : "no cause given";
}

static bool contains(std::string_view file, uint64_t offset, uint64_t size) {
  return offset <= file.size() && size <= file.size() - offset;
}

/// Whether a table is inside the file, and each of its rows `isValid`.
template <typename Row, typename Predicate>
static bool checkTable(std::string_view file, uint64_t offset, uint64_t count,
                       Predicate isValid) {
  if (!contains(file, offset, count * sizeof(Row)))
    return false;
  for (uint64_t i = 0; i < count; ++i) {
    Row row;
    std::memcpy(&row, file.data() + offset + i * sizeof(Row), sizeof(Row));
    if (!isValid(row))
      return false;
  }
  return true;
}

Status checkElf(std::string_view code) {
  auto isSegmentValid = [&](const Elf64_Phdr &segment) {
    return contains(code, segment.p_offset, segment.p_filesz);
  };
  auto isSectionValid = [&](const Elf64_Shdr &section) {
    return section.sh_type == SHT_NOBITS ||
           contains(code, section.sh_offset, section.sh_size);
  };
  auto isHeaderValid = [&](const Elf64_Ehdr &header) {
    return code.starts_with(ELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           checkTable<Elf64_Phdr>(code, header.e_phoff, header.e_phnum,
                                  isSegmentValid) &&
           checkTable<Elf64_Shdr>(code, header.e_shoff, header.e_shnum,
                                  isSectionValid);
  };
  if (checkTable<Elf64_Ehdr>(code, 0, 1, isHeaderValid))
    return {};
  return Error{ErrorCode::InvalidFile,
               "a code object is not a complete 64-bit ELF file"};
}

} // namespace mlir_fuse
