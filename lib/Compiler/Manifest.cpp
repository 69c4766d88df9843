// Translates host code in launch form into the manifest of an executable, by
// running it once on symbols. The input may be a file that someone has edited,
// so whatever does not fit is an error.

#include "Compiler/Manifest.h"

#include "CodeGen/Binaries.h"
#include "Compiler/Expressions.h"
#include "Dialect/Fuse/Attributes.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using mlir_fuse::BufferRef;
using mlir_fuse::ExprId;
using mlir_fuse::ExprOp;
using mlir_fuse::LaunchArgument;
using mlir_fuse::ResultRef;
using mlir_fuse::Step;

namespace mlir::fuse {

static uint32_t getByteWidth(Type type) {
  return llvm::divideCeil(getBitWidth(type), 8);
}

/// The bytes of a constant global, row-major.
static FailureOr<std::string> getContents(memref::GlobalOp global) {
  size_t width = getByteWidth(global.getType().getElementType());
  size_t size = global.getType().getNumElements() * width;
  Attribute value = global.getInitialValueAttr();
  if (auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value)) {
    ArrayRef<char> data = resource.getData();
    if (data.size() != size)
      return global.emitError()
             << "expected " << size << " bytes in resource '"
             << resource.getRawHandle().getKey() << "', got " << data.size();
    return std::string(data.data(), size);
  }
  auto dense = dyn_cast_or_null<DenseElementsAttr>(value);
  if (!dense)
    return global.emitError("expected dense contents in a constant");
  if (dense.getElementType().isInteger(1))
    return std::string(dense.value_begin<bool>(), dense.value_end<bool>());
  // A splat holds its element once.
  std::string bytes;
  while (bytes.size() < size)
    bytes.append(dense.getRawData().data(), dense.getRawData().size());
  return bytes;
}

namespace {

class EntryBuilder {
public:
  EntryBuilder(mlir_fuse::Entry &entry, mlir_fuse::TargetProgram &program,
               std::vector<std::string> &constants)
      : entry(entry), program(program), constants(constants),
        expressions(entry.expressions) {}

  LogicalResult build(func::FuncOp function);

private:
  ExprId readScalar(BlockArgument argument);
  void bindArgument(BlockArgument argument);
  LogicalResult visit(Block &block);
  LogicalResult visit(Operation *op);
  LogicalResult visitArithmetic(Operation *op);
  LogicalResult visit(memref::DimOp op);
  LogicalResult visit(memref::ExtractStridedMetadataOp op);
  LogicalResult visit(memref::ExtractAlignedPointerAsIndexOp op);
  LogicalResult visit(memref::GetGlobalOp op);
  LogicalResult visit(memref::CastOp op);
  LogicalResult visit(memref::ReinterpretCastOp op);
  LogicalResult visit(LLVM::IntToPtrOp op);
  LogicalResult visit(cf::AssertOp op);
  LogicalResult visit(scf::IfOp op);
  LogicalResult visit(gpu::AllocOp op);
  LogicalResult visit(gpu::DeallocOp op);
  LogicalResult visit(gpu::LaunchFuncOp op);
  LogicalResult visit(func::ReturnOp op);

  FailureOr<LaunchArgument> getLaunchArgument(Value value);
  uint32_t addKernel(const Binary &binary);
  std::optional<BufferRef> getDerivedBase(Operation *op) const;
  std::vector<ExprId> getExprs(ArrayRef<OpFoldResult> values);
  ResultRef makeDense(BufferRef buffer, std::vector<ExprId> shape);
  ExprId getAddress(BufferRef buffer);
  ExprId negate(ExprId truth) {
    return expressions.apply(ExprOp::Xor, truth, expressions.constant(-1, 1));
  }

  /// Stands for the one mutable global, the word that kernels report faults in.
  static constexpr BufferRef kFaultWord = {BufferRef::Kind::Constant, ~0u};

  mlir_fuse::Entry &entry;
  mlir_fuse::TargetProgram &program;
  std::vector<std::string> &constants;
  Expressions expressions;
  SymbolTableCollection symbols;
  /// Every scalar and pointer so far, and every memref.
  DenseMap<Value, ExprId> scalars;
  DenseMap<Value, ResultRef> memrefs;
  /// The buffer of each integer or pointer that is an address.
  DenseMap<Value, BufferRef> bases;
  /// What the enclosing `scf.if` ops ask.
  std::optional<ExprId> condition;
};

} // namespace

static LogicalResult unsupported(Operation *op) {
  return op->emitError() << "the host cannot run this '" << op->getName()
                         << "': it only computes sizes and launches kernels";
}

std::vector<ExprId> EntryBuilder::getExprs(ArrayRef<OpFoldResult> values) {
  std::vector<ExprId> ids;
  for (OpFoldResult value : values) {
    std::optional<int64_t> known = getConstantIntValue(value);
    ids.push_back(known ? expressions.constant(*known)
                        : scalars[cast<Value>(value)]);
  }
  return ids;
}

ResultRef EntryBuilder::makeDense(BufferRef buffer, std::vector<ExprId> shape) {
  std::vector<ExprId> strides(shape.size(), expressions.constant(1));
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] =
        expressions.apply(ExprOp::Mul, strides[axis], shape[axis]);
  return {buffer, std::move(shape), std::move(strides)};
}

ExprId EntryBuilder::getAddress(BufferRef buffer) {
  return buffer.kind == BufferRef::Kind::Argument
             ? expressions.read(ExprOp::Address, buffer.index)
             : expressions.constant(0);
}

ExprId EntryBuilder::readScalar(BlockArgument argument) {
  return expressions.read(ExprOp::Scalar, argument.getArgNumber(), 0,
                          getBitWidth(argument.getType()));
}

void EntryBuilder::bindArgument(BlockArgument argument) {
  uint32_t index = argument.getArgNumber();
  if (argument.getType().isIntOrIndex())
    scalars[argument] = readScalar(argument);
  auto type = dyn_cast<MemRefType>(argument.getType());
  if (!type)
    return;
  auto readAll = [&](ExprOp op, ArrayRef<int64_t> known) {
    std::vector<ExprId> ids;
    for (auto [axis, value] : llvm::enumerate(known))
      ids.push_back(ShapedType::isDynamic(value)
                        ? expressions.read(op, index, axis)
                        : expressions.constant(value));
    return ids;
  };
  ResultRef memref = makeDense({BufferRef::Kind::Argument, index},
                               readAll(ExprOp::Dim, type.getShape()));
  if (auto layout = dyn_cast<StridedLayoutAttr>(type.getLayout()))
    memref.strides = readAll(ExprOp::Stride, layout.getStrides());
  memrefs[argument] = memref;
}

LogicalResult EntryBuilder::build(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError("expected host code of one block");
  if (auto traces = function->getAttrOfType<IntegerAttr>(tracesAttrName))
    entry.traces = traces.getValue().getLimitedValue(INT64_MAX);
  if (auto faults = function->getAttrOfType<DictionaryAttr>(faultsAttrName)) {
    for (NamedAttribute fault : faults) {
      uint32_t code;
      auto message = dyn_cast<StringAttr>(fault.getValue());
      if (!message || fault.getName().getValue().getAsInteger(10, code))
        return function.emitError("expected codes and messages in fuse.faults");
      entry.faults[code] = message.str();
    }
  }
  for (BlockArgument argument : function.getArguments())
    bindArgument(argument);
  return visit(function.front());
}

LogicalResult EntryBuilder::visit(Block &block) {
  for (Operation &op : block)
    if (failed(visit(&op)))
      return failure();
  return success();
}

LogicalResult EntryBuilder::visit(Operation *op) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<memref::DimOp, memref::ExtractStridedMetadataOp,
            memref::ExtractAlignedPointerAsIndexOp, memref::GetGlobalOp,
            memref::CastOp, memref::ReinterpretCastOp, LLVM::IntToPtrOp,
            cf::AssertOp, scf::IfOp, gpu::AllocOp, gpu::DeallocOp,
            gpu::LaunchFuncOp, func::ReturnOp>(
          [&](auto known) { return visit(known); })
      .Case([](scf::YieldOp) { return success(); })
      .Default([&](Operation *) { return visitArithmetic(op); });
}

/// An address stays one when it is cast, moved or rounded down.
std::optional<BufferRef> EntryBuilder::getDerivedBase(Operation *op) const {
  auto isAddress = [&](Value value) { return bases.contains(value); };
  if (llvm::count_if(op->getOperands(), isAddress) != 1)
    return std::nullopt;
  bool leads = isAddress(op->getOperand(0));
  auto isRoundingMask = [&](Value mask) {
    return expressions.getConstant(scalars.at(mask)).value_or(0) < 0;
  };
  if (isa<arith::AddIOp, arith::IndexCastOp, arith::IndexCastUIOp>(op) ||
      (isa<arith::SubIOp>(op) && leads) ||
      (isa<arith::AndIOp>(op) && isRoundingMask(op->getOperand(leads))))
    return bases.at(op->getOperand(!leads));
  return std::nullopt;
}

LogicalResult EntryBuilder::visitArithmetic(Operation *op) {
  // A launch takes the bits of a float constant.
  if (APFloat value(0.0); matchPattern(op, m_ConstantFloat(&value)) &&
                          isElementType(op->getResultTypes()[0])) {
    APInt bits = value.bitcastToAPInt();
    scalars[op->getResult(0)] =
        expressions.constant(bits.getSExtValue(), bits.getBitWidth());
    return success();
  }
  auto isNumber = [](Type type) {
    return type.isIndex() || type.isF32() || type.isF64() ||
           (type.isInteger() && type.getIntOrFloatBitWidth() <= 64);
  };
  if (op->getNumResults() == 0 ||
      !llvm::all_of(op->getResultTypes(), isNumber) ||
      !llvm::all_of(op->getOperandTypes(), isNumber))
    return unsupported(op);
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    // Most float arguments go straight to a kernel, and need no expression.
    auto argument = dyn_cast<BlockArgument>(operand);
    return argument ? readScalar(argument) : scalars[operand];
  });
  SmallVector<ExprId> results = expressions.translate(op, operands);
  if (results.empty())
    return unsupported(op);
  for (auto [result, id] : llvm::zip_equal(op->getResults(), results))
    scalars[result] = id;
  if (std::optional<BufferRef> base = getDerivedBase(op))
    bases[op->getResult(0)] = *base;
  return success();
}

LogicalResult EntryBuilder::visit(memref::DimOp op) {
  const std::vector<ExprId> &shape = memrefs[op.getSource()].shape;
  std::optional<int64_t> axis = op.getConstantIndex();
  if (!axis || static_cast<uint64_t>(*axis) >= shape.size())
    return op.emitError() << "expected a constant axis below " << shape.size();
  scalars[op] = shape[*axis];
  return success();
}

/// An argument's address is that of its first element, so offsets are 0.
LogicalResult EntryBuilder::visit(memref::ExtractStridedMetadataOp op) {
  ResultRef source = memrefs[op.getSource()];
  memrefs[op.getBaseBuffer()] = {source.buffer};
  scalars[op.getOffset()] = expressions.constant(0);
  for (auto [size, id] : llvm::zip(op.getSizes(), source.shape))
    scalars[size] = id;
  for (auto [stride, id] : llvm::zip(op.getStrides(), source.strides))
    scalars[stride] = id;
  return success();
}

LogicalResult EntryBuilder::visit(memref::ExtractAlignedPointerAsIndexOp op) {
  BufferRef buffer = memrefs[op.getSource()].buffer;
  scalars[op] = getAddress(buffer);
  bases[op] = buffer;
  return success();
}

LogicalResult EntryBuilder::visit(memref::GetGlobalOp op) {
  auto global =
      symbols.lookupNearestSymbolFrom<memref::GlobalOp>(op, op.getNameAttr());
  BufferRef buffer = kFaultWord;
  if (!isElementType(op.getType().getElementType()) ||
      (!global.getConstant() && global.getName() != "fuse_fault"))
    return unsupported(op);
  if (global.getConstant()) {
    FailureOr<std::string> contents = getContents(global);
    if (failed(contents))
      return failure();
    buffer.index = llvm::find(constants, *contents) - constants.begin();
    if (buffer.index == constants.size())
      constants.push_back(std::move(*contents));
  }
  memrefs[op] =
      makeDense(buffer, getExprs(getAsIndexOpFoldResult(
                            op.getContext(), op.getType().getShape())));
  return success();
}

LogicalResult EntryBuilder::visit(memref::CastOp op) {
  if (!isa<MemRefType>(op.getType()))
    return unsupported(op);
  ResultRef source = memrefs[op.getSource()];
  memrefs[op] = source;
  return success();
}

LogicalResult EntryBuilder::visit(memref::ReinterpretCastOp op) {
  if (expressions.getConstant(getExprs(op.getMixedOffsets())[0]) != 0)
    return unsupported(op);
  BufferRef buffer = memrefs[op.getSource()].buffer;
  memrefs[op] = {buffer, getExprs(op.getMixedSizes()),
                 getExprs(op.getMixedStrides())};
  return success();
}

LogicalResult EntryBuilder::visit(LLVM::IntToPtrOp op) {
  if (!bases.contains(op.getArg()))
    return op.emitError("expected an address that comes from one memref");
  BufferRef base = bases[op.getArg()];
  ExprId offset =
      expressions.apply(ExprOp::Sub, scalars[op.getArg()], getAddress(base));
  scalars[op] = offset;
  bases[op] = base;
  return success();
}

LogicalResult EntryBuilder::visit(cf::AssertOp op) {
  ExprId holds = scalars[op.getArg()];
  if (condition)
    holds = expressions.apply(ExprOp::Or, negate(*condition), holds);
  entry.assertions.push_back(
      {holds, op.getMsg().str(), op->hasAttr(guardAttrName)});
  return success();
}

LogicalResult EntryBuilder::visit(scf::IfOp op) {
  if (op.getNumResults() != 0)
    return unsupported(op);
  for (Region &region : op->getRegions()) {
    if (region.empty())
      continue;
    ExprId taken = scalars[op.getCondition()];
    if (&region == &op.getElseRegion())
      taken = negate(taken);
    if (condition)
      taken = expressions.apply(ExprOp::And, *condition, taken);
    llvm::SaveAndRestore<std::optional<ExprId>> scope(condition, taken);
    if (failed(visit(region.front())))
      return failure();
  }
  return success();
}

LogicalResult EntryBuilder::visit(gpu::AllocOp op) {
  MemRefType type = op.getMemref().getType();
  if (!type.getLayout().isIdentity() || !isElementType(type.getElementType()))
    return unsupported(op);
  Step step{Step::Kind::Allocate, condition, entry.allocationCount++,
            getByteWidth(type.getElementType()),
            getExprs(getMixedValues(type.getShape(), op.getDynamicSizes(),
                                    op.getContext()))};
  memrefs[op.getMemref()] =
      makeDense({BufferRef::Kind::Allocation, step.allocation}, step.extents);
  entry.steps.push_back(std::move(step));
  return success();
}

LogicalResult EntryBuilder::visit(gpu::DeallocOp op) {
  BufferRef buffer = memrefs[op.getMemref()].buffer;
  if (buffer.kind != BufferRef::Kind::Allocation)
    return op.emitError("expected a buffer that this function allocated");
  entry.steps.push_back({Step::Kind::Free, condition, buffer.index});
  return success();
}

FailureOr<LaunchArgument> EntryBuilder::getLaunchArgument(Value value) {
  using enum LaunchArgument::Kind;
  if (isa<LLVM::LLVMPointerType>(value.getType())) {
    if (bases[value] == kFaultWord)
      return LaunchArgument{Fault};
    return LaunchArgument{Pointer, bases[value], scalars[value]};
  }
  if (!value.getType().isIntOrIndexOrFloat())
    return emitError(value.getLoc())
           << "a kernel cannot take an argument of type " << value.getType();
  uint8_t bytes = getByteWidth(value.getType());
  if (auto argument = dyn_cast<BlockArgument>(value))
    return LaunchArgument{
        Scalar, {BufferRef::Kind::Argument, argument.getArgNumber()}, 0, bytes};
  return LaunchArgument{Integer, {}, scalars[value], bytes};
}

uint32_t EntryBuilder::addKernel(const Binary &binary) {
  uint32_t index = llvm::find_if(program.kernels,
                                 [&](const mlir_fuse::Kernel &kernel) {
                                   return kernel.id == binary.kernel.id;
                                 }) -
                   program.kernels.begin();
  if (index == program.kernels.size())
    program.kernels.push_back(binary.kernel);
  if (binary.cpuFeatures.size() > program.features.size())
    program.features = binary.cpuFeatures;
  // One kernel for "sm_90a" ties the whole "sm_90" program to that chip.
  if (binary.ptxTarget.starts_with(program.target))
    program.target = binary.ptxTarget;
  return index;
}

LogicalResult EntryBuilder::visit(gpu::LaunchFuncOp op) {
  auto code = symbols.lookupNearestSymbolFrom<gpu::BinaryOp>(
      op, op.getKernelModuleName());
  if (!code)
    return unsupported(op);
  FailureOr<Binary> binary = readBinary(code);
  if (failed(binary))
    return failure();
  auto is = [&](Value size, int64_t expected) {
    return expressions.getConstant(scalars[size]) == expected;
  };
  if (!is(op.getBlockSizeX(), binary->kernel.threads) ||
      !is(op.getBlockSizeY(), 1) || !is(op.getBlockSizeZ(), 1) ||
      !is(op.getGridSizeY(), 1) || !is(op.getGridSizeZ(), 1))
    return op.emitError() << "expected one row of blocks of "
                          << binary->kernel.threads << " threads";

  Step step{Step::Kind::Launch, condition};
  step.kernel = addKernel(*binary);
  step.blocks = scalars[op.getGridSizeX()];
  for (auto [index, operand] : llvm::enumerate(op.getKernelOperands())) {
    FailureOr<LaunchArgument> argument = getLaunchArgument(operand);
    if (failed(argument))
      return failure();
    if (argument->kind == LaunchArgument::Kind::Pointer &&
        argument->buffer.kind == BufferRef::Kind::Argument &&
        llvm::is_contained(binary->written, static_cast<int32_t>(index)))
      entry.signature.arguments[argument->buffer.index].written = true;
    step.arguments.push_back(*argument);
  }
  entry.steps.push_back(std::move(step));
  return success();
}

LogicalResult EntryBuilder::visit(func::ReturnOp op) {
  for (Value result : op.getOperands()) {
    if (!memrefs.contains(result))
      return op.emitError()
             << "expected the host to return memrefs, got " << result.getType();
    entry.results.push_back(memrefs[result]);
  }
  return success();
}

LogicalResult addEntry(func::FuncOp function, mlir_fuse::Signature signature,
                       mlir_fuse::TargetProgram &program,
                       std::vector<std::string> &constants) {
  mlir_fuse::Entry entry{std::move(signature)};
  if (failed(EntryBuilder(entry, program, constants).build(function)))
    return failure();
  program.entries.push_back(std::move(entry));
  return success();
}

} // namespace mlir::fuse
