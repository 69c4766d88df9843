// Checks an executable's indices, widths and limits.

#include "Executable/Verify.h"

#include <algorithm>
#include <bit>

namespace mlir_fuse {

constexpr uint32_t kMaxWorkgroupThreads = 1024;
constexpr size_t kMaxLoopDepth = 256;

static Status require(bool holds, const char *message) {
  if (holds)
    return {};
  return Error{ErrorCode::InvalidFile,
               std::string("invalid manifest: ") + message};
}

static Status verifyType(const TensorType &type) {
  if (type.shape.size() > kMaxRank)
    return Error{ErrorCode::InvalidFile,
                 "expected a rank of at most " + std::to_string(kMaxRank) +
                     ", got " + std::to_string(type.shape.size())};
  return require(std::ranges::all_of(
                     type.shape, [](int64_t size) { return size >= kDynamic; }),
                 "an extent is negative");
}

Status verifySignature(const Signature &signature) {
  for (const Parameter &parameter : signature.arguments) {
    FUSE_TRY(verifyType(parameter.type));
    FUSE_TRY(require(!parameter.scalar || parameter.type.shape.empty(),
                     "a scalar has a shape"));
  }
  for (const TensorType &type : signature.results)
    FUSE_TRY(verifyType(type));
  return {};
}

namespace {
class EntryVerifier {
public:
  EntryVerifier(const Executable &executable, const TargetProgram &program,
                const Entry &entry)
      : executable(executable), program(program), entry(entry) {}

  Status verify() {
    FUSE_TRY(verifySignature(entry.signature));
    for (size_t id = 0; id < entry.expressions.size(); ++id)
      FUSE_TRY(verifyExpr(entry.expressions[id], id));
    for (const Assertion &assertion : entry.assertions)
      FUSE_TRY(verifyAssertion(assertion));
    FUSE_TRY(require(entry.traces >= 0 && entry.traces <= INT32_MAX,
                     "the trace count is out of range"));
    size_t definitions = 0;
    for (const Step &step : entry.steps)
      definitions += 1 + step.targets.size();
    FUSE_TRY(require(entry.allocationCount <= definitions,
                     "there are more allocations than steps"));
    bool isBare = entry.steps.empty() && entry.results.empty();
    if (entry.external)
      return require(isBare && !entry.wholeProgram,
                     "an external function has a body");
    if (entry.wholeProgram)
      return require(isBare && *entry.wholeProgram < program.kernels.size(),
                     "a whole program must be one CPU kernel");

    allocated.assign(entry.allocationCount, false);
    FUSE_TRY(verifySteps(entry.steps, /*depth=*/0));
    FUSE_TRY(require(entry.results.size() == entry.signature.results.size(),
                     "the results are not those of the signature"));
    for (size_t i = 0; i < entry.results.size(); ++i)
      FUSE_TRY(verifyResult(entry.results[i], entry.signature.results[i]));
    return {};
  }

private:
  /// The argument if it exists and is of that kind, else null.
  const Parameter *getArgument(uint32_t index, bool scalar) const {
    const std::vector<Parameter> &arguments = entry.signature.arguments;
    if (index >= arguments.size() || arguments[index].scalar != scalar)
      return nullptr;
    return &arguments[index];
  }

  Status verifyUses(std::span<const ExprId> ids) const {
    return require(
        std::ranges::all_of(
            ids, [&](ExprId id) { return id < entry.expressions.size(); }),
        "there is no such expression");
  }

  Status verifyAssertion(const Assertion &assertion) const {
    FUSE_TRY(verifyUses({&assertion.condition, 1}));
    return verifyUses(assertion.values);
  }

  Status verifyExpr(const Expr &expr, size_t id) const {
    FUSE_TRY(require(expr.bits >= 1 && expr.bits <= 64,
                     "an expression's width is not 1 to 64 bits"));
    for (unsigned i = 0; i < getOperandCount(expr.op); ++i)
      FUSE_TRY(require(expr.operands[i] < id,
                       "an expression uses one that is not before it"));
    if (expr.op < ExprOp::Dim || expr.op > ExprOp::Scalar)
      return {};
    const Parameter *argument =
        getArgument(expr.argument, expr.op == ExprOp::Scalar);
    FUSE_TRY(require(argument, "an expression reads no such argument"));
    return require(expr.op >= ExprOp::Address ||
                       static_cast<uint64_t>(expr.value) <
                           argument->type.shape.size(),
                   "an expression reads no such axis");
  }

  Status verifyBuffer(BufferRef buffer) const {
    switch (buffer.kind) {
    case BufferRef::Kind::Argument:
      return require(getArgument(buffer.index, /*scalar=*/false),
                     "there is no such tensor argument");
    case BufferRef::Kind::Constant:
      return require(buffer.index < executable.constants.size(),
                     "there is no such constant");
    case BufferRef::Kind::Allocation:
      break;
    }
    return require(buffer.index < allocated.size() && allocated[buffer.index],
                   "an allocation is used before it is made");
  }

  Status verifyLaunchArgument(const LaunchArgument &argument) const {
    switch (argument.kind) {
    case LaunchArgument::Kind::Pointer:
      FUSE_TRY(verifyBuffer(argument.buffer));
      break;
    case LaunchArgument::Kind::Integer:
      FUSE_TRY(require(std::has_single_bit(argument.bytes) &&
                           argument.bytes <= sizeof(int64_t),
                       "an integer is not of 1, 2, 4 or 8 bytes"));
      break;
    case LaunchArgument::Kind::Scalar:
      return require(getArgument(argument.buffer.index, /*scalar=*/true),
                     "there is no such scalar argument");
    case LaunchArgument::Kind::Fault:
      return {};
    }
    return verifyUses({&argument.value, 1});
  }

  Status verifyLaunch(const Step &step) const {
    FUSE_TRY(require(step.kernel < program.kernels.size(),
                     "there is no such kernel"));
    FUSE_TRY(verifyUses({&step.blocks, 1}));
    size_t packed = 0;
    for (const LaunchArgument &argument : step.arguments) {
      FUSE_TRY(verifyLaunchArgument(argument));
      size_t bytes = getPackedBytes(argument, entry.signature);
      packed = alignUp(packed, bytes) + bytes;
    }
    return require(packed <= kMaxLaunchArgumentBytes,
                   "a launch's arguments take more than 4096 bytes");
  }

  Status verifyValue(const ResultRef &value) const {
    if (value.scalar) {
      FUSE_TRY(require(value.shape.empty(), "a scalar has a shape"));
      return verifyUses({&*value.scalar, 1});
    }
    FUSE_TRY(verifyBuffer(value.buffer));
    FUSE_TRY(verifyUses(value.shape));
    return verifyUses(value.strides);
  }

  Status verifyTarget(const ResultRef &target) {
    auto [kind, index] = target.buffer;
    if (!target.scalar) {
      FUSE_TRY(require(kind == BufferRef::Kind::Allocation &&
                           index < allocated.size(),
                       "a target is no allocation"));
      allocated[index] = true;
    }
    FUSE_TRY(verifyValue(target));
    return require(!target.scalar ||
                       entry.expressions[*target.scalar].op == ExprOp::Variable,
                   "a target is no variable");
  }

  Status verifyCall(const Step &step) const {
    FUSE_TRY(require(step.function < program.functions.size(),
                     "there is no such function"));
    const Entry &callee = program.functions[step.function];
    auto takes = [](const ResultRef &value, const Parameter &parameter) {
      return value.scalar.has_value() == parameter.scalar &&
             value.shape.size() == parameter.type.shape.size();
    };
    auto gives = [](const ResultRef &value, const TensorType &type) {
      return value.shape.size() == type.shape.size();
    };
    return require(
        std::ranges::equal(step.sources, callee.signature.arguments, takes) &&
            std::ranges::equal(step.targets, callee.signature.results, gives) &&
            (callee.results.empty() ||
             std::ranges::equal(step.targets, callee.results, areAlike)),
        "a call does not fit its function");
  }

  static bool areAlike(const ResultRef &a, const ResultRef &b) {
    return a.scalar.has_value() == b.scalar.has_value() &&
           a.shape.size() == b.shape.size();
  }

  Status verifyStep(const Step &step) {
    if (step.condition)
      FUSE_TRY(verifyUses({&*step.condition, 1}));
    for (const ResultRef &source : step.sources)
      FUSE_TRY(verifyValue(source));
    for (const ResultRef &target : step.targets)
      FUSE_TRY(verifyTarget(target));
    switch (step.kind) {
    case Step::Kind::Launch:
      return verifyLaunch(step);
    case Step::Kind::Free:
      return verifyBuffer({BufferRef::Kind::Allocation, step.allocation});
    case Step::Kind::Assign:
      return require(std::ranges::equal(step.sources, step.targets, areAlike),
                     "the sources do not fit the targets");
    case Step::Kind::Read:
      FUSE_TRY(require(step.sources.size() == 1 && !step.sources[0].scalar &&
                           step.targets.size() == 1 && step.targets[0].scalar,
                       "a read is not from one tensor into one variable"));
      return verifyUses({&step.offset, 1});
    case Step::Kind::Check:
      return verifyAssertion(step.check);
    case Step::Kind::Loop:
      return require(step.condition.has_value(), "a loop has no condition");
    case Step::Kind::Call:
      return verifyCall(step);
    case Step::Kind::Allocate:
      break;
    }
    FUSE_TRY(require(step.allocation < allocated.size() &&
                         !allocated[step.allocation],
                     "an allocation is out of range, or is made twice"));
    allocated[step.allocation] = true;
    return verifyUses(step.extents);
  }

  Status verifySteps(std::span<const Step> steps, size_t depth) {
    FUSE_TRY(require(depth <= kMaxLoopDepth, "loops nest too deeply"));
    while (!steps.empty()) {
      const Step &step = steps.front();
      steps = steps.subspan(1);
      FUSE_TRY(verifyStep(step));
      if (step.kind != Step::Kind::Loop)
        continue;
      FUSE_TRY(require(step.length <= steps.size(),
                       "a loop reaches past the steps around it"));
      FUSE_TRY(verifySteps(steps.first(step.length), depth + 1));
      steps = steps.subspan(step.length);
    }
    return {};
  }

  Status verifyResult(const ResultRef &result, const TensorType &type) const {
    FUSE_TRY(require(result.shape.size() == type.shape.size() &&
                         result.strides.size() == type.shape.size(),
                     "a result's rank is not that of the signature"));
    return verifyValue(result);
  }

  const Executable &executable;
  const TargetProgram &program;
  const Entry &entry;
  std::vector<bool> allocated;
};
} // namespace

static Status verifyKernel(const Kernel &kernel) {
  FUSE_TRY(require(!kernel.symbol.empty() && !kernel.code.empty(),
                   "a kernel has no symbol or no code"));
  FUSE_TRY(require(kernel.dynamicWorkgroupBytes <= INT32_MAX,
                   "a kernel's workgroup memory is out of range"));
  return require(kernel.threads >= 1 && kernel.threads <= kMaxWorkgroupThreads,
                 "a workgroup is not of 1 to 1024 threads");
}

Status verifyExecutable(const Executable &executable) {
  FUSE_TRY(require(!executable.targets.empty(), "there is no target"));
  for (const TargetProgram &program : executable.targets) {
    FUSE_TRY(require(!program.entries.empty(), "a target has no entry"));
    for (const Kernel &kernel : program.kernels)
      FUSE_TRY(verifyKernel(kernel));
    for (const Entry &entry : program.entries) {
      FUSE_TRY(require(!entry.external, "an entry is external"));
      FUSE_TRY(EntryVerifier(executable, program, entry).verify());
    }
    for (const Entry &function : program.functions)
      FUSE_TRY(EntryVerifier(executable, program, function).verify());
  }
  return {};
}

} // namespace mlir_fuse
