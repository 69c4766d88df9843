// Stores the results of kernels where a function's signature asks: into
// arguments, in another order of axes, or over inputs that are donated.

#include "Dialect/Fuse/Attributes.h"
#include "Transforms/Host/Destinations.h"
#include "Transforms/Kernel/FormKernels.h"
#include "Transforms/KernelPasses.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::fuse::kernel {

#define GEN_PASS_DEF_ASSIGNDESTINATIONSPASS
#include "Transforms/KernelPasses.h.inc"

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

/// The new tensor that a kernel fills to give `result`; null if there is none,
/// or if it is too late to choose another.
static tensor::EmptyOp findFreshOutput(Value result) {
  auto kernel = result.getDefiningOp<KernelOp>();
  if (!kernel || kernel.getCollapsed())
    return {};
  Value output = kernel.getTiedOpOperand(cast<OpResult>(result))->get();
  return output.hasOneUse() ? output.getDefiningOp<tensor::EmptyOp>()
                            : tensor::EmptyOp();
}

/// Whether nothing needs an element of `argument` after `result` replaces it.
static bool canOverwrite(Value argument, OpResult result,
                         const IndexedKernel &kernel) {
  if (!isDeadAfter(argument, kernel.getOp()))
    return false;
  if (!llvm::is_contained(kernel->getInputs(), argument))
    return true;
  // A thread may load a row twice, and an idle one loads another's elements.
  // That is harmless only if neither reductions nor checks see what it loaded.
  if (llvm::any_of(kernel.getBody(),
                   llvm::IsaPred<ReduceOp, ScanOp, SortOp, RequireOp>))
    return false;
  Value output = kernel.getBody().getArgument(kernel->getInputs().size() +
                                              result.getResultNumber());
  auto store =
      output.hasOneUse() ? dyn_cast<StoreOp>(*output.user_begin()) : StoreOp();
  // Along an axis that the result lacks, many threads load each element.
  return store && store.getOver().size() == kernel.getExtents().size() &&
         llvm::all_of(kernel.getBody().getOps<LoadOp>(), [&](LoadOp load) {
           return kernel.outerOf(load.getBuffer()) != argument ||
                  kernel.indicesOf(load) == kernel.indicesOf(store);
         });
}

namespace {

class Destinations {
public:
  explicit Destinations(func::FuncOp function) : function(function) {}
  LogicalResult run();

private:
  /// Where the signature wants a result, and the operand that returns it.
  struct Request {
    Value argument;
    OpOperand *returned;
  };

  void collectRequests(func::ReturnOp exit);
  Value findDonated(OpResult result, const IndexedKernel &kernel);
  void assign(IndexedKernel &kernel);

  func::FuncOp function;
  /// The order of the axes of results that are not row-major.
  DenseMap<Value, ArrayRef<int64_t>> orders;
  DenseMap<Value, Request> requests;
  /// Those whose argument was still needed. Copies at the end will meet them.
  SmallVector<Request> unmet;
  /// Whether only those copies are left. They may overwrite any argument.
  bool isCopying = false;
  /// The argument that holds each result that was stored into one.
  DenseMap<Value, Value> destinations;
  DenseSet<Value> taken;
};

/// A result that no kernel of its own can put in place is copied first.
void Destinations::collectRequests(func::ReturnOp exit) {
  auto destinationOf = [&](OpOperand &returned) -> Value {
    auto into = function.getResultAttrOfType<IntegerAttr>(
        returned.getOperandNumber(), signature::into);
    return into ? function.getArgument(into.getInt()) : Value();
  };
  DenseSet<Value> overwritten;
  for (OpOperand &returned : exit->getOpOperands())
    if (Value into = destinationOf(returned); into && into != returned.get())
      overwritten.insert(into);

  for (OpOperand &returned : exit->getOpOperands()) {
    Value result = returned.get(), into = destinationOf(returned);
    auto order = function.getResultAttrOfType<DenseI64ArrayAttr>(
        returned.getOperandNumber(), signature::order);
    if (into == findStorage(result) ||
        (!into && !order && !overwritten.contains(result)))
      continue;
    bool isReturnedOnce = llvm::count(exit.getOperands(), result) == 1;
    // A put leaves its result where the base was, which is row-major.
    if (!into && order && llvm::is_sorted(order.asArrayRef()) &&
        isReturnedOnce && result.getDefiningOp<KernelOp>() &&
        !findFreshOutput(result) && isOwned(result))
      continue;
    if (!findFreshOutput(result) || !isOnlyReadByKernels(result) ||
        !isReturnedOnce)
      result = useCopy(returned);
    if (into) {
      assertSameSizes(result, into, result.getDefiningOp());
      requests[result] = {into, &returned};
      taken.insert(into);
    } else if (order) {
      orders[result] = order.asArrayRef();
    }
  }
}

Value Destinations::findDonated(OpResult result, const IndexedKernel &kernel) {
  for (Value input : kernel->getInputs())
    if (!taken.contains(input) && getSignatureAttr(input, signature::donated) &&
        !getSignatureAttr(input, signature::strided) &&
        llvm::is_sorted(orders.lookup(result)) &&
        input.getType() == result.getType() &&
        input.getParentBlock() == kernel.getOp()->getBlock() &&
        kernel.host.shapeOf(input) == kernel.host.shapeOf(result) &&
        canOverwrite(input, result, kernel))
      return *taken.insert(input).first;
  return {};
}

void Destinations::assign(IndexedKernel &kernel) {
  for (OpResult result : kernel->getResults()) {
    tensor::EmptyOp fresh = findFreshOutput(result);
    // An update in place has its destination already.
    if (Value storage = findStorage(result); isa<BlockArgument>(storage))
      destinations[result] = storage;
    Value into;
    if (auto request = requests.find(result); request == requests.end())
      into = fresh ? findDonated(result, kernel) : Value();
    else if (isCopying ||
             canOverwrite(request->second.argument, result, kernel))
      into = request->second.argument;
    else
      unmet.push_back(request->second);
    if (!into)
      continue;
    destinations[result] = into;
    fresh.replaceAllUsesWith(into);
    kernel.host.forget(fresh);
    fresh.erase();
  }
  // All who write or read a result must agree on where its elements lie.
  SmallVector<Value> buffers(kernel->getInputs());
  llvm::append_range(buffers, kernel->getResults());
  for (auto [number, tensor] : llvm::enumerate(buffers))
    if (orders.contains(tensor) || destinations.contains(tensor))
      kernel.setOffset(number,
                       getOffsetIn(destinations.lookup_or(tensor, tensor),
                                   kernel, orders.lookup(tensor)));
}

LogicalResult Destinations::run() {
  auto exit = dyn_cast<func::ReturnOp>(function.front().getTerminator());
  if (!exit)
    return success();
  for (KernelOp kernel : function.getOps<KernelOp>())
    taken.insert_range(kernel.getOutputs());
  collectRequests(exit);
  auto assignAll = [&](function_ref<bool(Operation *)> wanted) {
    return forEachWithExtents(function, wanted,
                              [&](Operation *op, Extents &host) {
                                IndexedKernel kernel(cast<KernelOp>(op), host);
                                assign(kernel);
                                return success();
                              });
  };
  if (failed(assignAll(llvm::IsaPred<KernelOp>)))
    return failure();
  isCopying = true;
  DenseSet<Operation *> copies;
  for (Request request : unmet) {
    Value copy = useCopy(*request.returned);
    requests[copy] = request;
    copies.insert(copy.getDefiningOp());
  }
  return assignAll([&](Operation *op) { return copies.contains(op); });
}

} // namespace

namespace {
struct AssignDestinationsPass final
    : impl::AssignDestinationsPassBase<AssignDestinationsPass> {
  using Base::Base;
  void runOnOperation() override {
    getOperation().walk<WalkOrder::PreOrder>([&](func::FuncOp function) {
      if (function->removeAttr(needsDestinationsAttrName) &&
          !function.isExternal() && failed(Destinations(function).run()))
        signalPassFailure();
      return WalkResult::skip();
    });
  }
};
} // namespace

} // namespace mlir::fuse::kernel
