// Spells out a job graph as a loop over tiles around a loop over steps.
//
// Each node gets a buffer. The loops carry the last tile, and for each node
// that can outlast a step whether it was present; from those a step works out
// what to load and what to compute, as the evaluator does.

#include "TileModel/TilingPasses/TileLoops.h"

#include "TileModel/Tiling/JobGraph.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::fuse {
using arith::CmpIPredicate;
using tiling::Node;
using tiling::Role;
using tiling::Span;

Value allocateMatrix(ImplicitLocOpBuilder &builder, tiling::Shape shape,
                     Type elementType, MemorySpace space) {
  return memref::AllocOp::create(
      builder, MemRefType::get({shape.height, shape.width}, elementType,
                               MemRefLayoutAttrInterface(),
                               builder.getI64IntegerAttr(int64_t(space))));
}

void freeMatrix(ImplicitLocOpBuilder &builder, Value buffer) {
  // Upstream lowers an allocation in any space, but frees only in the default.
  auto type = cast<MemRefType>(buffer.getType());
  if (type.getMemorySpace())
    buffer = memref::MemorySpaceCastOp::create(
        builder, MemRefType::get(type.getShape(), type.getElementType()),
        buffer);
  memref::DeallocOp::create(builder, buffer);
}

/// Whether a node can be the same in two steps in a row.
static bool canOutlastStep(const Node &node) {
  return !(node.varies & tiling::kStep) &&
         node.varies != (tiling::kRow | tiling::kColumn);
}

namespace {
class LoopBuilder {
public:
  LoopBuilder(ImplicitLocOpBuilder &builder, const tiling::Group &group,
              const tiling::Subgraph &subgraph, const GroupBindings &bindings)
      : builder(builder), group(group), size(subgraph.granularity),
        order(subgraph.order), bindings(bindings), graph(group, size) {}

  void build();

private:
  /// What the loops carry.
  struct State {
    Value row, column;
    SmallVector<Value> present; ///< Of the nodes that can outlast a step.
  };
  /// The conditions of a node in the current step.
  struct Conditions {
    Value isRead;  ///< A job that runs wants it.
    Value isFresh; ///< It is wanted and was not there a step ago.
  };

  template <typename Op, typename... Args>
  Value make(Args... args) {
    return builder.createOrFold<Op>(args...);
  }
  Value index(int64_t value) { return make<arith::ConstantIndexOp>(value); }
  Value truth(bool value) {
    return make<arith::ConstantOp>(builder.getBoolAttr(value));
  }
  Value both(Value a, Value b) { return make<arith::AndIOp>(a, b); }
  Value either(Value a, Value b) { return make<arith::OrIOp>(a, b); }
  Value invert(Value a) { return make<arith::XOrIOp>(a, truth(true)); }
  Value equal(Value a, Value b) {
    return make<arith::CmpIOp>(CmpIPredicate::eq, a, b);
  }
  /// Whether part number `position`, of parts of `length`, is within `axis`.
  Value isWithin(Value position, int64_t length, int64_t axis) {
    return make<arith::CmpIOp>(CmpIPredicate::slt, position,
                               index(llvm::divideCeil(axis, length)));
  }
  void when(Value condition, function_ref<void()> body);
  State buildLoop(Value count, const State &start,
                  function_ref<State(Value, const State &)> body);

  int64_t getMostLength(Span span, int64_t tileLength, int64_t axis) const {
    return span == Span::Tile   ? tileLength
           : span == Span::Step ? size.depth
                                : axis;
  }
  Value allocateBuffer(const Node &node);
  Value getView(Value buffer, int tensor, tiling::Spans spans, bool isWhole);
  Value getPiece(int node);

  State buildTile(Value tile, const State &before);
  SmallVector<Conditions> decide(const State &before, State &after);
  void buildNode(int node, Conditions conditions);
  void buildJob(int node, bool usesFeeders);

  ImplicitLocOpBuilder &builder;
  const tiling::Group &group;
  tiling::Granularity size;
  const tiling::TileOrder &order;
  const GroupBindings &bindings;
  tiling::JobGraph graph;

  SmallVector<Value> buffers; ///< By node; null if it is computed in its home.
  Value row, column, step, isLastStep;
  SmallVector<Value> isActive; ///< By node; null unless it is a root.
};
} // namespace

void LoopBuilder::when(Value condition, function_ref<void()> body) {
  if (matchPattern(condition, m_Zero()))
    return;
  if (matchPattern(condition, m_One()))
    return body();
  auto branch = scf::IfOp::create(builder, condition, /*withElseRegion=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  body();
}

LoopBuilder::State
LoopBuilder::buildLoop(Value count, const State &start,
                       function_ref<State(Value, const State &)> body) {
  auto flatten = [](const State &state) {
    SmallVector<Value> values = {state.row, state.column};
    values.append(state.present);
    return values;
  };
  auto unflatten = [](ValueRange values) {
    return State{values[0], values[1], values.drop_front(2)};
  };
  Value zero = index(0), one = index(1);
  auto loop = scf::ForOp::create(builder, zero, count, one, flatten(start));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  State end = body(loop.getInductionVar(), unflatten(loop.getRegionIterArgs()));
  scf::YieldOp::create(builder, flatten(end));
  return unflatten(loop.getResults());
}

Value LoopBuilder::allocateBuffer(const Node &node) {
  Role role = group.roles[node.tensor];
  if (node.isRoot && role == Role::Retained)
    return nullptr;
  tiling::Shape shape = {
      getMostLength(node.spans.rows, size.height, node.shape.height),
      getMostLength(node.spans.columns, size.width, node.shape.width)};
  bool isCounted = role == Role::Loaded || role == Role::Written;
  return allocateMatrix(builder, shape, bindings.elementTypes[node.tensor],
                        isCounted ? MemorySpace::Fast : MemorySpace::Ephemeral);
}

/// The current slice of a tensor, in a buffer that has either the whole tensor
/// or just that slice.
Value LoopBuilder::getView(Value buffer, int tensor, tiling::Spans spans,
                           bool isWhole) {
  SmallVector<OpFoldResult> offsets, sizes;
  auto addAxis = [&](Span span, Value tile, int64_t tileLength, int64_t axis) {
    int64_t length = getMostLength(span, tileLength, axis);
    offsets.push_back(builder.getIndexAttr(0));
    sizes.push_back(builder.getIndexAttr(length));
    if (span == Span::Whole || (!isWhole && axis % length == 0))
      return;
    Value offset =
        make<arith::MulIOp>(span == Span::Tile ? tile : step, index(length));
    if (isWhole)
      offsets.back() = offset;
    if (axis % length != 0) {
      Value rest = make<arith::SubIOp>(index(axis), offset);
      sizes.back() = make<arith::MinSIOp>(rest, index(length));
    }
  };
  addAxis(spans.rows, row, size.height, group.tensors[tensor].height);
  addAxis(spans.columns, column, size.width, group.tensors[tensor].width);
  SmallVector<OpFoldResult> strides(2, builder.getIndexAttr(1));
  return make<memref::SubViewOp>(buffer, offsets, sizes, strides);
}

Value LoopBuilder::getPiece(int node) {
  int tensor = graph.nodes[node].tensor;
  return getView(buffers[node] ? buffers[node] : bindings.homes[tensor], tensor,
                 graph.nodes[node].spans, /*isWhole=*/!buffers[node]);
}

void LoopBuilder::build() {
  State start = {index(-1), index(-1)};
  for (const Node &node : graph.nodes) {
    buffers.push_back(allocateBuffer(node));
    if (canOutlastStep(node))
      start.present.push_back(truth(false));
  }
  Value table;
  if (order)
    table = make<arith::ConstantOp>(builder.getIndexTensorAttr(*order));
  buildLoop(index(group.getGrid(size).getSize()), start,
            [&](Value position, const State &before) {
              return buildTile(table ? make<tensor::ExtractOp>(table, position)
                                     : position,
                               before);
            });
  for (Value buffer : buffers)
    if (buffer)
      freeMatrix(builder, buffer);
}

LoopBuilder::State LoopBuilder::buildTile(Value tile, const State &before) {
  tiling::Shape grid = group.getGrid(size);
  row = make<arith::DivUIOp>(tile, index(grid.width));
  column = make<arith::RemUIOp>(tile, index(grid.width));
  auto reaches = [&](Value line, int64_t lines, int64_t length, int64_t axis) {
    return (lines - 1) * length < axis ? truth(true)
                                       : isWithin(line, length, axis);
  };

  // A tile with no active op gets no steps, and so leaves the state alone.
  Value zero = index(0), count = zero;
  isActive.assign(graph.nodes.size(), nullptr);
  for (auto [node, active] : llvm::zip_equal(graph.nodes, isActive)) {
    if (!node.isRoot)
      continue;
    Value inRows = reaches(row, grid.height, size.height, node.shape.height);
    active =
        both(inRows, reaches(column, grid.width, size.width, node.shape.width));
    Value steps = index(
        llvm::divideCeil(std::max<int64_t>(node.reduction, 1), size.depth));
    count =
        make<arith::MaxSIOp>(count, make<arith::SelectOp>(active, steps, zero));
  }
  Value last = make<arith::SubIOp>(count, index(1));

  return buildLoop(count, before, [&](Value position, const State &previous) {
    step = position;
    isLastStep = equal(step, last);
    State after = {row, column};
    for (auto [node, conditions] : llvm::enumerate(decide(previous, after)))
      buildNode(node, conditions);
    return after;
  });
}

/// Passes demand from the roots down to the loads.
SmallVector<LoopBuilder::Conditions> LoopBuilder::decide(const State &before,
                                                         State &after) {
  SmallVector<Conditions> all(graph.nodes.size(), {truth(false)});
  Value sameRow = equal(row, before.row);
  Value sameColumn = equal(column, before.column);
  for (int number : llvm::reverse(llvm::seq<int>(all.size()))) {
    const Node &node = graph.nodes[number];
    auto &[isRead, isFresh] = all[number];
    isFresh = isRead;
    if (node.isRoot) {
      Value isDue = node.kind == Node::MatMul
                        ? isWithin(step, size.depth, node.reduction)
                        : isLastStep;
      isFresh = either(isRead, both(isActive[number], isDue));
    }
    if (canOutlastStep(node)) {
      Value isKept = before.present[after.present.size()];
      after.present.push_back(
          node.kind == Node::Pinned ? either(isFresh, isKept) : isFresh);
      if (node.varies)
        isKept =
            both(isKept, node.varies == tiling::kRow ? sameRow : sameColumn);
      isFresh = both(isFresh, invert(isKept));
    }
    for (int input : node.inputs) {
      if (input < 0)
        continue;
      bool onlyAsFeeder = node.kind == Node::Pointwise && node.isRoot &&
                          graph.nodes[input].isJob();
      all[input].isRead = either(
          all[input].isRead, onlyAsFeeder ? both(isFresh, isRead) : isFresh);
    }
  }
  return all;
}

void LoopBuilder::buildNode(int number, Conditions conditions) {
  const Node &node = graph.nodes[number];
  auto getSlowSlice = [&] {
    return getView(bindings.homes[node.tensor], node.tensor, node.spans,
                   /*isWhole=*/true);
  };
  when(conditions.isFresh, [&] {
    if (!node.isJob()) {
      Value source = getSlowSlice();
      linalg::CopyOp::create(builder, source, getPiece(number));
    } else if (node.kind == Node::MatMul || !node.isRoot) {
      buildJob(number, /*usesFeeders=*/true);
    } else {
      when(conditions.isRead, [&] { buildJob(number, /*usesFeeders=*/true); });
      when(invert(conditions.isRead),
           [&] { buildJob(number, /*usesFeeders=*/false); });
    }
  });
  if (group.roles[node.tensor] == Role::Written)
    when(both(isActive[number], isLastStep), [&] {
      Value source = getPiece(number);
      linalg::CopyOp::create(builder, source, getSlowSlice());
    });
}

/// Without feeders, a job reads what the root jobs of its producers have made.
void LoopBuilder::buildJob(int number, bool usesFeeders) {
  const Node &job = graph.nodes[number];
  SmallVector<Value> inputs;
  for (auto [place, tensor] : llvm::enumerate(group.ops[job.op].inputs)) {
    int source = group.isProduced(tensor) && !usesFeeders ? graph.roots[tensor]
                                                          : job.inputs[place];
    if (source >= 0 && graph.nodes[source].kind != Node::Pinned)
      inputs.push_back(getPiece(source));
    else
      inputs.push_back(
          getView(source < 0 ? bindings.homes[tensor] : buffers[source], tensor,
                  job.getInputSpans(place),
                  /*isWhole=*/true));
  }
  Value output = getPiece(number);

  if (job.kind == Node::MatMul) {
    when(job.depth == Span::Step ? equal(step, index(0)) : truth(true), [&] {
      Value zero = make<arith::ConstantOp>(
          builder.getZeroAttr(bindings.elementTypes[job.tensor]));
      linalg::FillOp::create(builder, zero, output);
    });
    linalg::MatmulOp::create(builder, inputs, ValueRange(output));
    return;
  }
  linalg::MapOp::create(
      builder, inputs, output,
      [&](OpBuilder &body, Location loc, ValueRange elements) {
        Value result = bindings.buildElement(
            body, job.op, elements.take_front(inputs.size()));
        linalg::YieldOp::create(body, loc, result);
      });
}

void buildTileLoops(ImplicitLocOpBuilder &builder, const tiling::Group &group,
                    const tiling::Subgraph &subgraph,
                    const GroupBindings &bindings) {
  LoopBuilder(builder, group, subgraph, bindings).build();
}

} // namespace mlir::fuse
