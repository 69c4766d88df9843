// Writes the plan of one trace as upstream ops on tensors.

#include "Conversion/ToLinalg/TraceToLinalg.h"

#include "Conversion/PrimitiveBuilder.h"
#include "Conversion/ToLinalg/Reshapes.h"
#include "Conversion/ToLinalg/StepEmitter.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

#include <deque>

namespace mlir::fuse {
namespace {

/// A value that is written to a tensor with the axes of the domain.
struct Store {
  StepResult value;
  Layout layout;
};

class TraceWriter {
public:
  TraceWriter(TraceOp trace, const TracePlan &plan, Extents &extents)
      : trace(trace), plan(plan), domain(plan.domain), extents(extents),
        top(nullptr, ScalarBuilder(trace.getLoc(), OpBuilder(trace))),
        b(top.builder), host(b), steps(plan, extents, host) {
    host.setInsertionPoint(b.constant(b.getIndexType(), 0).getDefiningOp());
  }

  SmallVector<Value> run();

private:
  using Stores = ArrayRef<Store *>;

  std::optional<SmallVector<int64_t>> findOrder(Value output,
                                                const IndexingMap &place);
  Store makeStore(StepResult value, Type element, SmallVector<int64_t> axes);
  Value makeEmpty(ArrayRef<int64_t> axes, Type element);
  Value makeEmpty(Value like);
  bool arePlainReductions(Stores stores, AxisSet over);
  void writeGeneric(Scope &outer, Stores stores, AxisSet reduced,
                    function_ref<void(Scope &, ValueRange)> prepare);
  void fill(Store &store, Value scalar);
  void writeReductions(Stores stores, AxisSet over);
  void writeRows(Stores narrow, Stores wide);
  void writeRow(Scope &row, Stores narrow, Stores wide);
  Value scatter(const Layout &layout, Value like, const IndexingMap &place);

  TraceOp trace;
  const TracePlan &plan;
  const IterationSpace &domain;
  Extents &extents;
  Scope top;
  ScalarBuilder &b;
  /// Builds sizes, in front of all that `b` builds.
  ScalarBuilder host;
  StepEmitter steps;
};

} // namespace

static SmallVector<Value> tensorsOf(ArrayRef<Store *> stores) {
  return llvm::map_to_vector(stores,
                             [](Store *store) { return store->layout.tensor; });
}

//===- Layouts ------------------------------------------------------------===//

/// The order of axes in which `output` is row-major, if there is one.
std::optional<SmallVector<int64_t>>
TraceWriter::findOrder(Value output, const IndexingMap &place) {
  IndexSpace &space = extents.getSpace();
  Index rest = space.linearize(place.position, extents.shapeOf(output));
  Index stride = space.constant(1);
  SmallVector<int64_t> order, left = toAxisList(place.over);
  while (!left.empty()) {
    auto *next = llvm::find_if(left, [&](int64_t axis) {
      return !(rest - domain.axes[axis] * stride).dependsOn(domain.axes[axis]);
    });
    if (next == left.end())
      return std::nullopt;
    rest = rest - domain.axes[*next] * stride;
    stride = stride * domain.extents(axisBit(*next)).front();
    order.insert(order.begin(), *next);
    left.erase(next);
  }
  return order;
}

Value TraceWriter::makeEmpty(ArrayRef<int64_t> axes, Type element) {
  Shape shape = llvm::map_to_vector(
      axes, [&](int64_t axis) { return steps.extentOf(axis); });
  return b.make<tensor::EmptyOp>(shape, element);
}

Value TraceWriter::makeEmpty(Value like) {
  return b.make<tensor::EmptyOp>(
      like.getType(), ValueRange(extents.buildSizes(host, b.getLoc(), like)));
}

Store TraceWriter::makeStore(StepResult value, Type element,
                             SmallVector<int64_t> axes) {
  return {value, {makeEmpty(axes, element), std::move(axes)}};
}

/// Copies each element of `layout` to its place, for places in no axis order.
Value TraceWriter::scatter(const Layout &layout, Value like,
                           const IndexingMap &place) {

  auto copy = [&](Scope &scope, ValueRange carried) -> SmallVector<Value> {
    Value element = castSignedness(scope.builder, steps.read(scope, layout),
                                   elementOf(like));
    auto position = llvm::map_to_vector(
        place.position, [&](Index index) { return steps.emit(scope, index); });
    return {
        scope.builder.make<tensor::InsertOp>(element, carried[0], position)};
  };
  return steps.emitLoops(top, layout.axes, makeEmpty(like), copy).front();
}

//===- Loop nests ---------------------------------------------------------===//

/// A generic over the axes of `stores`, and then `reduced`. `prepare` gets the
/// stores' old values, and runs before their new ones are emitted.
void TraceWriter::writeGeneric(
    Scope &outer, Stores stores, AxisSet reduced,
    function_ref<void(Scope &, ValueRange)> prepare) {
  SmallVector<int64_t> loops = stores.front()->layout.axes;
  SmallVector kinds(loops.size(), utils::IteratorType::parallel);
  llvm::append_range(loops, toAxisList(reduced));
  kinds.resize(loops.size(), utils::IteratorType::reduction);
  auto mapOf = [&](ArrayRef<int64_t> axes) {
    auto positions = llvm::map_to_vector(axes, [&](int64_t axis) -> unsigned {
      return llvm::find(loops, axis) - loops.begin();
    });
    return AffineMap::getMultiDimMapWithTargets(loops.size(), positions,
                                                b.getContext());
  };

  // The inputs are known only once the body is, so that is written first.
  Block body;
  Scope scope(&outer, b);
  scope.builder.setInsertionPointToEnd(&body);
  scope.loops = loops;
  for (auto [loop, axis] : llvm::enumerate(loops))
    scope.axes[axis] = scope.builder.make<linalg::IndexOp>(loop);
  SmallVector<Value> outputs = tensorsOf(stores), yielded;
  for (Value output : outputs)
    body.addArgument(elementOf(output), b.getLoc());
  prepare(scope, SmallVector<Value>(body.getArguments()));
  for (Store *store : stores)
    yielded.push_back(castSignedness(scope.builder,
                                     steps.emit(scope, store->value),
                                     elementOf(store->layout.tensor)));
  linalg::YieldOp::create(scope.builder, yielded);
  // A loop takes its bound from an operand, even from one that is not read.
  for (int64_t axis : toAxisList(reduced)) {
    AffineExpr loop = mapOf(axis).getResult(0);
    if (llvm::none_of(scope.maps, [&](AffineMap map) {
          return map.getResultPosition(loop).has_value();
        }))
      scope.addInput(makeEmpty(axis, b.getI1Type()), mapOf(axis));
  }

  for (Store *store : stores)
    scope.maps.push_back(mapOf(store->layout.axes));
  auto generic = linalg::GenericOp::create(
      outer.builder, TypeRange(outputs), scope.inputs, outputs, scope.maps,
      kinds, [&](OpBuilder &builder, Location, ValueRange arguments) {
        for (BlockArgument own : body.getArguments())
          own.replaceAllUsesWith(
              arguments[(own.getArgNumber() + scope.inputs.size()) %
                        arguments.size()]);
        builder.getBlock()->getOperations().splice(builder.getBlock()->end(),
                                                   body.getOperations());
      });
  for (auto [store, result] : llvm::zip_equal(stores, generic.getResults()))
    store->layout.tensor = result;
}

/// Whether `stores` are just the results of the reductions along `over`, and
/// these can run side by side from their identities.
bool TraceWriter::arePlainReductions(Stores stores, AxisSet over) {
  SmallVector<bool> needsReduction;
  size_t results = 0;
  for (const Step &step : plan.steps) {
    bool needs = llvm::any_of(step.operands, [&](StepResult operand) {
      return needsReduction[operand.step];
    });
    bool reduces = step.over && step.over == over;
    // A gather's subscript is no operand, so look no further than that.
    if (needs && (reduces || step.kind == Step::Kind::Subscript))
      return false;
    if (reduces && !cast<ReduceOp>(step.op).getInits().empty())
      return false;
    results += reduces ? step.op->getNumResults() : 0;
    needsReduction.push_back(needs || reduces);
  }
  DenseSet<std::pair<unsigned, unsigned>> stored;
  for (Store *store : stores)
    if (over && plan.steps[store->value.step].over == over)
      stored.insert({store->value.step, store->value.number});
  return stored.size() == stores.size() && stored.size() == results;
}

void TraceWriter::fill(Store &store, Value scalar) {
  Value &tensor = store.layout.tensor;
  Value element = castSignedness(b, scalar, elementOf(tensor));
  tensor = linalg::FillOp::create(b, element, tensor).getResult(0);
}

/// One generic for `stores`, which may need the reductions along `over`.
void TraceWriter::writeReductions(Stores stores, AxisSet over) {
  if (stores.empty())
    return;
  if (auto full = dyn_cast_if_present<FullOp>(plan.steps.front().op);
      full && plan.steps.size() == 1) {
    for (Store *store : stores)
      fill(*store, full.getValue());
    return;
  }
  if (!arePlainReductions(stores, over))
    return writeGeneric(top, stores, 0, [&](Scope &scope, ValueRange) {
      steps.emitReductions(scope, over);
    });
  for (Store *store : stores) {
    auto reduce = cast<ReduceOp>(plan.steps[store->value.step].op);
    fill(*store, b.constant(cast<TypedAttr>(
                     reduce.getIdentityAttr()[store->value.number])));
  }
  writeGeneric(top, stores, over, [&](Scope &scope, ValueRange old) {
    llvm::MapVector<unsigned, SmallVector<Value>> accumulators;
    for (auto [store, value] : llvm::zip_equal(stores, old)) {
      SmallVector<Value> &values = accumulators[store->value.step];
      values.resize(plan.steps[store->value.step].op->getNumResults());
      values[store->value.number] =
          castSignedness(scope.builder, value, getBodyType(value.getType()));
    }
    for (auto &[number, values] : accumulators) {
      values = steps.combine(scope, plan.steps[number], values);
      scope.steps[number] = values;
    }
  });
}

/// Fills the tensors of one row: `narrow` are 0-d, and `wide` lie along it.
void TraceWriter::writeRow(Scope &row, Stores narrow, Stores wide) {
  steps.emitReductions(row, domain.inner);
  for (Store *store : narrow) {
    Value &tensor = store->layout.tensor;
    Value element = castSignedness(row.builder, steps.emit(row, store->value),
                                   elementOf(tensor));
    tensor = row.builder.make<tensor::InsertOp>(element, tensor, ValueRange());
  }
  writeGeneric(row, wide, 0, [](Scope &, ValueRange) {});
}

void TraceWriter::writeRows(Stores narrow, Stores wide) {
  SmallVector<int64_t> rows = toAxisList(domain.rows());
  if (rows.empty())
    return writeRow(top, narrow, wide);
  SmallVector<Store *> stores(narrow);
  llvm::append_range(stores, wide);
  SmallVector<Layout> whole;
  for (Store *store : stores)
    whole.push_back(store->layout);

  Shape counts = llvm::map_to_vector(
      rows, [&](int64_t axis) { return steps.extentOf(axis); });
  auto loop = scf::ForallOp::create(b, counts, tensorsOf(stores), std::nullopt);
  Scope row(&top, b);
  row.builder.setInsertionPoint(loop.getTerminator());
  for (auto [axis, value] : llvm::zip_equal(rows, loop.getInductionVars()))
    row.axes[axis] = value;

  SmallVector<tensor::ExtractSliceOp> slices;
  for (auto [store, shared] :
       llvm::zip_equal(stores, loop.getRegionOutArgs())) {
    Shape offsets, sizes;
    SmallVector<int64_t> along, shape;
    for (auto [axis, size] :
         llvm::zip_equal(store->layout.axes, typeOf(shared).getShape())) {
      Value position = row.axes.lookup(axis);
      offsets.push_back(position ? OpFoldResult(position) : b.getIndexAttr(0));
      sizes.push_back(position ? b.getIndexAttr(1) : steps.extentOf(axis));
      if (!position) {
        along.push_back(axis);
        shape.push_back(size);
      }
    }
    slices.push_back(tensor::ExtractSliceOp::create(
        row.builder, typeOf(shared).clone(shape), shared, offsets, sizes,
        Shape(sizes.size(), b.getIndexAttr(1))));
    store->layout = {slices.back(), along};
  }
  writeRow(row, narrow, wide);
  row.builder.setInsertionPointToEnd(loop.getTerminator().getBody());
  for (auto [store, slice, layout, result] :
       llvm::zip_equal(stores, slices, whole, loop.getResults())) {
    tensor::ParallelInsertSliceOp::create(
        row.builder, store->layout.tensor, slice.getSource(),
        slice.getMixedOffsets(), slice.getMixedSizes(),
        slice.getMixedStrides());
    store->layout = {result, layout.axes};
  }
}

SmallVector<Value> TraceWriter::run() {
  ValueRange outputs = trace.getBody()->getTerminator()->getOperands();
  std::deque<Store> stores;
  SmallVector<Store *> narrow, wide, columns;
  SmallVector<bool> ordered;
  for (auto [output, place, value] :
       llvm::zip_equal(outputs, domain.outputs, plan.results)) {
    auto order = findOrder(output, place);
    ordered.push_back(order.has_value());
    stores.push_back(makeStore(value, elementOf(output),
                               order.value_or(toAxisList(place.over))));
    (place.over == domain.rows()  ? narrow
     : place.over == domain.all() ? wide
                                  : columns)
        .push_back(&stores.back());
  }
  // Columns would repeat a row's reductions for each of its elements.
  llvm::MapVector<unsigned, SmallVector<Store *>> kept;
  for (auto [number, step] : llvm::enumerate(plan.steps)) {
    if (columns.empty() || step.over != domain.inner)
      continue;
    for (OpResult result : step.op->getResults()) {
      stores.push_back(
          makeStore({static_cast<unsigned>(number), result.getResultNumber()},
                    getBodyType(result.getType()), toAxisList(domain.rows())));
      narrow.push_back(&stores.back());
      kept[number].push_back(&stores.back());
    }
  }

  if (wide.empty())
    writeReductions(narrow, domain.inner);
  else
    writeRows(narrow, wide);
  for (auto &[number, results] : kept)
    steps.setStored(number, llvm::map_to_vector(results, [](Store *store) {
                      return store->layout;
                    }));
  writeReductions(columns, domain.rows());

  SmallVector<Value> results;
  for (auto [output, place, store, isOrdered] :
       llvm::zip(outputs, domain.outputs, stores, ordered))
    results.push_back(
        isOrdered ? buildReshape(b, host, extents, store.layout.tensor,
                                 extents.shapeOf(store.layout.tensor), output)
                  : scatter(store.layout, output, place));
  return results;
}

SmallVector<Value> buildLinalg(TraceOp trace, const TracePlan &plan,
                               Extents &extents) {
  return TraceWriter(trace, plan, extents).run();
}

} // namespace mlir::fuse
