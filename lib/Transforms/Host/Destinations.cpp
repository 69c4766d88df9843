// Where the results of traces are stored, as a function's signature asks.

#include "Transforms/Host/Destinations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::fuse {

/// A trace of the one op that `make` builds.
static Value makeTrace(OpBuilder builder, Location loc, Type type,
                       function_ref<Value(OpBuilder &)> make) {
  auto trace = TraceOp::create(builder, loc, type);
  builder.createBlock(&trace.getRegion());
  YieldOp::create(builder, loc, make(builder));
  return trace.getResult(0);
}

/// Replaces the returned value by a copy of it, made just before the return.
static Value returnCopy(OpOperand &returned) {
  Value tensor = returned.get();
  returned.set(makeTrace(
      OpBuilder(returned.getOwner()), tensor.getLoc(), tensor.getType(),
      [&](OpBuilder &builder) {
        return MapOp::create(builder, tensor.getLoc(), tensor,
                             getElementTypeOrSelf(tensor),
                             [](OpBuilder &, Location, ValueRange element) {
                               return SmallVector<Value>(element);
                             })
            .getResult(0);
      }));
  return returned.get();
}

/// The host cannot read device memory, so a scalar is returned as a tensor.
static void returnAsTensor(OpOperand &returned) {
  Value scalar = returned.get();
  Location loc = scalar.getLoc();
  OpBuilder builder(returned.getOwner());
  if (scalar.getType().isIndex())
    scalar =
        arith::IndexCastOp::create(builder, loc, builder.getI64Type(), scalar);
  if (!isElementType(scalar.getType()))
    return;
  auto type = RankedTensorType::get({}, scalar.getType());
  auto extract = scalar.getDefiningOp<tensor::ExtractOp>();
  if (extract && extract.getTensor().getType() == type)
    returned.set(extract.getTensor());
  else if (!extract && getBodyType(type) == scalar.getType())
    returned.set(makeTrace(builder, loc, type, [&](OpBuilder &inside) {
      return FullOp::create(inside, loc, type, scalar, ValueRange());
    }));
  if (extract && extract.use_empty())
    extract.erase();
}

static void assertSameSizes(Value result, Value argument, Operation *before) {
  OpBuilder builder(before);
  Extents extents;
  for (auto [a, b] :
       llvm::zip(extents.shapeOf(result), extents.shapeOf(argument))) {
    if (a == b)
      continue;
    Location loc = result.getLoc();
    Value lhs = extents.build(builder, loc, a);
    cf::AssertOp::create(
        builder, loc,
        arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, lhs,
                              extents.build(builder, loc, b)),
        "a result has another shape than the argument that it is stored into");
  }
}

void Homes::prepare(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return;
  auto exit = dyn_cast<func::ReturnOp>(function.front().getTerminator());
  if (!exit)
    return;
  auto homeOf = [&](OpOperand &returned) -> Value {
    auto into = function.getResultAttrOfType<IntegerAttr>(
        returned.getOperandNumber(), signature::into);
    return into ? function.getArgument(into.getInt()) : Value();
  };
  DenseSet<Value> overwritten;
  for (OpOperand &returned : exit->getOpOperands())
    if (Value home = homeOf(returned); home && home != returned.get())
      overwritten.insert(home);

  for (OpOperand &returned : exit->getOpOperands()) {
    if (!isa<TensorType>(returned.get().getType()))
      returnAsTensor(returned);
    Value result = returned.get(), home = homeOf(returned);
    auto order = function.getResultAttrOfType<DenseI64ArrayAttr>(
        returned.getOperandNumber(), signature::order);
    if (home == result || (!home && !order && !overwritten.contains(result)))
      continue;
    if (!result.getDefiningOp<TraceOp>() ||
        llvm::count(exit.getOperands(), result) > 1)
      result = returnCopy(returned);
    if (home) {
      assertSameSizes(result, home, result.getDefiningOp());
      wishes[result] = {home, &returned};
      taken.insert(home);
    } else if (order) {
      orders[result] = order.asArrayRef();
    }
  }
  function.setType(FunctionType::get(function.getContext(),
                                     function.getArgumentTypes(),
                                     exit.getOperandTypes()));
}

bool Homes::finish() {
  copying = true;
  for (auto [home, returned] : unmet)
    wishes[returnCopy(*returned)] = {home, returned};
  return !std::exchange(unmet, {}).empty();
}

Index Homes::layoutOf(Value tensor, Draft &draft) {
  Indices shape = draft.host.shapeOf(tensor);
  Value home = tenants.lookup_or(tensor, tensor);
  if (!getSignatureAttr(home, signature::strided)) {
    draft.reach.push_back(draft.getSpace().product(shape));
    return draft.denseLayout(shape, orders.lookup(tensor));
  }
  LayoutOp &layout = layouts[home];
  if (!layout) {
    Type index = IndexType::get(home.getContext());
    OpBuilder entry = OpBuilder::atBlockBegin(home.getParentBlock());
    layout = LayoutOp::create(entry, home.getLoc(), index, index,
                              SmallVector<Type>(shape.size(), index), home);
  }
  draft.reach.push_back(draft.host.valueOf(layout.getSpan()));
  Index offset = draft.host.valueOf(layout.getLead());
  for (auto [axis, stride] : llvm::enumerate(layout.getStrides()))
    offset = offset + draft.coordinate(axis) * draft.host.valueOf(stride);
  return offset;
}

Draft::Buffer Homes::input(Value tensor, Draft &draft) {
  return {tensor, layoutOf(tensor, draft)};
}

/// Whether nothing needs an element of `argument` after `result` replaces it.
bool Homes::canOverwrite(Value argument, OpResult result,
                         const TracePlan &plan) {
  Operation *trace = result.getOwner();
  Block *block = trace->getBlock();
  bool isRead = false;
  for (Operation *user : argument.getUsers()) {
    Operation *ancestor = block->findAncestorOpInBlock(*user);
    isRead |= ancestor == trace;
    if (!isa<tensor::DimOp, LayoutOp>(user) &&
        (!ancestor || trace->isBeforeInBlock(ancestor)))
      return false;
  }
  // A thread may read a row twice, and an idle one reads another's elements.
  // That is harmless only if neither folds nor checks see what was read.
  const Placement &place = plan.domain.outputs[result.getResultNumber()];
  // Along an axis that the result lacks, many threads read each element.
  if (isRead && place.over != plan.domain.all())
    return false;
  return !isRead || llvm::all_of(plan.steps, [&](const Step &step) {
    if (step.kind == Step::Kind::Read)
      return step.tensor != argument ||
             step.indices == ArrayRef(place.position);
    auto map = dyn_cast_if_present<MapOp>(step.op);
    return !step.over && step.kind != Step::Kind::Subscript &&
           (!map || map.getOps<cf::AssertOp>().empty());
  });
}

SmallVector<Draft::Buffer> Homes::outputs(TraceOp trace, const TracePlan &plan,
                                          Draft &draft, OpBuilder &host) {
  auto findHome = [&](OpResult result) -> Value {
    if (auto wish = wishes.find(result); wish != wishes.end()) {
      if (copying || canOverwrite(wish->second.first, result, plan))
        return wish->second.first;
      unmet.push_back(wish->second);
      return {};
    }
    for (const Step &step : plan.steps) {
      Value input = step.tensor;
      if (step.kind == Step::Kind::Read && !taken.contains(input) &&
          getSignatureAttr(input, signature::donated) &&
          !getSignatureAttr(input, signature::strided) &&
          llvm::is_sorted(orders.lookup(result)) &&
          input.getType() == result.getType() &&
          input.getParentBlock() == trace->getBlock() &&
          draft.host.shapeOf(input) == draft.host.shapeOf(result) &&
          canOverwrite(input, result, plan))
        return *taken.insert(input).first;
    }
    return {};
  };

  SmallVector<Draft::Buffer> buffers;
  for (OpResult result : trace.getResults()) {
    Value tensor = findHome(result);
    if (tensor)
      tenants[result] = tensor;
    else
      tensor = tensor::EmptyOp::create(
          host, trace.getLoc(), result.getType(),
          draft.host.buildSizes(host, trace.getLoc(), result));
    buffers.push_back({tensor, layoutOf(result, draft), true});
  }
  return buffers;
}

void Homes::rename(Value original, Value result) {
  auto move = [&](auto &map) {
    if (auto found = map.find(original); found != map.end()) {
      auto value = found->second;
      map.erase(found);
      map[result] = value;
    }
  };
  move(orders);
  move(tenants);
  wishes.erase(original);
}

} // namespace mlir::fuse
