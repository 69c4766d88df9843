// Runs every step of a group with explicit sets of jobs and slices. It follows
// the wording of the model and takes no short cut, so keep it that way.

#include "TileModel/Tiling/Reference.h"

#include "TileModel/Tiling/Support.h"

#include <map>
#include <set>
#include <tuple>

namespace mlir_fuse::tiling {
namespace {

struct Range {
  enum Kind { Tile, Step, Whole } kind = Whole;
  int64_t begin = 0, length = 0;

  static Range all(int64_t axis) { return {Whole, 0, axis}; }
  static Range part(Kind kind, int64_t index, int64_t size, int64_t axis) {
    int64_t length = std::min(size, axis - index * size);
    return length == axis ? all(axis) : Range{kind, index * size, length};
  }

  /// How many native tiles this range is charged for.
  double getCharge(int64_t native) const {
    return kind == Step ? double(length) / native
                        : double(ceilDiv(length, native));
  }

  bool operator<(const Range &other) const {
    return std::tie(kind, begin, length) <
           std::tie(other.kind, other.begin, other.length);
  }
};

using Slice = std::tuple<int, Range, Range>;   // Tensor, rows, columns.
using Job = std::tuple<Range, Range, Range>;   // Rows, columns, depth.
using Jobs = std::vector<std::map<Job, bool>>; // By op; true for a feeder.

struct Step {
  int64_t tile, index;
  double compute = 0;
  std::set<Slice> reads; ///< Of tensors in slow memory.
  int64_t written = 0;   ///< The size of the tile, over all written tensors.
  bool isLast;
};

class Reference {
public:
  Reference(const Group &group, Granularity granularity, const TileOrder &order)
      : group(group), granularity(granularity), order(order),
        grid(group.getGrid(granularity)), isAligned(group.tensors.size()),
        producers(group.tensors.size()) {
    for (int index = group.ops.size() - 1; index >= 0; --index) {
      const Op &op = group.ops[index];
      producers[op.output] = index;
      if (group.isResult(op.output))
        isAligned[op.output] = true;
      if (isAligned[op.output] && !op.isMatMul())
        for (int input : op.inputs)
          isAligned[input] = true;
    }
  }

  Outcome run() const {
    std::set<int> pinned;
    forEachStep([&](const Step &step) {
      for (auto [tensor, rows, columns] : step.reads)
        if (rows.kind == Range::Whole && columns.kind == Range::Whole)
          pinned.insert(tensor);
    });

    Outcome outcome;
    std::set<int> loaded;
    std::set<Slice> heldBefore;
    forEachStep([&](const Step &step) {
      int64_t moved = step.isLast ? step.written : 0;
      int64_t workingSet = group.reserved + step.written;
      for (const Slice &slice : step.reads) {
        auto [tensor, rows, columns] = slice;
        if (pinned.contains(tensor)) {
          if (loaded.insert(tensor).second)
            moved += group.tensors[tensor].getSize();
          continue;
        }
        workingSet += rows.length * columns.length;
        if (!heldBefore.contains(slice))
          moved += rows.length * columns.length;
      }
      for (int tensor : loaded)
        workingSet += group.tensors[tensor].getSize();
      heldBefore = step.reads;
      outcome.cost.add(
          getStepCost(group.machine, step.compute, moved, workingSet));
      if (workingSet > group.machine.capacity && !outcome.overflow)
        outcome.overflow = {step.tile, step.index, workingSet};
    });
    return outcome;
  }

private:
  void forEachStep(const std::function<void(const Step &)> &visit) const {
    Jobs before(group.ops.size());
    for (int64_t position = 0; position < grid.getSize(); ++position) {
      int64_t tile = order ? (*order)[position] : position;
      int64_t count = countSteps(tile);
      for (int64_t index = 0; index < count; ++index) {
        Step step = {
            .tile = tile, .index = index, .isLast = index == count - 1};
        Jobs jobs = getRootJobs(step);
        for (int op = jobs.size() - 1; op >= 0; --op)
          for (auto [job, isFeeder] : jobs[op])
            if (!before[op].contains(job))
              runJob(group.ops[op], job, isFeeder, step, jobs);
        visit(step);
        before = std::move(jobs);
      }
    }
  }

  /// The part of an op's output in a tile, if the op is active there.
  std::optional<std::pair<Range, Range>> getActivePart(const Op &op,
                                                       int64_t tile) const {
    auto [height, width] = group.tensors[op.output];
    Range rows =
        Range::part(Range::Tile, tile / grid.width, granularity.height, height);
    Range columns =
        Range::part(Range::Tile, tile % grid.width, granularity.width, width);
    if (!isAligned[op.output] || rows.length <= 0 || columns.length <= 0)
      return std::nullopt;
    return std::pair(rows, columns);
  }

  int64_t countSteps(int64_t tile) const {
    int64_t count = 0;
    for (const Op &op : group.ops)
      if (getActivePart(op, tile))
        count = std::max(
            count,
            op.isMatMul() ? ceilDiv(group.getDepth(op), granularity.depth) : 1);
    return count;
  }

  Jobs getRootJobs(Step &step) const {
    Jobs jobs(group.ops.size());
    for (size_t index = 0; index < jobs.size(); ++index) {
      const Op &op = group.ops[index];
      auto part = getActivePart(op, step.tile);
      if (!part)
        continue;
      auto [rows, columns] = *part;
      if (group.roles[op.output] == Role::Written)
        step.written += rows.length * columns.length;
      Range depth;
      if (op.isMatMul())
        depth = Range::part(Range::Step, step.index, granularity.depth,
                            group.getDepth(op));
      if (op.isMatMul() ? depth.length > 0 : step.isLast)
        jobs[index][{rows, columns, depth}] = false;
    }
    return jobs;
  }

  void runJob(const Op &op, const Job &job, bool isFeeder, Step &step,
              Jobs &jobs) const {
    auto read = [&](int tensor, Range rows, Range columns) {
      if (group.roles[tensor] == Role::Loaded)
        step.reads.insert({tensor, rows, columns});
      if (!group.isProduced(tensor) || !(op.isMatMul() || isFeeder))
        return;
      const Op &producer = group.ops[producers[tensor]];
      Range depth =
          producer.isMatMul() ? Range::all(group.getDepth(producer)) : Range();
      jobs[producers[tensor]][{rows, columns, depth}] = true;
    };

    auto [rows, columns, depth] = job;
    double time = group.getTileTime(op) *
                  rows.getCharge(group.machine.native.height) *
                  columns.getCharge(group.machine.native.width);
    if (op.isMatMul()) {
      step.compute += time * depth.length / group.getDepth(op);
      read(op.inputs[0], rows, depth);
      read(op.inputs[1], depth, columns);
      return;
    }
    step.compute += time;
    for (int input : op.inputs)
      read(input, rows, columns);
  }

  const Group &group;
  Granularity granularity;
  const TileOrder &order;
  Shape grid;
  std::vector<bool> isAligned; ///< By tensor.
  std::vector<int> producers;
};

} // namespace

Outcome runEveryStep(const Group &group, Granularity granularity,
                     const TileOrder &order) {
  return Reference(group, granularity, order).run();
}

} // namespace mlir_fuse::tiling
