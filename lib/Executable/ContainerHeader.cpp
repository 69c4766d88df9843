// Writes and checks the header of a stored file.

#include "Executable/ContainerHeader.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstring>

namespace mlir_fuse {
namespace {
struct Header {
  char magic[8];
  uint64_t version, headBytes, bodyBytes;
  char checksum[32];
};
} // namespace

static_assert(sizeof(Header) == 64 &&
              std::endian::native == std::endian::little);

std::string digest(std::initializer_list<std::string_view> parts) {
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  XXH3_128bits_reset(&state);
  for (std::string_view part : parts) {
    uint64_t size = part.size();
    XXH3_128bits_update(&state, &size, sizeof(size));
    XXH3_128bits_update(&state, part.data(), part.size());
  }
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(&state));
  std::string text;
  for (unsigned char byte : hash.digest) {
    text += "0123456789abcdef"[byte >> 4];
    text += "0123456789abcdef"[byte & 15];
  }
  return text;
}

std::string seal(const FileFormat &format, FileSections sections) {
  Header header{{}, format.version, sections.head.size(), sections.body.size()};
  format.magic.copy(header.magic, sizeof(header.magic));
  digest({sections.head, sections.body})
      .copy(header.checksum, sizeof(header.checksum));
  std::string bytes(reinterpret_cast<const char *>(&header), sizeof(header));
  bytes.reserve(sizeof(header) + header.headBytes + header.bodyBytes);
  bytes.append(sections.head).append(sections.body);
  return bytes;
}

Expected<FileSections> unseal(const FileFormat &format,
                              std::string_view bytes) {
  auto refuse = [&](const std::string &why) {
    return Error{ErrorCode::InvalidFile,
                 "the " + std::string(format.name) + " " + why};
  };
  if (!format.magic.starts_with(bytes.substr(0, format.magic.size())))
    return Error{ErrorCode::InvalidFile, "not a " + std::string(format.name)};
  Header header;
  if (bytes.size() < sizeof(header))
    return refuse("is truncated inside its header");
  std::memcpy(&header, bytes.data(), sizeof(header));
  if (header.version < 1 || header.version > format.version)
    return refuse("has format version " + std::to_string(header.version) +
                  ", and this build reads versions 1 to " +
                  std::to_string(format.version));

  std::string_view rest = bytes.substr(sizeof(header));
  if (header.headBytes > rest.size() ||
      header.bodyBytes > rest.size() - header.headBytes)
    return refuse("is truncated: it ends after " +
                  std::to_string(bytes.size()) + " bytes");
  FileSections sections{rest.substr(0, header.headBytes),
                        rest.substr(header.headBytes), header.version};
  if (header.bodyBytes != sections.body.size())
    return refuse("is damaged: it goes on past its end");
  if (digest({sections.head, sections.body}) !=
      std::string_view(header.checksum, sizeof(header.checksum)))
    return refuse("is damaged: its checksum does not match");
  return sections;
}

} // namespace mlir_fuse
