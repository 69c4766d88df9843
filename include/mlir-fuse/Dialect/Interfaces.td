// What the passes may ask of any primitive.

#ifndef MLIR_FUSE_DIALECT_INTERFACES_TD
#define MLIR_FUSE_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Fuse_PrimitiveOpInterface : OpInterface<"PrimitiveOpInterface"> {
  let cppNamespace = "::mlir::fuse";
  let description = [{
    An op that makes tensors, and may stand in a trace. Shape inference, size
    checks and fusion know it by these methods.

    Like a linalg op, it has an iteration space. The first axes of that are the
    axes of its results, which all have one shape. Any others are reduced.
  }];
  let methods = [
    InterfaceMethod<[{
        For each axis of the tensor `operand`, the iteration axis that runs
        along it, or `kNoAxis` if it is indexed in some other way. All extents
        along one iteration axis must be equal.
      }],
      "::llvm::SmallVector<int64_t>", "getIterationAxes",
      (ins "::mlir::OpOperand &":$operand), "", [{
        auto type = ::llvm::cast<::mlir::ShapedType>(operand.get().getType());
        return ::llvm::SmallVector<int64_t>(type.getRank(),
                                            ::mlir::fuse::kNoAxis);
      }]>,
    InterfaceMethod<
      "The operand that the results take their extents from, or null.",
      "::mlir::OpOperand *", "getShapeSource", (ins), "", "return nullptr;">,
    InterfaceMethod<
      "The dynamic extents of the result, if it has no shape source.",
      "::mlir::ValueRange", "getSizeOperands", (ins), "", "return {};">,
    InterfaceMethod<
      "Whether the result is the first operand, read at other positions.",
      "bool", "isView", (ins), "", "return false;">,
    InterfaceMethod<[{
        The axis along which an element of a result depends on other elements
        of its row, as in a scan or a sort; or `kNoAxis`.
      }],
      "int64_t", "getRowAxis", (ins), "", "return ::mlir::fuse::kNoAxis;">,
    InterfaceMethod<[{
        Whether it moves no data and does no arithmetic to speak of, so that
        each kernel repeats it and none loads its result.
      }],
      "bool", "isRematerializable", (ins), "", "return false;">
  ];
  let extraClassDeclaration = [{
    /// The axis of the shape source that is as long as `axis` of the results,
    /// or `kNoAxis`.
    int64_t getSourceAxis(int64_t axis);
    /// Whether `operand` is a tensor that is read just where the results are
    /// written.
    bool isElementwise(::mlir::OpOperand &operand);
  }];
}

#endif // MLIR_FUSE_DIALECT_INTERFACES_TD
