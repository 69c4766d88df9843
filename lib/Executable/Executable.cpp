// The .fuse file: a JSON manifest, then code objects and constants.

#include "mlir-fuse/Executable/Executable.h"
#include "Executable/ContainerHeader.h"
#include "Executable/Json.h"

namespace mlir_fuse {

constexpr FileFormat kExecutableFormat{".fuse file", "\211FUSE\r\n\032", 2};

static std::span<const std::string_view> getJsonNames(ExprOp) {
  static constexpr std::string_view names[] = {
      "constant",  "dim",        "stride",      "address",
      "scalar",    "variable",   "signed_cast", "unsigned_cast",
      "ctlz",      "add",        "sub",         "mul",
      "mulhi_s",   "mulhi_u",    "div_s",       "div_u",
      "ceildiv_s", "ceildiv_u",  "floordiv_s",  "rem_s",
      "rem_u",     "min_s",      "min_u",       "max_s",
      "max_u",     "and",        "or",          "xor",
      "shl",       "shr_s",      "shr_u",       "eq",
      "ne",        "lt_s",       "le_s",        "lt_u",
      "le_u",      "select",     "s_to_f",      "u_to_f",
      "f_to_s",    "f_to_u",     "float_cast",  "floor",
      "ceil",      "round_even", "sqrt",        "add_f",
      "sub_f",     "mul_f",      "div_f",       "lt_f",
      "le_f"};
  static_assert(std::size(names) == static_cast<size_t>(ExprOp::LeF) + 1);
  return names;
}

static std::span<const std::string_view> getJsonNames(BufferRef::Kind) {
  static constexpr std::string_view names[] = {"argument", "constant",
                                               "allocation"};
  return names;
}

static std::span<const std::string_view> getJsonNames(LaunchArgument::Kind) {
  static constexpr std::string_view names[] = {"pointer", "integer", "scalar",
                                               "fault"};
  return names;
}

static std::span<const std::string_view> getJsonNames(Step::Kind) {
  static constexpr std::string_view names[] = {
      "allocate", "free", "launch", "assign", "read", "check", "loop", "call"};
  return names;
}

template <typename IO>
void mapFields(IO &io, Expr &expr) {
  io.field("op", expr.op);
  io.field("bits", expr.bits);
  for (unsigned i = 0; i < getOperandCount(expr.op); ++i)
    io.field(std::array{"a", "b", "c"}[i], expr.operands[i]);
  if (expr.op >= ExprOp::Dim && expr.op <= ExprOp::Scalar)
    io.field("argument", expr.argument);
  if (expr.op <= ExprOp::Stride)
    io.field("value", expr.value);
}

template <typename IO>
void mapFields(IO &io, Kernel &kernel) {
  io.field("id", kernel.id);
  io.field("symbol", kernel.symbol);
  io.field("threads", kernel.threads);
  io.field("dynamic_workgroup_bytes", kernel.dynamicWorkgroupBytes);
  io.field("starts_early", kernel.startsEarly);
  io.field("description", kernel.description);
  io.field("code", Blob{kernel.code});
}

template <typename IO>
void mapFields(IO &io, BufferRef &buffer) {
  io.field("kind", buffer.kind);
  io.field("index", buffer.index);
}

template <typename IO>
void mapFields(IO &io, LaunchArgument &argument) {
  io.field("kind", argument.kind);
  switch (argument.kind) {
  case LaunchArgument::Kind::Pointer:
    io.field("buffer", argument.buffer);
    io.field("offset", argument.value);
    break;
  case LaunchArgument::Kind::Integer:
    io.field("value", argument.value);
    io.field("bytes", argument.bytes);
    break;
  case LaunchArgument::Kind::Scalar:
    io.field("argument", argument.buffer.index);
    break;
  case LaunchArgument::Kind::Fault:
    break;
  }
}

template <typename IO>
void mapFields(IO &io, Assertion &assertion) {
  io.field("condition", assertion.condition);
  io.field("message", assertion.message);
  io.field("guard", assertion.guard);
  io.field("values", assertion.values);
}

template <typename IO>
void mapFields(IO &io, ResultRef &result) {
  io.field("scalar", result.scalar);
  if (result.scalar)
    return;
  io.field("buffer", result.buffer);
  io.field("shape", result.shape);
  io.field("strides", result.strides);
}

namespace {
struct Fault {
  uint32_t code = 0;
  std::string message;
};

template <typename IO>
void mapFields(IO &io, Fault &fault) {
  io.field("code", fault.code);
  io.field("message", fault.message);
}
} // namespace

template <typename IO>
static void mapFaults(IO &io, std::map<uint32_t, std::string> &messages) {
  std::vector<Fault> faults;
  for (const auto &[code, message] : messages)
    faults.push_back({code, message});
  io.field("faults", faults);
  if constexpr (IO::kReads)
    for (const Fault &fault : faults)
      messages[fault.code] = fault.message;
}

template <typename IO>
void mapFields(IO &io, Step &step) {
  using enum Step::Kind;
  io.field("kind", step.kind);
  io.field("condition", step.condition);
  auto fieldOf = [&](std::initializer_list<Step::Kind> kinds, const char *key,
                     auto &value) {
    if (std::ranges::count(kinds, step.kind))
      io.field(key, value);
  };
  fieldOf({Allocate, Free}, "allocation", step.allocation);
  fieldOf({Allocate}, "element_bytes", step.elementBytes);
  fieldOf({Allocate}, "extents", step.extents);
  fieldOf({Launch}, "kernel", step.kernel);
  fieldOf({Launch}, "blocks", step.blocks);
  fieldOf({Launch}, "arguments", step.arguments);
  if (step.kind == Launch && (IO::kReads || !step.faults.empty()))
    mapFaults(io, step.faults);
  fieldOf({Assign, Read, Call}, "sources", step.sources);
  fieldOf({Assign, Read, Call}, "targets", step.targets);
  fieldOf({Read}, "offset", step.offset);
  fieldOf({Check}, "check", step.check);
  fieldOf({Loop}, "length", step.length);
  fieldOf({Call}, "function", step.function);
}

template <typename IO>
void mapFields(IO &io, Entry &entry) {
  io.field("signature", entry.signature);
  io.field("expressions", entry.expressions);
  io.field("assertions", entry.assertions);
  io.field("allocation_count", entry.allocationCount);
  io.field("steps", entry.steps);
  io.field("results", entry.results);
  io.field("traces", entry.traces);
  io.field("whole_program", entry.wholeProgram);
  io.field("external", entry.external);
  mapFaults(io, entry.faults);
}

template <typename IO>
void mapFields(IO &io, TargetProgram &program) {
  io.field("target", program.target);
  io.field("features", program.features);
  io.field("kernels", program.kernels);
  io.field("entries", program.entries);
  io.field("functions", program.functions);
}

template <typename IO>
void mapFields(IO &io, Executable &executable) {
  io.field("targets", executable.targets);
  io.field("constants", Blobs{executable.constants});
}

bool isExecutable(std::string_view bytes) {
  return bytes.starts_with(kExecutableFormat.magic.substr(0, 2));
}

std::string writeExecutable(const Executable &executable) {
  JsonWriter writer;
  std::string manifest = writer.write(executable);
  return seal(kExecutableFormat, {manifest, writer.blobs});
}

/// Version 1 lists PTX for "sm_90a" under "sm_90".
static void upgradeVersion1(Executable &executable) {
  for (TargetProgram &program : executable.targets)
    for (const Kernel &kernel : program.kernels)
      if (program.target == "sm_90" &&
          kernel.code.find("\n.target sm_90a") != std::string::npos)
        program.target = "sm_90a";
}

Expected<Executable> readExecutable(std::string_view bytes) {
  FUSE_TRY_VALUE(sections, unseal(kExecutableFormat, bytes));
  FUSE_TRY_VALUE(
      executable,
      JsonReader(sections.body)
          .read<Executable>(sections.head, ErrorCode::InvalidFile, "manifest"));
  if (sections.version == 1)
    upgradeVersion1(executable);
  FUSE_TRY(verifyExecutable(executable));
  return std::move(executable);
}

} // namespace mlir_fuse
