// --fuse-from-stablehlo: StableHLO and CHLO as primitives. Ops are matched by
// name, so their dialects may be registered or not.

#include "Conversion/FromStablehlo/Importers.h"
#include "Conversion/HostAttributes.h"
#include "mlir-fuse/Conversion/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Verifier.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_FROMSTABLEHLOPASS
#include "mlir-fuse/Conversion/Passes.h.inc"

using namespace hlo;

namespace {

/// How many operands, results or regions an op has.
struct Count {
  // NOLINTNEXTLINE(google-explicit-constructor): for the table.
  constexpr Count(unsigned least, bool orMore = false)
      : least(least), orMore(orMore) {}

  unsigned least;
  bool orMore;
};

struct Row {
  StringLiteral name;
  OpImporter *importer;
  Count operands, results = 1, regions = 0;
};

} // namespace

constexpr Count kAny(0, true), kSome(1, true);

/// A custom call goes by the name of its target.
constexpr Row kRows[] = {
    {"stablehlo.bitcast_convert", importBitcast, 1},
    {"stablehlo.broadcast_in_dim", importBroadcast, 1},
    {"stablehlo.case", importCase, 1, kAny, kSome},
    {"stablehlo.concatenate", importConcatenate, kSome},
    {"stablehlo.constant", importConstant, 0},
    {"stablehlo.convolution", importConvolution, 2},
    {"stablehlo.dot_general", importDot, 2},
    {"stablehlo.dynamic_broadcast_in_dim", importBroadcast, 2},
    {"stablehlo.dynamic_conv", importConvolution, 3},
    {"stablehlo.dynamic_gather", importGather, 3},
    {"stablehlo.dynamic_iota", importIota, 1},
    {"stablehlo.dynamic_pad", importPad, 5},
    {"stablehlo.dynamic_reduce_window", importReduceWindow, kSome, kSome},
    {"stablehlo.dynamic_reshape", importReshape, 2},
    {"stablehlo.dynamic_slice", importDynamicSlice, kSome},
    {"stablehlo.dynamic_top_k", importTopK, 2, 2},
    {"stablehlo.dynamic_update_slice", importDynamicUpdateSlice, {2, true}},
    {"stablehlo.gather", importGather, 2},
    {"stablehlo.get_dimension_size", importDimensionSize, 1},
    {"stablehlo.if", importCase, 1, kAny, 2},
    {"stablehlo.iota", importIota, 0},
    {"stablehlo.optimization_barrier", importIdentity, kAny, kAny},
    {"stablehlo.pad", importPad, 2},
    {"stablehlo.real_dynamic_slice", importSlice, 4},
    {"stablehlo.reduce", importReduce, kSome, kSome, 1},
    {"stablehlo.reduce_window", importReduceWindow, kSome, kSome, 1},
    {"stablehlo.reshape", importReshape, 1},
    {"stablehlo.reverse", importReverse, 1},
    {"stablehlo.scatter", importScatter, kSome, kSome, 1},
    {"stablehlo.select_and_scatter", importSelectAndScatter, 3, 1, 2},
    {"stablehlo.slice", importSlice, 1},
    {"stablehlo.sort", importSort, kSome, kSome, 1},
    {"stablehlo.transpose", importTranspose, 1},
    {"stablehlo.while", importWhile, kAny, kAny, 2},
    {"chlo.constant", importConstant, 0},
    {"chlo.scan", importScan, 2, 2, 1},
    {"chlo.top_k", importTopK, 1, 2},
    {"ApproxTopK", importApproxTopK, 4, 2},
    {"shape_assertion", importShapeAssertion, kSome, 0},
    // On one device, it makes no difference how a value is sharded.
    {"Sharding", importIdentity, 1},
    {"sdy.mesh", importIdentity, 0, 0},
    {"sdy.sharding_constraint", importIdentity, 1},
};

static bool checkCount(HloOp &op, Count expected, unsigned actual,
                       StringRef what) {
  return op.require(
      actual == expected.least || (expected.orMore && actual > expected.least),
      Twine(expected.orMore ? "at least " : "") + Twine(expected.least) + " " +
          what + ", got " + Twine(actual));
}

template <typename T>
static std::string print(T value) {
  std::string text;
  llvm::raw_string_ostream(text) << value;
  return text;
}

static Replacement importOp(PrimitiveBuilder &b, HloOp &op) {
  const Row *row = std::ranges::find(kRows, op.getName(), &Row::name);
  bool isListed = row != std::end(kRows);
  if (!isListed && !isElementwise(op))
    return op.refuse("it is not supported");
  for (TypeRange types :
       {TypeRange(op->getOperands()), TypeRange(op->getResults())})
    for (Type type : types)
      if (!isPrimitiveTensor(type))
        return op.refuse("the type " + print(type) + " is not supported");
  if (isListed &&
      !(checkCount(op, row->operands, op->getNumOperands(), "operands") &&
        checkCount(op, row->results, op->getNumResults(), "results") &&
        checkCount(op, row->regions, op->getNumRegions(), "regions")))
    return std::nullopt;

  Replacement values = (isListed ? row->importer : importElementwise)(b, op);
  if (!values || !op.ok() ||
      !checkCount(op, values->size(), op->getNumResults(), "results"))
    return std::nullopt;
  for (auto [value, result] : llvm::zip_equal(*values, op->getResults())) {
    if (elementOf(value) != elementOf(result) ||
        failed(verifyCompatibleShape(value.getType(), result.getType())))
      return op.refuse("expected a result of " + print(value.getType()) +
                       ", got " + print(result.getType()));
    value = b.conform(value, typeOf(result));
  }
  return values;
}

namespace {
class StablehloImporter {
public:
  StablehloImporter(Operation *root, bool keepsForeign)
      : b(root->getLoc(), OpBuilder(root->getContext())),
        keepsForeign(keepsForeign) {}

  /// Imports `op`, or else what is in its regions.
  LogicalResult visit(Operation *op);

private:
  LogicalResult visit(Block &block);

  /// The builder remembers values, so none is freed while it is in use.
  Block replaced;
  PrimitiveBuilder b;
  bool keepsForeign;
};
} // namespace

LogicalResult StablehloImporter::visit(Block &block) {
  // Unrolling puts more ops to import in front of the one that it replaces.
  Operation *done = nullptr;
  auto getNext = [&] {
    return done            ? done->getNextNode()
           : block.empty() ? nullptr
                           : &block.front();
  };
  while (Operation *op = getNext()) {
    if (failed(visit(op)))
      return failure();
    if (op->getBlock() == &block)
      done = op;
  }
  return success();
}

LogicalResult StablehloImporter::visit(Operation *op) {
  if (isOpaque(op))
    return success();
  if (!isHloOp(op)) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (failed(visit(block)))
          return failure();
    return success();
  }
  b.setInsertionPoint(op);
  b.setLoc(op->getLoc());
  HloOp source(op);
  if (Replacement values = importOp(b, source)) {
    op->replaceAllUsesWith(*values);
    op->dropAllReferences();
    op->moveBefore(&replaced, replaced.end());
    return success();
  }
  if (keepsForeign)
    return success();
  InFlightDiagnostic error = emitError(op->getLoc())
                             << "cannot import '" << op->getName() << "'";
  if (!isNamed(op, source.getName()))
    error << " of '" << source.getName() << "'";
  return error << ": " << source.getProblem();
}

/// Upstream's `SymbolTable` cannot tell this where there are unregistered ops.
static DenseSet<StringAttr> findNamedSymbols(Operation *module) {
  DenseSet<StringAttr> names;
  AttrTypeWalker walker;
  walker.addWalk(
      [&](SymbolRefAttr symbol) { names.insert(symbol.getRootReference()); });
  module->walk([&](Operation *op) {
    walker.walk(op->getAttrDictionary());
    if (isHloOp(op) && op->getPropertiesAsAttribute())
      walker.walk(op->getPropertiesAsAttribute());
  });
  return names;
}

static void eraseUnusedFunctions(ModuleOp module) {
  DenseSet<StringAttr> used = findNamedSymbols(module);
  for (auto function :
       llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
    if (function.isPrivate() && !used.contains(function.getNameAttr()))
      function.erase();
}

/// These go first: a private function may be the comparator or the reducer of a
/// custom call, which reads it as StableHLO and then needs it no more.
static LogicalResult importPublicFunctions(ModuleOp module, bool keepsForeign) {
  inlineCalls(module);
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isPrivate() &&
        failed(StablehloImporter(module, keepsForeign).visit(function)))
      return failure();
  eraseUnusedFunctions(module);
  return success();
}

namespace {
struct FromStablehloPass final
    : impl::FromStablehloPassBase<FromStablehloPass> {
  using Base::Base;

  void runOnOperation() override {
    Operation *root = getOperation();
    auto findHloOp = [](Operation *op) {
      return isHloOp(op) ? WalkResult::interrupt() : WalkResult::advance();
    };
    if (!root->walk(findHloOp).wasInterrupted())
      return markAllAnalysesPreserved();
    auto module = dyn_cast<ModuleOp>(root);
    if ((module && failed(importPublicFunctions(module, keepForeign))) ||
        failed(StablehloImporter(root, keepForeign).visit(root)))
      return signalPassFailure();
    // What is wrong with the input and was not caught shows in the primitives.
    eraseDeadOps(root);
    if (failed(verify(root)))
      return signalPassFailure();
    importAll(root, [](PrimitiveBuilder &, Operation *) -> Replacement {
      return std::nullopt;
    });
  }
};
} // namespace

} // namespace mlir::fuse
