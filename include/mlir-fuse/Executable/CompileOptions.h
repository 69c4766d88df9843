// What a caller can ask of the compiler. It crosses C interfaces as JSON whose
// keys are these fields' names in snake_case (docs/formats.md).

#ifndef MLIR_FUSE_EXECUTABLE_COMPILEOPTIONS_H
#define MLIR_FUSE_EXECUTABLE_COMPILEOPTIONS_H

#include "mlir-fuse/Executable/Error.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace mlir_fuse {

/// Each field sets the `fuse.` attribute of the same name, on top of those that
/// the source has.
struct ArgumentOptions {
  bool strided = false;
  bool donated = false;
  /// The extents of a tensor, or the one value of an integer scalar.
  std::optional<std::vector<int64_t>> example;
  /// These two go with the example of a strided tensor. Both count elements.
  std::optional<std::vector<int64_t>> exampleStrides;
  int64_t exampleMisalignment = 0;
};

struct ResultOptions {
  /// Its axes in memory, from outermost to innermost.
  std::optional<std::vector<int64_t>> order;
  /// The argument that it is stored into.
  std::optional<int64_t> into;
};

struct CompileOptions {
  /// The runtime sets this to its device's chip.
  std::vector<std::string> targets;
  /// If empty: `main`, or else the only public function.
  std::string entry;
  /// Also compile the other public functions.
  bool allEntries = false;
  bool fusion = true;
  bool fastMath = false;
  /// Schedule fields to force on every kernel.
  std::string schedule;
  /// Either list may be shorter than the signature's.
  std::vector<ArgumentOptions> arguments;
  std::vector<ResultOptions> results;
  /// Where to write each code object and its assembly.
  std::string dumpDir;
  /// Say what was fused, what was not, and why.
  bool explain = false;
  /// Where to write the same as a Graphviz picture.
  std::string explainGraph;
  /// Say what each kernel takes from its chip.
  bool stats = false;
  /// What messages call the source.
  std::string sourceName = "<source>";
  /// For the runtime: compile for the shape class of each call that no earlier
  /// executable takes. If false, compile once, for any sizes.
  bool specialize = true;
  /// For the runtime: with each executable, compile a few other schedules, time
  /// them on the call's arguments, and keep the fastest.
  bool autotune = false;
};

std::string writeCompileOptions(const CompileOptions &options);
/// A key that is absent keeps its default; an unknown key is an error.
Expected<CompileOptions> readCompileOptions(std::string_view json);

} // namespace mlir_fuse

#endif // MLIR_FUSE_EXECUTABLE_COMPILEOPTIONS_H
