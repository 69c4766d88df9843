// Moves foreign ops into functions of their own, so that all around them keeps
// its kernels.
//
//   %t = fuse.map %x            %t = fuse.map %x
//   %r = tosa.rfft2d %t     =>  %r = call @host_op(%t)

#include "Compiler/ForeignOps.h"

#include "Compiler/Expressions.h"
#include "Compiler/Inline.h"
#include "Compiler/Source.h"
#include "Conversion/HostAttributes.h"
#include "Conversion/Importer.h"
#include "Dialect/Kernel/KernelOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::fuse {

//===- What is foreign ----------------------------------------------------===//

/// Whether a step can take and give values of `type`.
static bool canPass(Type type) {
  return type.isIndex() || isElementType(type) || isPrimitiveTensor(type);
}

static bool isOurs(Operation *op) {
  return isa_and_present<FuseDialect, kernel::KernelDialect>(op->getDialect());
}

static bool isControlFlow(Operation *op) {
  return isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op);
}

/// Kernels repeat the scalar arithmetic that they need, so most of it is never
/// computed on the host.
static bool isNeededOnHost(Operation *scalar) {
  SetVector<Operation *> reached;
  reached.insert(scalar);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (OpOperand &use : reached[next]->getUses()) {
      Operation *user = use.getOwner();
      auto full = dyn_cast<FullOp>(user);
      auto exit = dyn_cast<func::ReturnOp>(user);
      if (user->getParentOfType<PrimitiveOpInterface>() ||
          (full && &use == &full.getValueMutable()) ||
          (exit && exit.getParentOp().isPublic()))
        continue;
      if (!isBodyOp(user) || user->getNumResults() == 0)
        return true;
      reached.insert(user);
    }
  }
  return false;
}

static bool isForeign(Operation *op);

/// Whether `loop` has no work for a kernel, and would wait for the device or
/// leave it in every iteration. One call of the host then does all of it.
static bool isScalarLoop(Operation *loop) {
  bool leavesDevice = false;
  WalkResult walk = loop->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isOurs(op) || isa<CallOpInterface>(op))
      return WalkResult::interrupt();
    leavesDevice |=
        isa<tensor::ExtractOp>(op) || (!isControlFlow(op) && isForeign(op));
    return WalkResult::advance();
  });
  return leavesDevice && !walk.wasInterrupted();
}

/// It does not look for foreign ops inside loops and branches.
static bool isForeign(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      isa<cf::AssertOp, func::ReturnOp, scf::YieldOp, scf::ConditionOp>(op))
    return false;
  if (isBodyOp(op))
    return !Expressions::canTranslate(op) && isNeededOnHost(op);
  if (isOurs(op))
    return isWithinOpaque(op);
  if (!llvm::all_of(op->getOperandTypes(), canPass) ||
      !llvm::all_of(op->getResultTypes(), canPass))
    return true;
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return !dim.getConstantIndex();
  if (isControlFlow(op))
    return isOpaque(op) || (!isa<scf::IfOp>(op) && isScalarLoop(op));
  return !isa<func::CallOp, tensor::ExtractOp, tensor::EmptyOp>(op);
}

Operation *findForeignOp(func::FuncOp function) {
  Operation *found = nullptr;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isForeign(op))
      return isControlFlow(op) ? WalkResult::advance() : WalkResult::skip();
    found = op;
    return WalkResult::interrupt();
  });
  return found;
}

//===- Outlining ----------------------------------------------------------===//

using Cluster = SetVector<Operation *>;

static SetVector<Value> getInputs(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

/// `first` with the foreign ops right after it, and with all up to the last
/// user of a value that cannot be passed, such as a memref. Pure ops on the way
/// that need none of these are moved in front.
static Cluster gatherCluster(Operation *first) {
  Cluster cluster;
  Operation *last = first;
  for (Operation *op = first, *next; op; op = next) {
    next = op->getNextNode();
    bool isPastLast = last->isBeforeInBlock(op);
    if (op->mightHaveTrait<OpTrait::IsTerminator>() && !next)
      break;
    if (!isForeign(op)) {
      if (isPastLast)
        break;
      if (op != last && isMemoryEffectFree(op) &&
          llvm::none_of(getInputs(op), [&](Value input) {
            return cluster.contains(input.getDefiningOp());
          })) {
        op->moveBefore(first);
        continue;
      }
    }
    cluster.insert(op);
    for (Value result : op->getResults()) {
      if (canPass(result.getType()))
        continue;
      for (Operation *user : result.getUsers())
        if (Operation *around = op->getBlock()->findAncestorOpInBlock(*user);
            last->isBeforeInBlock(around))
          last = around;
    }
  }
  return cluster;
}

/// Whether the host's function makes `value` again, where it could be passed
/// it.
static bool isRematerialized(Value value) {
  Operation *op = value.getDefiningOp();
  return op && (op->hasTrait<OpTrait::ConstantLike>() ||
                isa<tensor::EmptyOp>(op) || !canPass(value.getType()));
}

static bool isPackedTensor(Value value) {
  return isa<TensorType>(value.getType()) && isPacked(value.getType());
}

/// Has `use` take its packed tensor as bytes.
static void widenUse(OpOperand &use) {
  PrimitiveBuilder b(use.getOwner()->getLoc(), OpBuilder(use.getOwner()));
  use.set(b.convertElements(use.get(), b.getI8Type()));
}

/// Makes the packed `tensor` one of bytes, which are narrowed for its users.
static void widenDefinition(Value tensor) {
  OpBuilder builder(tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  PrimitiveBuilder b(tensor.getLoc(), builder);
  auto uses = llvm::to_vector(llvm::make_pointer_range(tensor.getUses()));
  RankedTensorType type = typeOf(tensor);
  tensor.setType(type.clone(b.getI8Type()));
  Value narrow = b.convertElements(tensor, type.getElementType());
  for (OpOperand *use : uses)
    use->set(narrow);
}

/// Kernels pack 4-bit integers and upstream's buffers do not, so they pass
/// between the two as bytes.
static void passPackedAsBytes(func::CallOp call, func::FuncOp callee) {
  for (auto [operand, argument] :
       llvm::zip_equal(call->getOpOperands(), callee.getArguments())) {
    if (isPackedTensor(argument)) {
      widenUse(operand);
      widenDefinition(argument);
    }
  }
  for (OpResult result :
       llvm::filter_to_vector(call->getResults(), isPackedTensor)) {
    for (auto exit : callee.getOps<func::ReturnOp>())
      widenUse(exit->getOpOperand(result.getResultNumber()));
    widenDefinition(result);
  }
  callee.setType(call.getCalleeType());
}

namespace {
class Outliner {
public:
  explicit Outliner(ModuleOp module) : module(module), symbols(module) {}

  std::vector<ForeignFunction> run();

private:
  void visit(Block &block);
  func::CallOp outline(const Cluster &cluster);
  void outlineBody(func::FuncOp function);
  func::FuncOp addFunction(Location loc, FunctionType type, const Twine &what);
  DenseSet<Operation *> findFunctionsThatShareState();

  ModuleOp module;
  SymbolTable symbols;
  SmallVector<std::pair<func::FuncOp, std::string>> outlined;
};
} // namespace

func::FuncOp Outliner::addFunction(Location loc, FunctionType type,
                                   const Twine &what) {
  auto function = func::FuncOp::create(loc, "host_op", type);
  function.setPrivate();
  symbols.insert(function);
  std::string description = (what + " on the host, on one thread").str();
  emitRemark(loc) << "no kernel can stand for " << what
                  << ", so it runs on the host";
  outlined.emplace_back(function, withPlace(loc, description));
  return function;
}

func::CallOp Outliner::outline(const Cluster &cluster) {
  Operation *first = cluster.front();
  Location loc = first->getLoc();
  auto body = std::make_unique<Block>();
  OpBuilder inside(module.getContext());
  inside.setInsertionPointToEnd(body.get());
  IRMapping mapping;
  SmallVector<Value> operands, results;
  std::function<void(Operation *)> copy = [&](Operation *op) {
    for (Value input : getInputs(op)) {
      if (mapping.contains(input))
        continue;
      if (isRematerialized(input)) {
        copy(input.getDefiningOp());
        continue;
      }
      mapping.map(input, body->addArgument(input.getType(), input.getLoc()));
      operands.push_back(input);
    }
    inside.clone(*op, mapping);
  };
  auto isOutside = [&](Operation *user) {
    return !cluster.contains(first->getBlock()->findAncestorOpInBlock(*user));
  };
  for (Operation *op : cluster) {
    copy(op);
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), isOutside))
        results.push_back(result);
  }
  func::ReturnOp::create(inside, loc,
                         llvm::map_to_vector(results, [&](Value result) {
                           return mapping.lookup(result);
                         }));

  std::string what = ("'" + first->getName().getStringRef() + "'").str();
  if (cluster.size() > 1)
    what += " and " + std::to_string(cluster.size() - 1) + " more";
  func::FuncOp function =
      addFunction(loc,
                  inside.getFunctionType(ValueRange(operands).getTypes(),
                                         ValueRange(results).getTypes()),
                  what);
  function.getBody().push_back(body.release());
  OpBuilder outside(first);
  auto call = func::CallOp::create(outside, loc, function, operands);
  for (auto [result, returned] : llvm::zip_equal(results, call.getResults()))
    result.replaceAllUsesWith(returned);
  for (Operation *op : llvm::reverse(cluster))
    op->erase();
  passPackedAsBytes(call, function);
  return call;
}

void Outliner::visit(Block &block) {
  for (Operation *op = &block.front(); op != &block.back();
       op = op->getNextNode()) {
    if (isForeign(op))
      op = outline(gatherCluster(op));
    else if (isControlFlow(op))
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          visit(inner);
  }
}

/// Leaves `function` with its signature, and one call.
void Outliner::outlineBody(func::FuncOp function) {
  Location loc = function.getLoc();
  func::FuncOp whole = addFunction(loc, function.getFunctionType(),
                                   "all of @" + function.getName());
  whole.getBody().takeBody(function.getBody());
  if (Attribute opaque = function->removeAttr(opaqueAttrName))
    whole->setAttr(opaqueAttrName, opaque);
  OpBuilder builder = OpBuilder::atBlockEnd(function.addEntryBlock());
  auto call =
      func::CallOp::create(builder, loc, whole, function.getArguments());
  func::ReturnOp::create(builder, loc, call.getResults());
  passPackedAsBytes(call, whole);
}

/// Each function for the host has its own copy of the globals that it names, so
/// all ops on one that may change must be in the same.
DenseSet<Operation *> Outliner::findFunctionsThatShareState() {
  DenseSet<Operation *> functions;
  for (auto symbol : module.getOps<SymbolOpInterface>()) {
    auto global = dyn_cast<memref::GlobalOp>(*symbol);
    if (isa<func::FuncOp>(*symbol) || (global && global.getConstant()))
      continue;
    auto uses = SymbolTable::getSymbolUses(symbol, module);
    if (uses && llvm::range_size(*uses) > 1)
      for (const SymbolTable::SymbolUse &use : *uses)
        functions.insert(use.getUser()->getParentOfType<func::FuncOp>());
  }
  return functions;
}

std::vector<ForeignFunction> Outliner::run() {
  DenseSet<Operation *> stateful = findFunctionsThatShareState();
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
    // The call of a function that cannot be passed its values is foreign.
    if (function.isExternal() ||
        !llvm::all_of(function.getArgumentTypes(), canPass) ||
        !llvm::all_of(function.getResultTypes(), canPass))
      continue;
    if (isOpaque(function) || stateful.contains(function) ||
        !function.getBody().hasOneBlock())
      outlineBody(function);
    else
      visit(function.front());
  }
  std::vector<ForeignFunction> functions;
  for (auto &[function, description] : outlined) {
    functions.push_back(
        {extractEntry(function), function.getName().str(), description});
    function.eraseBody();
  }
  return functions;
}

std::vector<ForeignFunction> outlineForeignOps(ModuleOp module) {
  return Outliner(module).run();
}

} // namespace mlir::fuse
