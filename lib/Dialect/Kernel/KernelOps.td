// A kernel, the ops that say what it computes, and the launch that it becomes.

#ifndef MLIR_FUSE_KERNELOPS_TD
#define MLIR_FUSE_KERNELOPS_TD

include "Dialect/Kernel/KernelBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kernel_KernelOp : Kernel_Op<"kernel", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, IsolatedFromAbove,
    NoMemoryEffect, NoTerminator, SingleBlock]> {
  let summary = "Code over axes with symbolic extents";
  let description = [{
    The body takes the inputs, outputs and scalars. In its index expressions
    `d0, d1, ...` are the axes, then the op's `with` operands, and `s0, s1, ...`
    are the `sizes`. A value varies over the axes that its operands do, less
    those that a reduction removes. That alone decides which loop computes it.

    `offsets` maps each buffer's indices to an element offset from a 16-byte
    boundary. No index exceeds the largest of `bounds`.

    The other attributes are what passes have decided:
    - `shape_class` and `typical`: the sizes that this variant is made for.
    - `assume_zero` and `assume_nonnegative`: facts that have yet to be guarded.
    - `roles`: which of M, N, K, L and the batch each axis will be part of. Such
      a kernel can only run as tiled products.
    - `collapsed`: the axes are rows, inner and parts; or with a contraction M,
      N, K, L, the batch, and the parts of a sum.
    - `ranges`: the least, typical and greatest extent of each leading axis.
    - `wide_indices`: 32 bits may be too few for an index.
    - `auxiliary`: it finishes another kernel, so no forced schedule applies.
    - `row_start`: the offset of a row's first element in the widest access, if
      the schedule peels.
    - `vectorized`: its layouts may have lanes.
    - `grid` and `shared_bytes`: its workgroups, and the memory of each.
  }];
  let arguments = (ins Variadic<Fuse_Tensor>:$inputs,
                       Variadic<Fuse_Tensor>:$outputs,
                       Variadic<AnyType>:$scalars,
                       Variadic<Index>:$sizes,
                       AffineMapAttr:$extents,
                       AffineMapArrayAttr:$offsets,
                       AffineMapAttr:$bounds,
                       DefaultValuedAttr<Kernel_Level, "Level::Points">:$level,
                       DefaultValuedStrAttr<StrAttr, "">:$description,
                       OptionalAttr<Kernel_ShapeClass>:$shape_class,
                       OptionalAttr<DenseI64ArrayAttr>:$typical,
                       OptionalAttr<AffineMapAttr>:$assume_zero,
                       OptionalAttr<AffineMapAttr>:$assume_nonnegative,
                       OptionalAttr<DenseI64ArrayAttr>:$roles,
                       UnitAttr:$collapsed,
                       OptionalAttr<DenseI64ArrayAttr>:$ranges,
                       UnitAttr:$wide_indices,
                       UnitAttr:$auxiliary,
                       OptionalAttr<Kernel_ScheduleAttr>:$schedule,
                       OptionalAttr<AffineMapAttr>:$row_start,
                       UnitAttr:$vectorized,
                       OptionalAttr<AffineMapAttr>:$grid,
                       OptionalAttr<I64Attr>:$shared_bytes);
  let results = (outs Variadic<Fuse_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`of` $level^)? (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)`
    (`scalars` `(` $scalars^ `:` type($scalars) `)`)?
    (`sizes` `(` $sizes^ `)`)? `->` type($results)
    `\n` ` ` ` ` ` ` ` ` `axes` custom<Exprs>($extents)
    `offsets` custom<ExprLists>($offsets) `bounds` custom<Exprs>($bounds)
    (`class` $shape_class^)? (`assume_zero` custom<Exprs>($assume_zero)^)?
    (`assume_nonnegative` custom<Exprs>($assume_nonnegative)^)?
    (`roles` $roles^)? (`collapsed` $collapsed^)? (`ranges` $ranges^)?
    (`\n` ` ` ` ` ` ` ` ` `schedule` `` $schedule^)?
    (`row_start` custom<Exprs>($row_start)^)? (`vectorized` $vectorized^)?
    (`grid` custom<Exprs>($grid)^)?
    attr-dict-with-keyword $region
  }];
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "ValueRange":$inputs, "ValueRange":$outputs,
      "ValueRange":$scalars, "ValueRange":$sizes, "const Properties &":$others)>];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
    unsigned getNumAxes() { return getExtents().getNumResults(); }
    unsigned getNumBuffers() {
      return getInputs().size() + getOutputs().size();
    }
    /// The range of an axis that has one.
    ExtentRange getRange(unsigned axis);
    void setRanges(ArrayRef<ExtentRange> ranges);
  }];
}

def Kernel_VariantsOp : Kernel_Op<"variants", [
    DestinationStyleOpInterface, NoMemoryEffect, NoRegionArguments, SingleBlock]> {
  let summary = "Several ways to write the same outputs";
  let description = [{
    The first region whose kernels' facts hold is the one that runs.
  }];
  let arguments = (ins Variadic<Fuse_Tensor>:$outputs);
  let results = (outs Variadic<Fuse_Tensor>:$results);
  let regions = (region VariadicRegion<SizedRegion<1>>:$variants);
  let assemblyFormat = [{
    `outs` `(` $outputs `:` type($outputs) `)` `->` type($results)
    attr-dict-with-keyword $variants
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
  }];
}

// An op with index expressions. `with` holds subscripts that come from data,
// already in range. Loops add `at`, with an operand for each axis: either a
// tile of positions, or a scalar to which each element adds its offset in the
// layout. The lanes of a vector lie at consecutive positions, which for one
// thread are along `lane_axis`.
class Kernel_IndexedOp<string mnemonic, list<Trait> traits, dag own,
                       string head, string tail>
    : Kernel_Op<mnemonic,
                traits # [AttrSizedOperandSegments, Kernel_InKernel]> {
  let arguments = !con(own, (ins AffineMapAttr:$map, Variadic<AnyType>:$with,
                                 Variadic<AnyType>:$at,
                                 OptionalAttr<I64Attr>:$lane_axis));
  let assemblyFormat = head # [{
    custom<Exprs>($map) (`with` `(` $with^ `:` type($with) `)`)?
    (`at` `(` $at^ `:` type($at) `)`)?
  }] # tail;
  let hasVerifier = 1;
}

def Kernel_LoadOp : Kernel_IndexedOp<"load", [NoMemoryEffect],
    (ins Fuse_Tensor:$buffer, Optional<AnyType>:$mask,
         OptionalAttr<ConfinedAttr<I64Attr, [IntPowerOf2]>>:$wide,
         UnitAttr:$reversed, UnitAttr:$nontemporal,
         OptionalAttr<I64Attr>:$axis),
    "$buffer ``", [{
      (`if` $mask^ `:` type($mask))? (`in_order` $axis^)? attr-dict
      `:` type($buffer) `->` type($result)
    }]> {
  let summary = "Elements of an input";
  let description = [{
    Where the mask is false nothing is read, and the result is 0. `wide`
    promises that the lanes are adjacent in memory, from a multiple of that many
    elements; `reversed` ones descend. Caches need not keep what is
    `nontemporal`.

    A load `in_order` reads an output instead, and sees what the earlier points
    along that axis have stored.
  }];
  let results = (outs AnyType:$result);
}

def Kernel_StoreOp : Kernel_IndexedOp<"store", [MemoryEffects<[MemWrite]>],
    (ins AnyType:$value, Fuse_Tensor:$buffer, Optional<AnyType>:$mask,
         DenseI64ArrayAttr:$over,
         OptionalAttr<ConfinedAttr<I64Attr, [IntPowerOf2]>>:$wide,
         UnitAttr:$nontemporal, OptionalAttr<I64Attr>:$axis),
    "$value `,` $buffer ``", [{
      (`if` $mask^ `:` type($mask))? `over` $over (`in_order` $axis^)? attr-dict
      `:` type($value) `,` type($buffer)
    }]> {
  let summary = "Stores one element for each point of the axes `over`";
  let description = [{
    Where the mask is false, the element stays as it is. Loops add masks for the
    points past an extent. Before them only a put has one, and its subscript.
    Of the points along the axis `in_order`, a later one stores later.
  }];
}

def Kernel_AddressOp : Kernel_IndexedOp<"address", [Pure],
    (ins Fuse_Tensor:$buffer), "$buffer ``",
    "attr-dict `:` type($buffer) `->` type($result)"> {
  let summary = "Pointers to elements of a buffer";
  let results = (outs AnyType:$result);
}

def Kernel_PositionOp : Kernel_IndexedOp<"position", [Pure], (ins), "",
                                         "attr-dict `:` type($result)"> {
  let summary = "An index expression as an integer";
  let results = (outs AnyType:$result);
}

def Kernel_WithinOp : Kernel_IndexedOp<"within", [Pure], (ins), "",
                                       "attr-dict `:` type($result)"> {
  let summary = "Whether all the expressions are at least 0";
  let results = (outs AnyType:$result);
}

def Kernel_RequireOp
    : Kernel_Op<"require", [Kernel_InKernel, MemoryEffects<[MemWrite]>]> {
  let summary = "Reports an error at the next synchronization unless it holds";
  let arguments = (ins SignlessIntegerOrIndexLike:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
  let hasVerifier = 1;
}

def Kernel_ReduceOp : Kernel_Op<"reduce", [
    AttrSizedOperandSegments, Kernel_InKernel, Pure, SingleBlock]> {
  let summary = "A reduction whose result later ops may use";
  let description = [{
    The body and `identity` are those of `fuse.reduce`. Without an identity the
    reduction is ordered, and needs `init`. A `partial` one covers one part of
    its axis.

    The online forms take one input and keep more state, which the body merges:
    `exp_sum` (online softmax) keeps `m = max(x)` and `sum(exp(x - m))`;
    `moments` (Welford) keeps the count, the mean and the sum of squared
    deviations.

    On tiles it removes those digits of its axis that the result's layout lacks:
    registers and lanes within a thread, and then threads. In loops any
    reduction may add to an `init`, and leave out the vectors whose mask is
    false. With `first_only`, only the first thread along the axis is sure to
    get the total.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<AnyType>:$inits,
                       Optional<AnyType>:$mask, DenseI64ArrayAttr:$over,
                       OptionalAttr<ArrayAttr>:$identity,
                       OptionalAttr<Kernel_Form>:$form, UnitAttr:$partial,
                       UnitAttr:$first_only);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`partial` $partial^)? $inputs (`init` `(` $inits^ `:` type($inits) `)`)?
    (`if` $mask^ `:` type($mask))? `over` $over (`as` $form^)?
    (`identity` $identity^)? `:` functional-type($inputs, $results)
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    bool isOrdered() { return !getIdentityAttr(); }
    /// The axis that it runs along in a collapsed kernel.
    unsigned getAxis() { return getOver().front(); }
  }];
}

def Kernel_ScanOp : Kernel_Op<"scan", [
    AttrSizedOperandSegments, Kernel_InKernel, Pure, SingleBlock]> {
  let summary = "The running reduction along an axis";
  let description = [{
    The body and `identity` are those of `fuse.scan`. With `init` it covers one
    part of its axis, and goes on from the total of the parts before; a
    `partial` one covers one part in any case.

    If the schedule looks back, workgroups post their totals in the records at
    `mailbox`, one for each part of the row, which start as zeros.

    In loops it covers one tile, and needs `init`. Its results are then followed
    by the totals, which are the `init` of the next tile.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<AnyType>:$inits,
                       Optional<AnyType>:$mailbox, Optional<AnyType>:$part,
                       I64Attr:$axis, ArrayAttr:$identity, UnitAttr:$partial);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`partial` $partial^)? $inputs (`init` `(` $inits^ `:` type($inits) `)`)?
    (`mailbox` $mailbox^ `[` $part `]` `:` type($mailbox) `,` type($part))?
    `along` $axis `identity` $identity `:` functional-type($inputs, $results)
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// Parts form a tree, with so many bits of their number to a level.
    static constexpr int64_t kLevelBits = 5;
    /// The 32-bit words of a total, and the i64s of a record. Its first is the
    /// ticket counter, and then come the totals of each level.
    int64_t getTotalWords();
    int64_t getRecordSize();
  }];
}

def Kernel_SortOp : Kernel_Op<"sort", [Kernel_InKernel, Pure, SingleBlock]> {
  let summary = "A row, sorted in workgroup memory";
  let description = [{
    The body and the attributes are those of `fuse.sort_by`. That the axis is no
    longer than `capacity` is a promise. Loops have no such op: one sweep stores
    the row, a bitonic network or counting sorts it, and later sweeps load it.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, I64Attr:$axis,
                       ConfinedAttr<I64Attr, [IntPowerOf2]>:$capacity,
                       ArrayAttr:$padding, UnitAttr:$bitonic,
                       OptionalAttr<ConfinedAttr<I64Attr, [
                           IntMinValue<1>, IntMaxValue<9>]>>:$digit_bits);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`bitonic` $bitonic^)? $inputs `along` $axis `capacity` $capacity
    `padding` $padding `:` functional-type($inputs, $results)
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
}

def Kernel_ContractOp : Kernel_Op<"contract", [Kernel_InKernel, Pure]> {
  let summary = "The sum along one axis of a product";
  let description = [{
    It sums along K, with `lhs` along M and `rhs` along N. A `chained` one sums
    along N, with `rhs` along L. Both operands are extended, with their sign, to
    the type of the result.

    In loops it covers one tile of that axis, and adds to `init`. Once it has an
    `intrinsic`, its operands lie where that wants them: in the registers of the
    threads that multiply them or, for `wgmma`, in workgroup memory.
  }];
  let arguments = (ins AnyType:$lhs, AnyType:$rhs, Optional<AnyType>:$init,
                       OptionalAttr<Kernel_Intrinsic>:$intrinsic,
                       UnitAttr:$chained);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    (`chained` $chained^)? $lhs `,` $rhs
    (`init` `(` $init^ `:` type($init) `)`)? (`by` $intrinsic^)?
    attr-dict `:` `(` type($lhs) `,` type($rhs) `)` `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The axis that it sums along.
    unsigned getDepth() { return getChained() ? matmul::N : matmul::K; }
    /// The other axis of the operand `number`.
    unsigned getSide(unsigned number) {
      return number ? matmul::columnsOf(getDepth()) : matmul::M;
    }
  }];
}

def Kernel_WeightOp : Kernel_Op<"weight", [
    Kernel_InKernel, Pure, AllTypesMatch<["source", "maximum"]>]> {
  let summary = "`exp((source - maximum) * scale)`, before the maximum is known";
  let description = [{
    `maximum` is that of `source` along N, with infinities taken as the largest
    finite values. Only sums along N may need the result, and each term must be
    proportional to it. Loops then weigh from a value near the maximum so far,
    and rescale those sums whenever that moves. An `approximate` weight may use
    the hardware's exponential. The result may be wider than the operands.
  }];
  let arguments = (ins AnyType:$source, AnyType:$maximum, F64Attr:$scale,
                       UnitAttr:$approximate);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    (`approximate` $approximate^)? $source `,` $maximum `scale` $scale attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Kernel_StridesOp : Kernel_Op<"strides", [Pure]> {
  let summary = "Where the elements of a strided argument lie";
  let description = [{
    In elements: how far the first is past a 16-byte boundary, the distance
    between the two farthest apart, and the stride of each axis.
  }];
  let arguments = (ins Fuse_Tensor:$source);
  let results = (outs Index:$lead, Index:$span, Variadic<Index>:$strides);
  let assemblyFormat =
      "$source attr-dict `:` type($source) `->` `[` type($strides) `]`";
  let hasVerifier = 1;
}

def Kernel_LaunchOp : Kernel_Op<"launch", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>, NoMemoryEffect]> {
  let summary = "Runs a `gpu.func` on tensors";
  let description = [{
    The results are the arguments at `writes`, afterwards. A kernel that has
    `faults` takes the address of the fault word as one more argument.
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Index:$grid,
                       ConfinedAttr<I64Attr, [IntPositive]>:$threads,
                       Variadic<AnyType>:$arguments, DenseI64ArrayAttr:$writes,
                       DictionaryAttr:$faults);
  let results = (outs Variadic<Fuse_Tensor>:$results);
  let assemblyFormat = [{
    $kernel `grid` $grid `threads` $threads ` ` `(` $arguments `)`
    `writes` $writes `faults` $faults attr-dict
    `:` functional-type($arguments, $results)
  }];
  let hasVerifier = 1;
}

#endif // MLIR_FUSE_KERNELOPS_TD
