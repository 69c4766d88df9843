// Compile options as JSON.

#include "mlir-fuse/Executable/CompileOptions.h"
#include "Executable/Json.h"

namespace mlir_fuse {

template <typename IO>
void mapFields(IO &io, ArgumentOptions &options) {
  io.field("strided", options.strided);
  io.field("donated", options.donated);
  io.field("example", options.example);
  io.field("example_strides", options.exampleStrides);
  io.field("example_misalignment", options.exampleMisalignment);
}

template <typename IO>
void mapFields(IO &io, ResultOptions &options) {
  io.field("order", options.order);
  io.field("into", options.into);
}

template <typename IO>
void mapFields(IO &io, CompileOptions &options) {
  io.field("targets", options.targets);
  io.field("entry", options.entry);
  io.field("all_entries", options.allEntries);
  io.field("fusion", options.fusion);
  io.field("fast_math", options.fastMath);
  io.field("schedule", options.schedule);
  io.field("arguments", options.arguments);
  io.field("results", options.results);
  io.field("dump_dir", options.dumpDir);
  io.field("explain", options.explain);
  io.field("explain_graph", options.explainGraph);
  io.field("stats", options.stats);
  io.field("source_name", options.sourceName);
  io.field("specialize", options.specialize);
  io.field("autotune", options.autotune);
}

std::string writeCompileOptions(const CompileOptions &options) {
  return JsonWriter().write(options);
}

Expected<CompileOptions> readCompileOptions(std::string_view json) {
  return JsonReader().read<CompileOptions>(json, ErrorCode::InvalidArgument,
                                           "options");
}

} // namespace mlir_fuse
