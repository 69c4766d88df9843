// Fuzzes the .fuse reader, and the host's work on what it accepts. An input is
// tried as a file, and as a manifest behind a right checksum.

#include "Executable/ContainerHeader.h"
#include "mlir-fuse/Executable/Executable.h"
#include "mlir-fuse/Runtime/Program.h"

#include <algorithm>

using namespace mlir_fuse;

/// Evaluates expressions and assertions, and runs no code.
static void planCall(const Program &program) {
  alignas(16) static char memory[16] = {3};
  const std::vector<Parameter> &parameters = program.getSignature().arguments;
  std::vector<std::vector<int64_t>> shapes;
  std::vector<Argument> arguments;
  for (const Parameter &parameter : parameters) {
    std::vector<int64_t> &shape = shapes.emplace_back(parameter.type.shape);
    std::ranges::replace(shape, kDynamic, 5);
    arguments.push_back(
        {parameter.type.dtype, memory, shape, {}, parameter.scalar});
  }
  (void)program.getLaunches(arguments);
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static Device device = *Device::open("cpu");
  static const std::string empty = writeExecutable({});
  (void)readExecutable({data, size});
  FileFormat format{".fuse file", std::string_view(empty).substr(0, 8), 1};
  Expected<Program> program = Program::create(
      device, seal(format, {{data, size}, "code and constant"}));
  if (!program.failed())
    planCall(*program);
  return 0;
}
