// Kernels: the work of one point, and the launches that kernels become.
// All of this syntax is internal.

#ifndef MLIR_FUSE_KERNELOPS_TD
#define MLIR_FUSE_KERNELOPS_TD

include "mlir-fuse/Dialect/Dialect.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Fuse_ScheduleAttr : AttrDef<Fuse_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "Every speed decision about a kernel";
  let parameters = (ins "::mlir::fuse::Schedule":$value);
  let hasCustomAssemblyFormat = 1;
}

def Fuse_KernelOp : Fuse_Op<"kernel", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, IsolatedFromAbove,
    NoMemoryEffect, NoTerminator, SingleBlock]> {
  let summary = "Loop-free code over axes with symbolic extents";
  let description = [{
    The body takes the inputs, outputs and scalars. In its index expressions
    `d0, d1, ...` are the axes, then the op's `with` operands, and `s0, s1, ...`
    are the `sizes`. A value varies over the axes that its operands do, less
    those that a fold removes. That alone decides which loop computes it.

    `layouts` maps each buffer's indices to an element offset from a 16-byte
    boundary. No index exceeds the largest of `reach`. A scheduled kernel has
    three axes: rows, inner, and the parts into which one of them is split.
    `row_start` is the offset of a row's first element in the widest access, if
    the schedule peels. `grid` appears with the loops.
  }];
  let arguments = (ins Variadic<Fuse_Tensor>:$inputs,
                       Variadic<Fuse_Tensor>:$outputs,
                       Variadic<AnyType>:$scalars,
                       Variadic<Index>:$sizes,
                       AffineMapAttr:$extents,
                       AffineMapArrayAttr:$layouts,
                       AffineMapAttr:$reach,
                       OptionalAttr<Fuse_ScheduleAttr>:$schedule,
                       OptionalAttr<AffineMapAttr>:$row_start,
                       UnitAttr:$vectorized,
                       OptionalAttr<AffineMapAttr>:$grid);
  let results = (outs Variadic<Fuse_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)`
    (`scalars` `(` $scalars^ `:` type($scalars) `)`)?
    (`sizes` `(` $sizes^ `)`)? `->` type($results)
    `\n` ` ` ` ` ` ` ` ` `axes` custom<Exprs>($extents)
    `layouts` custom<ExprLists>($layouts) `reach` custom<Exprs>($reach)
    (`\n` ` ` ` ` ` ` ` ` `schedule` `` $schedule^)?
    (`row_start` custom<Exprs>($row_start)^)? (`vectorized` $vectorized^)?
    (`grid` custom<Exprs>($grid)^)? attr-dict-with-keyword $region
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
    unsigned getNumAxes() { return getExtents().getNumResults(); }
    unsigned getNumBuffers() {
      return getInputs().size() + getOutputs().size();
    }
  }];
}

// An op with index expressions. `with` holds subscripts that come from data,
// already in range. Loops add `at`, the values of the axes at the first lane.
// Vectorization adds `lane_axis`, the axis along which the lanes run.
class Fuse_IndexedOp<string mnemonic, list<Trait> traits, dag own, string head,
                     string tail>
    : Fuse_Op<mnemonic, traits # [AttrSizedOperandSegments]> {
  let arguments = !con(own, (ins AffineMapAttr:$map, Variadic<AnyType>:$with,
                                 Variadic<AnyType>:$at,
                                 OptionalAttr<I64Attr>:$lane_axis));
  let assemblyFormat = head # [{
    custom<Exprs>($map) (`with` `(` $with^ `:` type($with) `)`)?
    (`at` `(` $at^ `:` type($at) `)`)?
  }] # tail;
}

def Fuse_ReadOp : Fuse_IndexedOp<"read", [NoMemoryEffect],
    (ins Fuse_Tensor:$buffer, Optional<AnyType>:$mask,
         OptionalAttr<I64Attr>:$wide, UnitAttr:$reversed, UnitAttr:$across,
         UnitAttr:$last_use),
    "$buffer ``", [{
      (`if` $mask^ `:` type($mask))? attr-dict `:` type($buffer) `->`
      type($result)
    }]> {
  let summary = "One element of a buffer";
  let description = [{
    Where the mask is false nothing is read, and the result is 0. With `wide`,
    the lanes are adjacent in memory, from a multiple of that many elements;
    `reversed` ones descend. With `across`, it is the neighbours along the other
    axis that are adjacent. `last_use` says that caches need not keep the data.
  }];
  let results = (outs AnyType:$result);
}

def Fuse_WriteOp : Fuse_IndexedOp<"write", [MemoryEffects<[MemWrite]>],
    (ins AnyType:$value, Fuse_Tensor:$buffer, DenseI64ArrayAttr:$over,
         OptionalAttr<I64Attr>:$wide),
    "$value `,` $buffer ``",
    "`over` $over attr-dict `:` type($value) `,` type($buffer)"> {
  let summary = "Stores one element for each point of the axes `over`";
}

def Fuse_PositionOp : Fuse_IndexedOp<"position", [Pure], (ins), "",
                                     "attr-dict `:` type($result)"> {
  let summary = "An index expression as an i64";
  let results = (outs AnyType:$result);
}

def Fuse_WithinOp : Fuse_IndexedOp<"within", [Pure], (ins), "",
                                   "attr-dict `:` type($result)"> {
  let summary = "Whether all the expressions are at least 0";
  let results = (outs AnyType:$result);
}

def Fuse_RequireOp : Fuse_Op<"require", [MemoryEffects<[MemWrite]>]> {
  let summary = "Reports an error at the next synchronization unless it holds";
  let arguments = (ins AnyType:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}

def Fuse_FoldOp
    : Fuse_Op<"fold", [AttrSizedOperandSegments, Pure, SingleBlock]> {
  let summary = "A reduction whose result later ops may use";
  let description = [{
    The body and `identity` are those of `fuse.reduce`; only an ordered fold has
    `init`. A `partial` fold covers one part of its axis.

    Two forms take one input and keep more state, which the body merges:
    "exp_sum" keeps `m = max(x)` and `sum(exp(x - m))`; "moments" keeps the
    count, the mean and the sum of squared deviations.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs, Variadic<AnyType>:$inits,
                       DenseI64ArrayAttr:$over,
                       OptionalAttr<ArrayAttr>:$identity,
                       OptionalAttr<StrAttr>:$form, UnitAttr:$partial);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`partial` $partial^)? ($form^)? $inputs
    (`init` `(` $inits^ `:` type($inits) `)`)? `over` $over
    (`identity` $identity^)? `:` functional-type($inputs, $results)
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    static constexpr StringLiteral expSum = "exp_sum", moments = "moments";
    bool isOrdered() { return !getIdentityAttr(); }
  }];
}

def Fuse_ContractOp : Fuse_Op<"contract", [Pure]> {
  let summary = "The sum along K of a product, in a tiled kernel";
  let description = [{
    The kernel's axes are M, N, K, the batch, and the shares into which K is
    split. `lhs` does not vary over N, nor `rhs` over M. Both are extended, with
    their sign, to the type of the result. Each of the three has its own lanes.
  }];
  let arguments = (ins AnyType:$lhs, AnyType:$rhs);
  let results = (outs AnyType:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def Fuse_SourceOp : Fuse_Op<"source", [Pure]> {
  let summary = "The address from which a read of one piece takes its lanes";
  let arguments = (ins AnyType:$read);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$read attr-dict `:` type($read) `->` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Whether `value` is what one unconditional load gives.
    static bool isOneLoad(Value value);
  }];
}

def Fuse_LayoutOp : Fuse_Op<"layout", [Pure]> {
  let summary = "Where the elements of a strided argument lie";
  let description = [{
    In elements: how far the first is past a 16-byte boundary, the distance
    between the two farthest apart, and the stride of each axis.
  }];
  let arguments = (ins Fuse_Tensor:$source);
  let results = (outs Index:$lead, Index:$span, Variadic<Index>:$strides);
  let assemblyFormat =
      "$source attr-dict `:` type($source) `->` `[` type($strides) `]`";
}

def Fuse_LaunchOp : Fuse_Op<"launch", [NoMemoryEffect]> {
  let summary = "Runs a `gpu.func` on tensors";
  let description = [{
    The results are the arguments at `writes`, afterwards. A kernel that has
    `faults` takes the address of the fault word as one more argument.
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Index:$grid, I64Attr:$threads,
                       Variadic<AnyType>:$arguments, DenseI64ArrayAttr:$writes,
                       DictionaryAttr:$faults);
  let results = (outs Variadic<Fuse_Tensor>:$results);
  let assemblyFormat = [{
    $kernel `grid` $grid `threads` $threads ` ` `(` $arguments `)`
    `writes` $writes `faults` $faults attr-dict
    `:` functional-type($arguments, $results)
  }];
}

#endif // MLIR_FUSE_KERNELOPS_TD
