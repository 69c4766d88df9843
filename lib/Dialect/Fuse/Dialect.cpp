// The dialect object, and the checks of its signature attributes.

#include "mlir-fuse/Dialect/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

#include "mlir-fuse/Dialect/Dialect.cpp.inc"

namespace mlir::fuse {

bool isElementType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignlessInteger(1) ||
           llvm::is_contained({4U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type) ||
         (isa<FloatType>(type) && isFloat8(type));
}

bool isFloat8(Type type) {
  return isa<Float8E4M3FNType, Float8E5M2Type, Float8E4M3FNUZType,
             Float8E5M2FNUZType>(getElementTypeOrSelf(type));
}

bool isPacked(Type type) { return getElementTypeOrSelf(type).isInteger(4); }

Type getBodyType(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto integer = dyn_cast<IntegerType>(type))
    return IntegerType::get(type.getContext(), integer.getWidth());
  return type;
}

namespace {
struct InlineAnywhere final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void FuseDialect::initialize() {
  addPrimitives();
  addNamedOps();
  addInterfaces<InlineAnywhere>();
}

Operation *FuseDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

LogicalResult FuseDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                    unsigned index,
                                                    NamedAttribute attribute) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function)
    return success();
  auto shaped = dyn_cast<ShapedType>(function.getArgumentTypes()[index]);
  StringRef name = attribute.getName();
  auto error = [&] {
    return op->emitError() << "argument " << index << ": " << name << " ";
  };
  if (name == signature::strided && shaped && isPacked(shaped))
    return error() << "needs elements of whole bytes, got " << shaped;
  if (name == signature::strided || name == signature::donated)
    return shaped ? success() : error() << "needs a tensor";
  if (name == signature::exampleMisalignment)
    return isa<IntegerAttr>(attribute.getValue())
               ? success()
               : error() << "must be an integer";
  if (name != signature::example && name != signature::exampleStrides)
    return error() << "is not an attribute of arguments";

  auto values = dyn_cast<DenseI64ArrayAttr>(attribute.getValue());
  int64_t count = shaped && shaped.hasRank() ? shaped.getRank() : 1;
  if (!values || values.size() != count)
    return error() << "must be an array of " << count << " i64";
  if (shaped && shaped.hasRank() && name == signature::example &&
      failed(verifyCompatibleShape(shaped.getShape(), values.asArrayRef())))
    return error() << "does not fit " << shaped;
  return success();
}

LogicalResult FuseDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned index, NamedAttribute attribute) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function)
    return success();
  auto shaped = dyn_cast<ShapedType>(function.getResultTypes()[index]);
  StringRef name = attribute.getName();
  auto error = [&] {
    return op->emitError() << "result " << index << ": " << name << " ";
  };
  if (!shaped || !shaped.hasRank())
    return error() << "needs a ranked tensor";
  if (name == signature::order) {
    auto order = dyn_cast<DenseI64ArrayAttr>(attribute.getValue());
    if (!order || order.size() != shaped.getRank() ||
        !isPermutationVector(order.asArrayRef()))
      return error() << "must be a permutation of " << shaped.getRank()
                     << " axes";
    if (isPacked(shaped) && !isIdentityPermutation(order.asArrayRef()))
      return error() << "needs elements of whole bytes, got " << shaped;
    return success();
  }
  if (name != signature::into)
    return error() << "is not an attribute of results";
  auto argument = dyn_cast<IntegerAttr>(attribute.getValue());
  if (!argument || argument.getValue().uge(function.getNumArguments()))
    return error() << "must be the number of an argument";
  auto home = dyn_cast<ShapedType>(
      function.getArgumentTypes()[argument.getValue().getZExtValue()]);
  if (!home || home.getElementType() != shaped.getElementType() ||
      failed(verifyCompatibleShape(home, shaped)))
    return error() << "names an argument that cannot hold " << shaped;
  return success();
}

} // namespace mlir::fuse
