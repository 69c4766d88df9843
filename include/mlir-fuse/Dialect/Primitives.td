// The few ops that all named ops decompose into, and the ops that group them.

#ifndef MLIR_FUSE_PRIMITIVES_TD
#define MLIR_FUSE_PRIMITIVES_TD

include "mlir-fuse/Dialect/Dialect.td"
include "mlir-fuse/Dialect/Interfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// A primitive has no memory effect, even with an assertion in its body, but
// it is not speculatable: its sizes are checked only where it runs.
class Fuse_Primitive<string mnemonic, list<string> methods, list<Trait> traits>
    : Fuse_Op<mnemonic, traits # [
        NoMemoryEffect,
        DeclareOpInterfaceMethods<Fuse_PrimitiveOpInterface, methods>,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>]> {
  let hasVerifier = 1;
  code commonDefinitions = [{
    LogicalResult $cppClass::reifyResultShapes(
        OpBuilder &builder, ReifiedRankedShapedTypeDims &shapes) {
      return reifyPrimitiveShapes(*this, builder, shapes);
    }
  }];
}

// A primitive whose results take their shape from operand number `source`.
class Fuse_ComputePrimitive<string mnemonic, int source, list<Trait> traits = []>
    : Fuse_Primitive<mnemonic, ["getIterationAxes", "getShapeSource"], traits> {
  let extraClassDefinition = commonDefinitions # [{
    OpOperand *$cppClass::getShapeSource() {
      return &(*this)->getOpOperand(}] # source # [{);
    }
  }];
}

// A primitive that turns each row along `axis` into another of the same length.
class Fuse_RowPrimitive<string mnemonic>
    : Fuse_Primitive<mnemonic,
                     ["getIterationAxes", "getShapeSource", "getRowAxis"],
                     [SingleBlock]> {
  let results = (outs Variadic<Fuse_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
  let extraClassDefinition = commonDefinitions # [{
    OpOperand *$cppClass::getShapeSource() { return &(*this)->getOpOperand(0); }
    int64_t $cppClass::getRowAxis() { return getAxisAttr().getInt(); }
  }];
}

// A primitive that only computes positions, and is told its `sizes`.
class Fuse_IndexPrimitive<string mnemonic, bit isView, list<Trait> traits = []>
    : Fuse_Primitive<mnemonic,
                     ["getSizeOperands", "isView", "isRematerializable"],
                     traits> {
  let extraClassDefinition = commonDefinitions # [{
    ValueRange $cppClass::getSizeOperands() { return getSizes(); }
    bool $cppClass::isRematerializable() { return true; }
    bool $cppClass::isView() { return }] # !if(isView, "true", "false") # [{; }
  }];
}

def Fuse_YieldOp : Fuse_Op<"yield", [Pure, ReturnLike, Terminator]> {
  let summary = "The results of a body, stream, trace or kernel";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

class Fuse_Group<string mnemonic>
    : Fuse_Op<mnemonic, [RecursiveMemoryEffects, SingleBlock,
                         NoRegionArguments]> {
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat =
      "(`->` type($results)^)? attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Fuse_StreamOp : Fuse_Group<"stream"> {
  let summary = "Tensor ops in order";
  let description = [{
    What the stream does not yield is dropped, and is never written to memory.
    The body uses outer values directly.

    ```mlir
    %y = fuse.stream -> tensor<8xf32> {
      %e = fuse.exp %x : tensor<8xf32>
      fuse.yield %e : tensor<8xf32>
    }
    ```
  }];
}

def Fuse_TraceOp : Fuse_Group<"trace"> {
  let summary = "Primitives that run together (internal)";
  let description = [{
    One future kernel. Only the yielded values are written to memory.
  }];
}

def Fuse_MapOp : Fuse_ComputePrimitive<"map", /*source=*/0, [SingleBlock]> {
  let summary = "A scalar body applied at every position";
  let description = [{
    All inputs and results have one shape; nothing broadcasts. The body takes
    one signless scalar for each input and yields one for each result. It holds
    `arith` and `math` ops and `cf.assert`, and may use outer scalars. A failed
    assertion is reported at the next synchronization.

    ```mlir
    %y = fuse.map %a, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32> {
    ^bb0(%p: f32, %q: f32):
      %r = arith.mulf %p, %q : f32
      fuse.yield %r : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Fuse_Tensor>:$inputs);
  let results = (outs Variadic<Fuse_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $inputs `:` functional-type($inputs, $results) attr-dict-with-keyword
    $region
  }];
  let builders = [
    // One result for each value that `body` returns, of `elementTypes`.
    OpBuilder<(ins "ValueRange":$inputs, "TypeRange":$elementTypes,
                   "BodyBuilder":$body)>
  ];
  let hasRegionVerifier = 1;
  let hasFolder = 1;
}

def Fuse_ReduceOp
    : Fuse_ComputePrimitive<"reduce", /*source=*/0,
                            [AttrSizedOperandSegments, SingleBlock]> {
  let summary = "Reduces a set of axes away";
  let description = [{
    The inputs have one shape, and the results have it without `axes`, which
    ascend. The body takes the accumulators, then one element of each input,
    and yields the new accumulators.

    With an `identity` for each result, the body must be associative and
    commutative, and elements are combined in any order. Each input then has
    its result's element type. The `init` tensors are optional, and count once.

    Without `identity`, the elements are taken in row-major order, starting
    from `init`, and the inputs may differ from the results in number and type.

    ```mlir
    %s = fuse.reduce %x axes [1] identity [0.0 : f32]
        : (tensor<4x?xf32>) -> tensor<4xf32> {
    ^bb0(%sum: f32, %element: f32):
      %next = arith.addf %sum, %element : f32
      fuse.yield %next : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Fuse_Tensor>:$inputs,
                       Variadic<Fuse_Tensor>:$inits,
                       DenseI64ArrayAttr:$axes,
                       OptionalAttr<ArrayAttr>:$identity);
  let results = (outs Variadic<Fuse_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $inputs (`init` `(` $inits^ `:` type($inits) `)`)? `axes` $axes
    (`identity` $identity^)? `:` functional-type($inputs, $results)
    attr-dict-with-keyword $region
  }];
  let builders = [
    // An empty `identity` makes an ordered reduction.
    OpBuilder<(ins "ValueRange":$inputs, "ValueRange":$inits,
                   "ArrayRef<int64_t>":$axes, "ArrayRef<Attribute>":$identity,
                   "BodyBuilder":$body)>
  ];
  let hasRegionVerifier = 1;
}

def Fuse_ScanOp : Fuse_RowPrimitive<"scan"> {
  let summary = "The running reduction along an axis";
  let description = [{
    Element `i` of a row combines the elements from 0 to `i`. The inputs have
    one shape, and each result has its input's type. The body takes an earlier
    value of each input, then a later one of each. It must be associative and
    have the `identity`, but need not be commutative. To scan backwards, flip
    the inputs and the results.

    ```mlir
    %s = fuse.scan %x axis 1 identity [-0.0 : f32]
        : (tensor<4x?xf32>) -> tensor<4x?xf32> {
    ^bb0(%earlier: f32, %later: f32):
      %sum = arith.addf %earlier, %later : f32
      fuse.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Fuse_Tensor>:$inputs, I64Attr:$axis,
                       ArrayAttr:$identity);
  let assemblyFormat = [{
    $inputs `axis` $axis `identity` $identity
    `:` functional-type($inputs, $results) attr-dict-with-keyword $region
  }];
}

def Fuse_SortByOp : Fuse_RowPrimitive<"sort_by"> {
  let summary = "Short rows, sorted by a comparator";
  let description = [{
    The inputs have one shape and elements of 32 or 64 bits, and move together.
    The body takes two items, each with a value of every input, and yields
    whether the first comes before the second. Of two different items, one must.
    None may come after `padding`.

    A row has at most `capacity` items, which is a power of two, and those take
    at most 32 KiB. A `bitonic` row has just that many, and rises and then
    falls, so it needs only a merge. With `digit_bits` a row is full too, and
    counting can sort it: the body orders by the first input, an i32 that is
    `digit * capacity + position`, for a digit of so many bits. `fuse.sort`
    takes rows of any length.

    ```mlir
    %s = fuse.sort_by %x axis 1 capacity 128 padding [-1 : i32]
        : (tensor<4x?xi32>) -> tensor<4x?xi32> {
    ^bb0(%first: i32, %second: i32):
      %less = arith.cmpi ult, %first, %second : i32
      fuse.yield %less : i1
    }
    ```
  }];
  let arguments = (ins Variadic<Fuse_Tensor>:$inputs, I64Attr:$axis,
                       ConfinedAttr<I64Attr, [IntPowerOf2]>:$capacity,
                       ArrayAttr:$padding, UnitAttr:$bitonic,
                       OptionalAttr<ConfinedAttr<I64Attr, [
                           IntMinValue<1>, IntMaxValue<9>]>>:$digit_bits);
  let assemblyFormat = [{
    (`bitonic` $bitonic^)? $inputs `axis` $axis `capacity` $capacity
    `padding` $padding `:` functional-type($inputs, $results)
    attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    /// The most that a row may take, which every chip's workgroups have.
    static constexpr int64_t kMostBytes = 32768;
  }];
}

def Fuse_ViewOp
    : Fuse_IndexPrimitive<"view", /*isView=*/1, [AttrSizedOperandSegments]> {
  let summary = "A tensor read through an index map";
  let description = [{
    `result[p] = source[map(p, symbols)]`: a broadcast, transpose, slice, flip
    or any mix of them. `sizes` gives the result's dynamic extents. A position
    outside the source is an error, raised before any kernel runs.

    ```mlir
    %t = fuse.view %x at affine_map<(i, j) -> (j, i)> sizes(%n)
        : tensor<4x?xf32> to tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Fuse_Tensor:$source, AffineMapAttr:$map,
                       Variadic<Index>:$symbols, Variadic<Index>:$sizes);
  let results = (outs Fuse_Tensor:$result);
  let assemblyFormat = [{
    $source `at` $map (`[` $symbols^ `]`)? (`sizes` `(` $sizes^ `)`)? attr-dict
    `:` type($source) `to` type($result)
  }];
  let builders = [
    OpBuilder<(ins "Value":$source, "AffineMap":$map, "ValueRange":$symbols,
                   "ArrayRef<OpFoldResult>":$shape)>
  ];
  let hasFolder = 1;
}

def Fuse_ReshapeOp : Fuse_IndexPrimitive<"reshape", /*isView=*/1> {
  let summary = "The same elements in row-major order, under another shape";
  let description = [{
    `sizes` gives the result's dynamic extents. The element counts must agree.

    ```mlir
    %flat = fuse.reshape %x sizes(%n) : tensor<?x4xf32> to tensor<?xf32>
    ```
  }];
  let arguments = (ins Fuse_Tensor:$source, Variadic<Index>:$sizes);
  let results = (outs Fuse_Tensor:$result);
  let assemblyFormat = [{
    $source (`sizes` `(` $sizes^ `)`)? attr-dict
    `:` type($source) `to` type($result)
  }];
  let builders = [
    OpBuilder<(ins "Value":$source, "ArrayRef<OpFoldResult>":$shape)>
  ];
  let hasFolder = 1;
}

def Fuse_FullOp : Fuse_IndexPrimitive<"full", /*isView=*/0> {
  let summary = "One scalar at every position";
  let description = [{
    The scalar is signless, and may be a run-time value.

    ```mlir
    %ones = fuse.full %one sizes(%n) : f32 to tensor<?x4xf32>
    ```
  }];
  let arguments = (ins Fuse_Element:$value, Variadic<Index>:$sizes);
  let results = (outs Fuse_Tensor:$result);
  let assemblyFormat = [{
    $value (`sizes` `(` $sizes^ `)`)? attr-dict
    `:` type($value) `to` type($result)
  }];
  let builders = [
    OpBuilder<(ins "Value":$value, "Type":$elementType,
                   "ArrayRef<OpFoldResult>":$shape)>
  ];
}

def Fuse_IotaOp : Fuse_IndexPrimitive<"iota", /*isView=*/0> {
  let summary = "Each element's own position along an axis";
  let description = [{
    ```mlir
    %columns = fuse.iota axis 1 sizes(%n) : tensor<4x?xi64>
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$axis,
                       Variadic<Index>:$sizes);
  let results = (outs Fuse_Tensor:$result);
  let assemblyFormat =
      "`axis` $axis (`sizes` `(` $sizes^ `)`)? attr-dict `:` type($result)";
  let builders = [
    OpBuilder<(ins "int64_t":$axis, "Type":$elementType,
                   "ArrayRef<OpFoldResult>":$shape)>
  ];
}

def Fuse_ConcatOp : Fuse_ComputePrimitive<"concat", /*source=*/0> {
  let summary = "Tensors joined along an axis";
  let description = [{
    ```mlir
    %c = fuse.concat %a, %b axis 0
        : (tensor<2x4xf32>, tensor<3x4xf32>) -> tensor<5x4xf32>
    ```
  }];
  let arguments = (ins Variadic<Fuse_Tensor>:$inputs,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let results = (outs Fuse_Tensor:$result);
  let assemblyFormat = [{
    $inputs `axis` $axis attr-dict `:` functional-type($inputs, $result)
  }];
  let builders = [OpBuilder<(ins "ValueRange":$inputs, "int64_t":$axis)>];
  let hasFolder = 1;
}

def Fuse_UpdateSliceOp
    : Fuse_ComputePrimitive<"update_slice", /*source=*/1,
                            [AllTypesMatch<["base", "result"]>]> {
  let summary = "A tensor with a strided block of it replaced";
  let description = [{
    `result[offsets + p * steps] = update[p]`, and `base` everywhere else. Steps
    are positive. Elements of `update` that land outside are dropped, so a pad,
    negative or not, is an update of a `fuse.full`.

    ```mlir
    %r = fuse.update_slice %u into %b offsets [%row, %c0] steps [1, 2]
        : tensor<2x4xf32> into tensor<9x8xf32>
    ```
  }];
  let arguments = (ins Fuse_Tensor:$update, Fuse_Tensor:$base,
                       Variadic<Index>:$offsets, DenseI64ArrayAttr:$steps);
  let results = (outs Fuse_Tensor:$result);
  let assemblyFormat = [{
    $update `into` $base `offsets` ` ` `[` $offsets `]` `steps` $steps attr-dict
    `:` type($update) `into` type($base)
  }];
}

def Fuse_GatherOp : Fuse_ComputePrimitive<"gather", /*source=*/1> {
  let summary = "Elements chosen by integer tensors";
  let description = [{
    `result[p] = table[indices[0][p], ..., indices[k - 1][p], p]`. The indices
    have the result's shape, and the table has `k` more axes in front of it. A
    `fuse.view` brings any table into that form at no cost. An index that is
    negative or too large reads nothing outside the table, and is reported as
    an error at the next synchronization.

    ```mlir
    %t = fuse.view %words at affine_map<(v, i, j) -> (v, j)>
        : tensor<100x8xf32> to tensor<100x5x8xf32>
    %e = fuse.gather %t[%ids]
        : (tensor<100x5x8xf32>, tensor<5x8xi64>) -> tensor<5x8xf32>
    ```
  }];
  let arguments = (ins Fuse_Tensor:$table, Variadic<Fuse_Tensor>:$indices);
  let results = (outs Fuse_Tensor:$result);
  let assemblyFormat = [{
    $table `[` $indices `]` attr-dict `:` functional-type(operands, $result)
  }];
  let builders = [OpBuilder<(ins "Value":$table, "ValueRange":$indices)>];
}

def Fuse_PutOp
    : Fuse_ComputePrimitive<"put", /*source=*/1,
                            [AllTypesMatch<["base", "result"]>, SingleBlock]> {
  let summary = "A tensor with elements changed at indices";
  let description = [{
    The update at `p` goes to `q = map(indices[p], p, symbols)`, and
    `result[q] = body(base[q], updates[p])`. All other elements are those of
    `base`. The indices have the shape of the updates. One that is negative or
    not below `limit` drops its update. For any other, a position outside `base`
    is an error, raised before any kernel runs.

    If two updates go to one element, its value is unspecified, unless they
    differ only along the axis `in_order`. One thread then applies them in turn.
    `fuse.scatter` and its kin take any indices.

    ```mlir
    %r = fuse.put %rows into %table at affine_map<(k, i, j) -> (k, j)>
        with %ids below %c100
        : tensor<5x8xf32>, tensor<5x8xi32> into tensor<100x8xf32> {
    ^bb0(%old: f32, %update: f32):
      %sum = arith.addf %old, %update : f32
      fuse.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins Fuse_Tensor:$updates, Fuse_Tensor:$base,
                       RankedTensorOf<[I32, I64]>:$indices, Index:$limit,
                       AffineMapAttr:$map, Variadic<Index>:$symbols,
                       OptionalAttr<I64Attr>:$in_order);
  let results = (outs Fuse_Tensor:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $updates `into` $base `at` $map (`[` $symbols^ `]`)? `with` $indices
    `below` $limit (`in_order` $in_order^)?
    `:` type($updates) `,` type($indices) `into` type($base)
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def Fuse_BroadcastSizeOp
    : Fuse_Op<"broadcast_size", [NoMemoryEffect, Commutative]> {
  let summary = "The extent that two extents broadcast to";
  let description = [{
    The two must be equal, or one of them 1; anything else is an error, raised
    before any kernel runs. A view then reads an operand whose own extent is
    `%a` at `i mod %a`, which costs nothing once the extent is known.

    ```mlir
    %n = fuse.broadcast_size %a, %b
    ```
  }];
  let arguments = (ins Index:$lhs, Index:$rhs);
  let results = (outs Index:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
  let hasFolder = 1;
}

#endif // MLIR_FUSE_PRIMITIVES_TD
