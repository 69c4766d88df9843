// An entry or a function, with what is worked out once before it runs.

#include "Runtime/Routine.h"
#include "Runtime/Arguments.h"

namespace mlir_fuse {

/// Marks the expressions that depend on marked ones, and lists them in order.
static std::vector<ExprId> markDependents(std::span<const Expr> table,
                                          std::vector<bool> &marked) {
  std::vector<ExprId> dependents;
  for (ExprId id = 0; id < table.size(); ++id) {
    for (unsigned i = 0; i < getOperandCount(table[id].op); ++i) {
      if (marked[id] || !marked[table[id].operands[i]])
        continue;
      marked[id] = true;
      dependents.push_back(id);
    }
  }
  return dependents;
}

static std::vector<ExprId> findOutdated(std::span<const Expr> table,
                                        const Step &step) {
  if (step.targets.empty())
    return {};
  std::vector<bool> assigned(table.size());
  for (const ResultRef &target : step.targets) {
    if (target.scalar)
      assigned[*target.scalar] = true;
    for (ExprId extent : target.shape)
      assigned[extent] = table[extent].op == ExprOp::Variable;
  }
  return markDependents(table, assigned);
}

Routine::Routine(Entry verified)
    : entry(std::move(verified)), returnedAs(entry.allocationCount) {
  for (size_t i = entry.results.size(); i-- > 0;)
    if (const ResultRef &result = entry.results[i];
        !result.scalar && result.buffer.kind == BufferRef::Kind::Allocation)
      returnedAs[result.buffer.index] = i;

  size_t loopsEnd = 0;
  for (size_t i = 0; i < entry.steps.size(); ++i) {
    const Step &step = entry.steps[i];
    if (step.kind == Step::Kind::Loop)
      loopsEnd = std::max<size_t>(loopsEnd, i + 1 + step.length);
    if (step.kind == Step::Kind::Allocate && i < loopsEnd)
      returnedAs[step.allocation].reset();
    outdatedBy.push_back(findOutdated(entry.expressions, step));
  }

  for (const Expr &expr : entry.expressions)
    varies.push_back(expr.op == ExprOp::Variable);
  markDependents(entry.expressions, varies);
}

Status Routine::checkAssertions(std::span<const int64_t> values,
                                std::span<const Argument> arguments) const {
  for (bool guard : {false, true})
    if (const Assertion *failure = findFailure(values, guard))
      return makeFailure(*failure, values, arguments);
  return {};
}

Error makeFailure(const Assertion &assertion, std::span<const int64_t> values,
                  std::span<const Argument> arguments) {
  // From the end, since the name of a source file comes first and may be
  // anything.
  std::string message = assertion.message;
  for (size_t i = assertion.values.size(); i-- > 0;)
    if (size_t place = message.rfind("{}"); place != std::string::npos)
      message.replace(place, 2, std::to_string(values[assertion.values[i]]));
  return {ErrorCode::InvalidArgument,
          (assertion.guard ? "the executable is for other arguments: " : "") +
              message + "; the arguments are " + formatArguments(arguments)};
}

} // namespace mlir_fuse
