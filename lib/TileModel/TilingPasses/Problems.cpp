// Translates between functions and tile-scheduling problems, both ways.

#include "Executable/Files.h"
#include "TileModel/Tiling/Graph.h"
#include "TileModel/TilingPasses/Program.h"
#include "mlir-fuse/Dialect/NamedOps.h"
#include "mlir-fuse/Dialect/OpTable.h"
#include "mlir-fuse/Dialect/Primitives.h"
#include "mlir-fuse/TilingPasses/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/CheckedArithmetic.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_EXPORTTILINGPROBLEMPASS
#define GEN_PASS_DEF_IMPORTTILINGPROBLEMPASS
#include "mlir-fuse/TilingPasses/Passes.h.inc"

constexpr StringLiteral baseCostAttrName = "fuse.base_cost";

namespace {
/// The fields of `fuse.machine`. The two costs are for ops without their own.
struct MachineFields {
  tiling::Machine machine = {0, 0, {128, 128}};
  int64_t matmulTermCost = 8, pointwiseCost = 200;

  int64_t *find(StringRef name) {
    return StringSwitch<int64_t *>(name)
        .Case("capacity", &machine.capacity)
        .Case("bandwidth", &machine.bandwidth)
        .Case("native_height", &machine.native.height)
        .Case("native_width", &machine.native.width)
        .Case("matmul_term_cost", &matmulTermCost)
        .Case("pointwise_cost", &pointwiseCost)
        .Default(nullptr);
  }
};

class ProgramReader {
public:
  explicit ProgramReader(func::FuncOp function) : program{function} {}

  FailureOr<TilingProgram> read();

private:
  LogicalResult readMachine();
  LogicalResult readOp(Operation *op);
  void readReturn(Operation *op);
  LogicalResult renumber();
  int addTensor(Value value);

  TilingProgram program;
  MachineFields fields;
  DenseMap<Value, int> tensors;
};
} // namespace

static bool isMatrix(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() == 2 && tensor.hasStaticShape();
}

static bool isPointwise(Operation *op) {
  const mlir_fuse::OpInfo *info =
      mlir_fuse::findOpInfo(op->getName().stripDialect());
  if (isa<MapOp>(op))
    return op->getNumResults() == 1;
  return isa_and_present<FuseDialect>(op->getDialect()) && info &&
         info->family == mlir_fuse::OpFamily::Elementwise;
}

static std::optional<int64_t> getInteger(Attribute attribute) {
  auto integer = dyn_cast<IntegerAttr>(attribute);
  return integer ? integer.getValue().trySExtValue() : std::nullopt;
}

int ProgramReader::addTensor(Value value) {
  ArrayRef<int64_t> shape = cast<ShapedType>(value.getType()).getShape();
  program.problem.tensors.push_back({shape[0], shape[1]});
  program.values.push_back(value);
  tensors.try_emplace(value, program.values.size() - 1);
  return program.values.size() - 1;
}

LogicalResult ProgramReader::readMachine() {
  auto entries =
      program.function->getAttrOfType<DictionaryAttr>(machineAttrName);
  if (!entries || !entries.contains("capacity") ||
      !entries.contains("bandwidth"))
    return program.function.emitError()
           << "expected " << machineAttrName
           << " to be a dictionary with a capacity and a bandwidth";
  for (NamedAttribute entry : entries) {
    int64_t *field = fields.find(entry.getName());
    std::optional<int64_t> value = getInteger(entry.getValue());
    if (!field || !value)
      return program.function.emitError()
             << machineAttrName << " has no integer field " << entry.getName();
    *field = *value;
  }
  program.problem.machine = fields.machine;
  return success();
}

LogicalResult ProgramReader::readOp(Operation *op) {
  if (isa<arith::ConstantOp>(op)) {
    if (isMatrix(op->getResult(0).getType()))
      addTensor(op->getResult(0));
    return success();
  }
  bool isMatmul = isa<MatmulOp>(op);
  if (!isMatmul && !isPointwise(op))
    return op->emitOpError("cannot be tile-scheduled: expected a matmul, an "
                           "elementwise op with one result, or a constant");

  tiling::Op entry = {isMatmul ? tiling::OpKind::MatMul
                               : tiling::OpKind::Pointwise};
  for (Value operand : op->getOperands()) {
    if (!isa<ShapedType>(operand.getType()))
      continue;
    if (!isMatrix(operand.getType()))
      return op->emitOpError("cannot be tile-scheduled: expected matrices of "
                             "static size, got ")
             << operand.getType();
    entry.inputs.push_back(tensors.at(operand));
  }
  if (!isMatrix(op->getResult(0).getType()))
    return op->emitOpError(
        "cannot be tile-scheduled: expected a matrix of static size as result");
  entry.output = addTensor(op->getResult(0));

  std::optional<int64_t> cost = fields.pointwiseCost;
  if (Attribute own = op->getAttr(baseCostAttrName))
    cost = getInteger(own);
  else if (isMatmul)
    cost = llvm::checkedMul(fields.matmulTermCost,
                            program.problem.getDepth(entry));
  if (!cost)
    return op->emitOpError("expected a base cost that is a 64-bit integer");
  entry.baseCost = *cost;
  program.problem.ops.push_back(entry);
  program.ops.push_back(op);
  return success();
}

void ProgramReader::readReturn(Operation *op) {
  for (Value value : op->getOperands()) {
    if (isa<BlockArgument>(value) || value.getDefiningOp<arith::ConstantOp>()) {
      program.returned.push_back(-1);
      continue;
    }
    int tensor = tensors.at(value);
    if (llvm::any_of(value.getUsers(),
                     [&](Operation *user) { return user != op; })) {
      int source = std::exchange(tensor, addTensor(value));
      program.problem.ops.push_back(
          {tiling::OpKind::Pointwise, {source}, tensor, 0});
      program.ops.push_back(nullptr);
    }
    program.returned.push_back(tensor);
  }
}

static FailureOr<SmallVector<int64_t>>
getNumbers(func::FuncOp function, StringRef name, size_t count) {
  if (!function->hasAttr(name))
    return llvm::to_vector(llvm::seq<int64_t>(count));
  auto numbers = function->getAttrOfType<DenseI64ArrayAttr>(name);
  if (!numbers || size_t(numbers.size()) != count ||
      !isPermutationVector(numbers.asArrayRef()))
    return function.emitError()
           << "expected " << name << " to be a permutation of " << count;
  return llvm::to_vector(numbers.asArrayRef());
}

template <typename T>
static void scatter(std::vector<T> &items, ArrayRef<int64_t> places) {
  for (auto [place, item] : llvm::zip_equal(places, std::vector(items)))
    items[place] = item;
}

LogicalResult ProgramReader::renumber() {
  auto ops =
      getNumbers(program.function, opNumbersAttrName, program.ops.size());
  auto numbers = getNumbers(program.function, tensorNumbersAttrName,
                            program.values.size());
  if (failed(ops) || failed(numbers))
    return failure();
  scatter(program.ops, *ops);
  scatter(program.problem.ops, *ops);
  scatter(program.values, *numbers);
  scatter(program.problem.tensors, *numbers);
  for (tiling::Op &op : program.problem.ops) {
    op.output = (*numbers)[op.output];
    for (int &input : op.inputs)
      input = (*numbers)[input];
  }
  for (int &tensor : program.returned)
    tensor = tensor < 0 ? tensor : (*numbers)[tensor];
  return success();
}

FailureOr<TilingProgram> ProgramReader::read() {
  func::FuncOp function = program.function;
  if (!function.getBody().hasOneBlock())
    return function.emitError("expected a body of one block to tile-schedule");
  if (failed(readMachine()))
    return failure();
  for (Value argument : function.getArguments())
    if (isMatrix(argument.getType()))
      addTensor(argument);
  for (Operation &op : function.front()) {
    if (isa<func::ReturnOp>(op))
      readReturn(&op);
    else if (failed(readOp(&op)))
      return failure();
  }
  if (failed(renumber()) ||
      failed(check(tiling::verify(program.problem), function.getLoc())))
    return failure();
  return std::move(program);
}

FailureOr<TilingProgram> readProgram(ModuleOp module) {
  SmallVector<func::FuncOp> functions;
  for (auto function : module.getOps<func::FuncOp>())
    if (function->hasAttr(machineAttrName))
      functions.push_back(function);
  if (functions.size() != 1)
    return emitError(module.getLoc())
           << "expected one function with a " << machineAttrName
           << " attribute, got " << functions.size();
  return ProgramReader(functions.front()).read();
}

static Operation *buildOp(ImplicitLocOpBuilder &builder, const tiling::Op &op,
                          Type type, ValueRange inputs) {
  if (op.isMatMul())
    return MatmulOp::create(builder, type, inputs);
  if (inputs.size() == 1)
    return ReluOp::create(builder, type, inputs);
  if (inputs.size() == 2)
    return AddOp::create(builder, type, inputs);
  return MapOp::create(builder, inputs, TypeRange(builder.getF32Type()),
                       [](OpBuilder &body, Location loc, ValueRange terms) {
                         Value sum = terms.front();
                         for (Value term : terms.drop_front())
                           sum = arith::AddFOp::create(body, loc, sum, term);
                         return SmallVector<Value>{sum};
                       });
}

static void buildFunction(ImplicitLocOpBuilder &builder, StringRef name,
                          const tiling::Problem &problem) {
  auto getType = [&](int tensor) {
    auto [height, width] = problem.tensors[tensor];
    return RankedTensorType::get({height, width}, builder.getF32Type());
  };
  auto function =
      func::FuncOp::create(builder, name, builder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  builder.setInsertionPointToStart(body);

  tiling::Graph graph(problem);
  SmallVector<Value> values(problem.tensors.size()), results;
  SmallVector<int64_t> opNumbers, tensorNumbers;
  for (int tensor : llvm::seq<int>(values.size())) {
    if (graph.producers[tensor] >= 0)
      continue;
    values[tensor] = body->addArgument(getType(tensor), builder.getLoc());
    tensorNumbers.push_back(tensor);
  }
  std::vector<int> order = *tiling::sortOps(problem);
  for (int number : order) {
    const tiling::Op &entry = problem.ops[number];
    Operation *op = buildOp(
        builder, entry, getType(entry.output),
        llvm::map_to_vector(entry.inputs, [&](int in) { return values[in]; }));
    op->setAttr(baseCostAttrName, builder.getI64IntegerAttr(entry.baseCost));
    values[entry.output] = op->getResult(0);
    opNumbers.push_back(number);
    tensorNumbers.push_back(entry.output);
  }
  for (int tensor : llvm::seq<int>(values.size()))
    if (graph.isOutput(tensor))
      results.push_back(values[tensor]);
  func::ReturnOp::create(builder, results);
  function.setType(builder.getFunctionType(body->getArgumentTypes(),
                                           ValueRange(results).getTypes()));

  MachineFields fields = {problem.machine};
  NamedAttrList machine;
  for (StringRef key :
       {"capacity", "bandwidth", "native_height", "native_width"})
    machine.append(key, builder.getI64IntegerAttr(*fields.find(key)));
  function->setAttr(machineAttrName,
                    machine.getDictionary(builder.getContext()));
  if (!llvm::is_sorted(opNumbers))
    function->setAttr(opNumbersAttrName,
                      builder.getDenseI64ArrayAttr(opNumbers));
  if (!llvm::is_sorted(tensorNumbers))
    function->setAttr(tensorNumbersAttrName,
                      builder.getDenseI64ArrayAttr(tensorNumbers));
}

namespace {
struct ImportTilingProblemPass final
    : impl::ImportTilingProblemPassBase<ImportTilingProblemPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto text = mlir_fuse::readFile(problemFile);
    if (failed(check(text, module.getLoc())))
      return signalPassFailure();
    auto problem = tiling::parseProblem(*text);
    if (failed(check(problem, module.getLoc(), problemFile + ": ")))
      return signalPassFailure();
    auto builder =
        ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
    buildFunction(builder, functionName, *problem);
  }
};

struct ExportTilingProblemPass final
    : impl::ExportTilingProblemPassBase<ExportTilingProblemPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<TilingProgram> program = readProgram(getOperation());
    if (failed(program) ||
        failed(check(mlir_fuse::writeFileAtomically(
                         problemFile, tiling::printProblem(program->problem)),
                     getOperation().getLoc())))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
} // namespace mlir::fuse
