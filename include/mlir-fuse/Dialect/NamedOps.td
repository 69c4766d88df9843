// The named ops: the syntax of each family, and one op for each row of the table.

#ifndef MLIR_FUSE_NAMED_OPS_TD
#define MLIR_FUSE_NAMED_OPS_TD

include "mlir-fuse/Dialect/Dialect.td"
include "mlir-fuse/Dialect/OpTable.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Verifying, folding and measuring are driven by the table, so an op's own
// class holds next to no code. Like a primitive, it is not speculatable.
class Fuse_NamedOp<NamedOp row, list<Trait> traits = []>
    : Fuse_Op<row.mnemonic, traits # [
        NoMemoryEffect,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>]> {
  let summary = row.summary;
  let results = (outs Fuse_Tensor:$result);
  let hasVerifier = 1;
  let hasFolder = 1;
  let extraClassDefinition = [{
    LogicalResult $cppClass::verify() { return AnyNamedOp(*this).verify(); }
    OpFoldResult $cppClass::fold(FoldAdaptor) { return AnyNamedOp(*this).fold(); }
    LogicalResult $cppClass::reifyResultShapes(
        OpBuilder &builder, ReifiedRankedShapedTypeDims &shapes) {
      shapes.push_back(AnyNamedOp(*this).reifyShape(builder));
      return success();
    }
  }];
}

def Fuse_Operand : AnyTypeOf<[Fuse_Tensor, Fuse_Element]>;

class Fuse_Family<dag attributes_, string format_, string description_> {
  dag attributes = attributes_;
  string format = format_;
  string description = description_;
}

def ElementwiseFamily : Fuse_Family<(ins), "", [{
  The operands broadcast as in NumPy, and a `?` may be 1 at run time. All but
  one of them may be scalars.

  ```mlir
  %e = fuse.exp %x : tensor<8xf32>
  %y = fuse.add %x, %s : (tensor<?x4xf32>, f32) -> tensor<?x4xf32>
  ```
}]>;

def ReductionFamily : Fuse_Family<
    (ins DenseI64ArrayAttr:$axes, UnitAttr:$keepdims),
    "`axes` $axes (`keepdims` $keepdims^)?", [{
  `axes` ascend. The result lacks them, or with `keepdims` has them with extent
  1.

  ```mlir
  %s = fuse.sum %x axes [1] keepdims : (tensor<4x?xf32>) -> tensor<4x1xf32>
  ```
}]>;

def MomentFamily : Fuse_Family<
    !con(ReductionFamily.attributes,
         (ins DefaultValuedAttr<F64Attr, "0.0">:$correction)),
    ReductionFamily.format # " (`correction` $correction^)?", [{
  Reductions with a `correction`, which is 0 if it is left out.

  ```mlir
  %v = fuse.var %x axes [0] correction 1.0 : (tensor<9x4xf32>) -> tensor<4xf32>
  ```
}]>;

def SoftmaxFamily : Fuse_Family<(ins I64Attr:$axis), "`axis` $axis", [{
  Each slice along `axis` is taken by itself.

  ```mlir
  %p = fuse.softmax %x axis 1 : tensor<8x?xf32>
  ```
}]>;

def NormFamily : Fuse_Family<(ins DenseI64ArrayAttr:$axes, F64Attr:$eps),
                             "`axes` $axes `eps` $eps", [{
  Each slice along `axes` is taken by itself. The weight and the bias are
  optional, and broadcast as elementwise operands do.

  ```mlir
  %y = fuse.rms_norm %x, %weight axes [1] eps 1.0e-6
      : (tensor<?x8xf16>, tensor<8xf16>) -> tensor<?x8xf16>
  ```
}]>;

def PermutationFamily : Fuse_Family<(ins DenseI64ArrayAttr:$axes),
                                    "`axes` $axes", [{
  ```mlir
  %t = fuse.transpose %x axes [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %r = fuse.flip %x axes [1] : tensor<2x3xf32>
  ```
}]>;

def TakeFamily : Fuse_Family<(ins I64Attr:$axis), "`axis` $axis", [{
  Integer `indices` choose elements of `x` along `axis`. A negative index counts
  from the end. One out of range is reported at the next synchronization.

  ```mlir
  %e = fuse.take %words, %ids axis 0
      : (tensor<100x8xf32>, tensor<?xi64>) -> tensor<?x8xf32>
  ```
}]>;

def MatmulFamily : Fuse_Family<(ins), "", [{
  Leading axes broadcast, and a vector counts as a row on the left or a column
  on the right. The result may have a wider element type of the same kind.

  ```mlir
  %c = fuse.matmul %a, %b
      : (tensor<5x2x3xf16>, tensor<3x4xf16>) -> tensor<5x2x4xf32>
  ```
}]>;

def RandomFamily : Fuse_Family<
    (ins Variadic<Index>:$sizes, DenseI64ArrayAttr:$static_sizes),
    "`sizes` custom<DynamicIndexList>($sizes, $static_sizes)", [{
  The operands are a seed and an offset of 64 bits, and then the parameters.
  Each is a scalar, or a tensor that broadcasts to `sizes`. An element is a pure
  function of these and of its position, with the same bits on every device.
  Give each draw of one seed another offset.

  The bits are the blocks of Philox-4x32-10 in order, with the seed as the key,
  and the block's number and the offset as the counter. In row-major order, each
  element takes the next 32-bit word, or two if it has 64 bits. An integer takes
  twice as many, and is `low` plus that fraction of the range.

  ```mlir
  %u = fuse.random_uniform %seed, %offset sizes [%n, 4]
      : (i64, i64) -> tensor<?x4xf32>
  %keep = fuse.random_bernoulli %state, %offset, %p sizes [8]
      : (tensor<i64>, i64, f32) -> tensor<8xi1>
  ```
}]>;

def ScanFamily : Fuse_Family<(ins I64Attr:$axis, UnitAttr:$reverse),
                             "`axis` $axis (`reverse` $reverse^)?", [{
  Each element takes in those before it along `axis`, or with `reverse` those
  after it. Floats are combined in a fixed tree, in 32 bits or more.

  ```mlir
  %s = fuse.cumsum %x axis 1 : tensor<8x?xf32>
  ```
}]>;

def SortFamily : Fuse_Family<
    (ins I64Attr:$axis, UnitAttr:$descending,
         OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$first,
         OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$longest),
    "`axis` $axis (`descending` $descending^)? (`first` $first^)? "
    # "(`longest` $longest^)?", [{
  Equal elements keep their order, also when `descending`. NaN is the largest,
  and the two zeros are equal. With `first`, the result has only so many along
  `axis`, which is top-k. An axis has fewer than 2^31 elements.

  A row of up to 4,096 elements, or 2,048 of 64 bits, is sorted on chip and
  fuses with its neighbours. If its length is dynamic, that takes `longest`, a
  bound that is checked before any kernel runs.

  ```mlir
  %s = fuse.sort %x axis 1 longest 512 : tensor<8x?xf32>
  %top = fuse.argsort %x axis 1 descending first 4
      : (tensor<8x?xf32>) -> tensor<8x4xi64>
  ```
}]>;

def ScatterFamily : Fuse_Family<(ins I64Attr:$axis), "`axis` $axis", [{
  The operands are `x`, integer `indices` and `updates`, of one rank. Each
  update goes to its own position in `x`, but along `axis` to that of its index.
  Along any other axis, `updates` is as long as `x`, and `indices` is too or has
  the static extent 1. Indices count and are checked as a take's are. Floats
  are combined in a fixed order, in 32 bits or more.

  ```mlir
  %y = fuse.scatter_add %table, %ids, %rows axis 0
      : (tensor<100x8xf32>, tensor<?x1xi64>, tensor<?x8xf32>) -> tensor<100x8xf32>
  ```
}]>;

foreach row = !filter(row, NamedOps, !ne(row.family, "Layout")) in {
  defvar family = !cast<Fuse_Family>(row.family # "Family");
  defvar traits = !if(!eq(row.family, "Random"), [AttrSizedOperandSegments],
                      []<Trait>);
  def Fuse_ # row.id # Op : Fuse_NamedOp<row, traits> {
    let description = family.description;
    let arguments = !con((ins Variadic<Fuse_Operand>:$inputs),
                         family.attributes);
    let assemblyFormat = "$inputs " # family.format # [{
      attr-dict `:` custom<Types>(ref($inputs), type($inputs), type($result))
    }];
  }
}

def Fuse_BroadcastOp : Fuse_NamedOp<Broadcast> {
  let description = [{
    Axes line up from the last. Each extent of `x` must be 1 or the new one.

    ```mlir
    %b = fuse.broadcast %x to [%n, 4] : (tensor<4xf32>) -> tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Fuse_Tensor:$input, Variadic<Index>:$sizes,
                       DenseI64ArrayAttr:$static_sizes);
  let assemblyFormat = [{
    $input `to` custom<DynamicIndexList>($sizes, $static_sizes) attr-dict
    `:` functional-type($input, $result)
  }];
}

def Fuse_SliceOp : Fuse_NamedOp<Slice, [AttrSizedOperandSegments]> {
  let description = [{
    A step may be negative, but not 0. A position outside `x` is an error.

    ```mlir
    %s = fuse.slice %x offsets [%row, 7] sizes [1, 4] steps [1, -2]
        : (tensor<?x8xf32>) -> tensor<1x4xf32>
    ```
  }];
  let arguments = (ins Fuse_Tensor:$input, Variadic<Index>:$offsets,
                       Variadic<Index>:$sizes,
                       DenseI64ArrayAttr:$static_offsets,
                       DenseI64ArrayAttr:$static_sizes,
                       DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $input `offsets` custom<DynamicIndexList>($offsets, $static_offsets)
    `sizes` custom<DynamicIndexList>($sizes, $static_sizes) `steps` $steps
    attr-dict `:` functional-type($input, $result)
  }];
}

def Fuse_PadOp : Fuse_NamedOp<Pad, [AttrSizedOperandSegments]> {
  let description = [{
    A negative amount cuts elements off.

    ```mlir
    %p = fuse.pad %x, %zero low [0, %n] high [1, 0]
        : (tensor<2x8xf32>, f32) -> tensor<3x?xf32>
    ```
  }];
  let arguments = (ins Fuse_Tensor:$input, Fuse_Element:$value,
                       Variadic<Index>:$low, Variadic<Index>:$high,
                       DenseI64ArrayAttr:$static_low,
                       DenseI64ArrayAttr:$static_high);
  let assemblyFormat = [{
    $input `,` $value `low` custom<DynamicIndexList>($low, $static_low)
    `high` custom<DynamicIndexList>($high, $static_high) attr-dict
    `:` ` ` `(` type($input) `,` type($value) `)` `->` type($result)
  }];
}

#endif // MLIR_FUSE_NAMED_OPS_TD
