// Moves the traces of a mixed program into functions of their own.

#include "Conversion/ToLaunches/Segments.h"

#include "Transforms/Fusion/Grouping.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse {

using Segment = SetVector<Operation *>;

static Type getBufferType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? MemRefType::get(tensor.getShape(), tensor.getElementType())
                : type;
}

/// The call goes in front of `end`, the first op that needs a result.
static func::FuncOp outline(const Segment &traces, Operation *end,
                            StringRef name, SymbolTable &symbols) {
  IRRewriter rewriter(end);
  Location loc = rewriter.getFusedLoc(
      llvm::map_to_vector(traces, std::mem_fn(&Operation::getLoc)));
  auto callee =
      func::FuncOp::create(loc, name, rewriter.getFunctionType({}, {}));
  symbols.insert(callee);
  Block *body = callee.addEntryBlock();
  SetVector<Value> captures;
  for (Operation *trace : traces) {
    getUsedValuesDefinedAbove(trace->getRegions(), captures);
    trace->moveBefore(body, body->end());
  }
  auto isOutside = [&](OpOperand &use) {
    return !callee->isAncestor(use.getOwner());
  };
  SmallVector<Value> results;
  for (Operation *trace : traces)
    for (Value result : trace->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        results.push_back(result);
  rewriter.setInsertionPointToEnd(body);
  func::ReturnOp::create(rewriter, loc, results);

  // Fusion must still see what is constant, and whose extent a size is.
  IRMapping inner;
  SmallVector<Value> operands;
  rewriter.setInsertionPointToStart(body);
  auto isConstant = [](Value value) {
    return matchPattern(value, m_Constant());
  };
  auto isExtent = [&](Value value) {
    auto dim = value.getDefiningOp<tensor::DimOp>();
    return dim && captures.contains(dim.getSource()) && dim.getConstantIndex();
  };
  for (Value value : llvm::make_filter_range(captures, std::not_fn(isExtent))) {
    if (isConstant(value)) {
      rewriter.clone(*value.getDefiningOp(), inner);
    } else {
      inner.map(value, body->addArgument(value.getType(), value.getLoc()));
      operands.push_back(value);
    }
  }
  for (Value value : llvm::make_filter_range(captures, isExtent)) {
    auto dim = value.getDefiningOp<tensor::DimOp>();
    inner.map(value, tensor::DimOp::create(rewriter, dim.getLoc(),
                                           inner.lookup(dim.getSource()),
                                           *dim.getConstantIndex()));
  }
  for (Value value : captures)
    replaceAllUsesInRegionWith(value, inner.lookup(value), callee.getBody());
  callee.setType(rewriter.getFunctionType(ValueRange(operands).getTypes(),
                                          ValueRange(results).getTypes()));

  rewriter.setInsertionPoint(end);
  for (Value &operand : operands)
    if (isa<TensorType>(operand.getType()))
      operand = bufferization::ToBufferOp::create(
          rewriter, loc, getBufferType(operand.getType()), operand,
          /*read_only=*/true);
  auto call = func::CallOp::create(
      rewriter, loc, callee.getName(),
      llvm::map_to_vector(callee.getResultTypes(), getBufferType), operands);
  for (auto [result, buffer] : llvm::zip_equal(results, call.getResults()))
    result.replaceUsesWithIf(
        bufferization::ToTensorOp::create(rewriter, loc, result.getType(),
                                          buffer, /*restrict=*/true,
                                          /*writable=*/true),
        isOutside);

  // The checks that made these traces legal stay behind in the caller, so the
  // callee is fused again and gets its own.
  Extents extents;
  for (Operation *trace : traces)
    dissolve(cast<TraceOp>(trace), extents);
  return callee;
}

SmallVector<func::FuncOp> outlineSegments(FunctionOpInterface function,
                                          SymbolTable &symbols) {
  SetVector<Block *> blocks;
  function.walk([&](TraceOp trace) { blocks.insert(trace->getBlock()); });
  std::string name = (function.getName() + "_segment").str();
  SmallVector<func::FuncOp> callees;
  for (Block *block : blocks) {
    Segment traces;
    auto needsTraces = [&](Operation *user) {
      return llvm::any_of(user->getOperands(),
                          [&](Value operand) {
                            return traces.contains(operand.getDefiningOp());
                          })
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    };
    for (Operation &op : *block) {
      if (isa<TraceOp>(op))
        traces.insert(&op);
      else if (!traces.empty() &&
               (&op == &block->back() || op.walk(needsTraces).wasInterrupted()))
        callees.push_back(
            outline(std::exchange(traces, {}), &op, name, symbols));
    }
  }
  return callees;
}

} // namespace mlir::fuse
