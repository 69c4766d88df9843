// Fuzzes the reader of compile options. What it accepts must survive a round
// trip.

#include "mlir-fuse/Executable/CompileOptions.h"

using namespace mlir_fuse;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  Expected<CompileOptions> options = readCompileOptions({data, size});
  if (options.failed())
    return 0;
  std::string json = writeCompileOptions(*options);
  if (writeCompileOptions(*readCompileOptions(json)) != json)
    std::abort();
  return 0;
}
