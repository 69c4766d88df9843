// Fuzzes the reader of cache entries, and of the signatures that they hold.

#include "Runtime/Cache.h"
#include "mlir-fuse/Executable/Signature.h"

using namespace mlir_fuse;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string_view bytes(data, size);
  Expected<FileSections> sections = unseal(kCacheEntryFormat, bytes);
  // Only the very bytes that were written may pass.
  if (!sections.failed() && seal(kCacheEntryFormat, *sections) != bytes)
    std::abort();
  (void)readSignature(bytes);
  return 0;
}
