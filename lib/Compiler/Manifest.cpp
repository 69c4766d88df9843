// Translates host code in launch form into the manifest of an executable. The
// input may be a file that someone has edited, so whatever does not fit is an
// error.

#include "Compiler/Manifest.h"

#include "Compiler/EntryBuilder.h"
#include "Compiler/Source.h"
#include "Dialect/Fuse/Attributes.h"
#include "Executable/NarrowTypes.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/TypeSwitch.h"

#include <set>

namespace mlir::fuse {

static uint32_t getByteWidth(Type type) {
  return llvm::divideCeil(getBitWidth(type), 8);
}

/// The elements of a constant global, row-major, each in whole bytes.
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

LogicalResult EntryBuilder::unsupported(Operation *op) {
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

/// Most float arguments go straight to a kernel, so they are read on demand.
ExprId EntryBuilder::getScalar(Value value) {
  if (auto known = scalars.find(value); known != scalars.end())
    return known->second;
  return expressions.read(ExprOp::Scalar,
                          cast<BlockArgument>(value).getArgNumber(), 0,
                          getBitWidth(value.getType()));
}

void EntryBuilder::bindArgument(BlockArgument argument) {
  uint32_t index = argument.getArgNumber();
  if (argument.getType().isIntOrIndex()) {
    ExprId value = getScalar(argument);
    scalars[argument] = value;
  }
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
            memref::LoadOp, cf::AssertOp, scf::IfOp, scf::ForOp, scf::WhileOp,
            func::CallOp, gpu::AllocOp, gpu::DeallocOp, gpu::LaunchFuncOp,
            func::ReturnOp>([&](auto known) { return visit(known); })
      .Case<scf::YieldOp, scf::ConditionOp>([](auto) { return success(); })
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
  if (!Expressions::canTranslate(op))
    return unsupported(op);
  SmallVector<ExprId> results = expressions.translate(
      op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
        return getScalar(operand);
      }));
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
    if (isPacked(op.getType()))
      *contents = mlir_fuse::packNibbles(*contents);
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
  if (isPacked(type)) {
    // Whole words of eight elements, since a kernel may update one atomically.
    ExprId count = expressions.constant(1), eight = expressions.constant(8);
    for (ExprId extent : step.extents)
      count = expressions.apply(ExprOp::Mul, count, extent);
    step.extents = {expressions.apply(ExprOp::CeilDivS, count, eight)};
    step.elementBytes = sizeof(uint32_t);
  }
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
  if (auto argument = dyn_cast<BlockArgument>(value);
      argument && isa<func::FuncOp>(argument.getOwner()->getParentOp()))
    return LaunchArgument{
        Scalar, {BufferRef::Kind::Argument, argument.getArgNumber()}, 0, bytes};
  // A true condition is held as -1.
  ExprId bits = value.getType().isInteger(1)
                    ? expressions.make(ExprOp::UnsignedCast, 8, scalars[value])
                    : scalars[value];
  return LaunchArgument{Integer, {}, bits, bytes};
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

/// Where the checks with `message` are that a launch makes: its location has a
/// name for each check.
static std::string getPlacesOfChecks(Location launch, StringRef message) {
  SetVector<std::string, std::vector<std::string>, std::set<std::string>>
      places;
  launch->walk([&](Location part) {
    if (auto check = dyn_cast<NameLoc>(part);
        check && check.getName() == message)
      places.insert(getPlace(check));
    return WalkResult::advance();
  });
  places.remove("");
  return llvm::join(places, " or ");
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
  for (const auto &[fault, message] : entry.faults)
    if (std::string places = getPlacesOfChecks(op.getLoc(), message);
        !places.empty())
      step.faults[fault] = (places + ": " + Twine(message)).str();
  entry.steps.push_back(std::move(step));
  return success();
}

/// The signature has checked the types.
LogicalResult EntryBuilder::visit(func::ReturnOp op) {
  entry.results = getSources(op.getOperands());
  return success();
}

static void addHostCode(const HostCode &code, mlir_fuse::Entry &function,
                        mlir_fuse::TargetProgram &program) {
  function.faults = code.faults;
  function.traces = code.traces;
  function.wholeProgram = program.kernels.size();
  program.kernels.push_back(code.kernel);
}

LogicalResult addEntry(func::FuncOp function, mlir_fuse::Signature signature,
                       mlir_fuse::TargetProgram &program,
                       std::vector<std::string> &constants,
                       const llvm::StringMap<HostCode> &hostCode) {
  SetVector<Operation *> callees;
  mlir_fuse::Entry entry{std::move(signature)};
  if (failed(EntryBuilder(entry, program, constants, callees).build(function)))
    return failure();
  std::vector<mlir_fuse::Entry> functions;
  // The set grows as it is read.
  while (functions.size() < callees.size()) {
    auto callee = cast<func::FuncOp>(callees[functions.size()]);
    FailureOr<mlir_fuse::Signature> own = getSignature(callee);
    if (failed(own))
      return failure();
    mlir_fuse::Entry &built = functions.emplace_back(mlir_fuse::Entry{*own});
    if (auto code = hostCode.find(callee.getName()); code != hostCode.end())
      addHostCode(code->second, built, program);
    else if (callee.isExternal())
      built.external = true;
    else if (failed(EntryBuilder(built, program, constants, callees)
                        .build(callee)))
      return failure();
  }
  program.entries.push_back(std::move(entry));
  llvm::append_range(program.functions, functions);
  return success();
}

} // namespace mlir::fuse
