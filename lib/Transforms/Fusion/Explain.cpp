// Says what each trace holds and moves, and why fusion stopped at its borders.

#include "Transforms/Fusion/Grouping.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::fuse {

static std::string describeBytes(double bytes) {
  const char *unit = "B";
  for (const char *larger : {"kB", "MB", "GB"})
    if (bytes >= 1000) {
      bytes /= 1000;
      unit = larger;
    }
  return llvm::formatv("{0} {1}", llvm::format("%.3g", bytes), unit);
}

void explain(Grouping &grouping, Explained &counts, bool asDiagnostics) {
  auto report = [&](auto emit, StringRef name, Operation *op, StringRef text) {
    auto function = op->getParentOfType<FunctionOpInterface>();
    emit(op->getLoc(), remark::RemarkOpts::name(name).category("fuse").function(
                           function ? function.getName() : ""))
        << text;
    if (asDiagnostics)
      emitRemark(op->getLoc()) << text.str();
  };
  grouping.allowNests();
  DenseMap<Grouping::Id, size_t> numbers;
  for (Operation *op : grouping.representatives()) {
    Grouping::Id id = grouping.groupOf(op);
    size_t number = counts.traces++;
    numbers[id] = number;
    const Grouping::Group &group = grouping[id];
    const Cost &cost = grouping.costOf(id);
    std::string text;
    llvm::raw_string_ostream remark(text);
    remark << "trace " << number << ": " << group.members.size() << " ops ("
           << describeWork(group.members) << "); reads "
           << describeBytes(cost.bytesRead) << " from " << cost.reads.size()
           << " tensors, writes " << describeBytes(cost.bytesWritten) << " to "
           << group.outputs.size();
    report(remark::passed, "Trace", op, text);

    for (Grouping::Id source : grouping.getGraph().predecessors(id)) {
      if (grouping[source].members.empty())
        continue;
      ++counts.boundaries;
      text.clear();
      remark << "trace " << number << " is apart from ";
      if (grouping[source].fusable)
        remark << "trace " << numbers.at(source);
      else
        remark << grouping[source].members.front()->getName();
      std::string objection = grouping.objection(source, id);
      remark << ": "
             << (objection.empty() ? "this pass did not offer the merge"
                                   : objection);
      report(remark::missed, "Boundary", op, text);
    }
  }
}

} // namespace mlir::fuse
