// Runs a program from a file once, with files for its inputs and outputs.

#ifndef MLIR_FUSE_LIB_RUNNER_RUNNER_H
#define MLIR_FUSE_LIB_RUNNER_RUNNER_H

#include "Executable/Files.h"
#include "mlir-fuse/Runtime/Program.h"

namespace mlir_fuse {

struct RunRequest {
  /// A path, or "-".
  std::string program;
  std::string device = "auto";
  CompileOptions options;
  /// Paths of .npy files. Without inputs, random ones are made.
  std::vector<std::string> inputs, outputs;
  std::vector<std::string> shapes;
  uint64_t seed = 0;
  /// Where to write the JSON report, if anywhere.
  std::string report;
  bool bench = false;
};

struct RunSummary {
  /// The .npy files and the report.
  std::vector<Output> outputs;
  /// For people: the device, what was fused, and the results.
  std::string text;
  std::string warning;
};

/// It leaves the writing to the caller.
Expected<RunSummary> runFile(const RunRequest &request);

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNNER_RUNNER_H
