// The ops that move tiles between registers, threads and workgroup memory, and
// those that threads carry out together.
//
// A tile is a tensor with a layout. A scalar is a tile without digits, except
// that it may differ from thread to thread, as a loop's position often does.

#ifndef MLIR_FUSE_TILEOPS_TD
#define MLIR_FUSE_TILEOPS_TD

include "Dialect/Kernel/KernelBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Kernel_Op<mnemonic, traits # [Kernel_InKernel]>;

def Tile_Pointer : Type<CPred<"::llvm::isa<::mlir::LLVM::LLVMPointerType>($_self)">,
                        "a pointer">;
def Tile_Number : AnyTypeOf<[I32, I64]>;

//===- Layouts ------------------------------------------------------------===//

class Tile_RearrangingOp<string mnemonic> : Tile_Op<mnemonic, [Pure]> {
  let arguments = (ins AnyType:$source);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_BroadcastOp : Tile_RearrangingOp<"broadcast"> {
  let summary = "Repeats a tile along more axes, or a splat in every lane";
}

def Tile_ConvertLayoutOp : Tile_RearrangingOp<"convert_layout"> {
  let summary = "The same elements in another layout";
  let description = [{
    It only renames registers if both layouts have the same thread digits.
    Otherwise the tile passes through workgroup memory, for which only a wave
    has to wait if each wave keeps its elements.
  }];
}

def Tile_SliceOp : Tile_Op<"slice", [Pure]> {
  let summary = "The part of a tile from `offset` on, along one axis";
  let description = [{
    Only the slowest digit of registers can be cut, so no element moves. If
    digits of threads are slower still, each of those threads cuts its own part.
  }];
  let arguments = (ins AnyType:$source, I64Attr:$axis, I64Attr:$offset);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $source `along` $axis `from` $offset attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_ThreadOffsetOp : Tile_Op<"thread_offset", [Pure]> {
  let summary = "The offset of this thread's first element, in a layout's one axis";
  let arguments = (ins Kernel_LayoutAttr:$layout);
  let results = (outs Tile_Number:$result);
  let assemblyFormat = "`(` qualified($layout) `)` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tile_PositionsOp : Tile_Op<"positions", [Pure]> {
  let summary = "The positions of a thread's vectors, given that of its first";
  let arguments = (ins Tile_Number:$first);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$first attr-dict `:` type($first) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_InsideOp : Tile_Op<"inside", [Pure]> {
  let summary = "Which positions are below `end`";
  let description = [{
    Those in a thread's first `known` registers are, and need no test.
  }];
  let arguments = (ins AnyType:$positions, Tile_Number:$end,
                       DefaultValuedAttr<I64Attr, "0">:$known);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $positions `,` $end (`known` $known^)? attr-dict
    `:` type($positions) `,` type($end) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_AnyOp : Tile_Op<"any", [Pure]> {
  let summary = "Whether a condition holds for some element of this thread";
  let arguments = (ins AnyType:$condition);
  let results = (outs I1:$result);
  let assemblyFormat = "$condition attr-dict `:` type($condition)";
  let hasVerifier = 1;
}

//===- Workgroup memory ---------------------------------------------------===//

def Tile_AllocOp : Tile_Op<"alloc"> {
  let summary = "A buffer in workgroup memory";
  let description = [{
    It stays until a `dealloc`, or else to the end of the kernel. `offset` is
    its place in the workgroup's memory, once it has one.
  }];
  let arguments = (ins
      DefaultValuedAttr<ConfinedAttr<I64Attr, [IntPowerOf2]>, "16">:$alignment,
      OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$offset);
  let results = (outs Res<Kernel_SharedType, "", [MemAlloc]>:$result);
  let builders = [OpBuilder<(ins "SharedType":$type, CArg<"int64_t", "16">:$alignment),
                            [{ build($_builder, $_state, type, alignment, nullptr); }]>];
  let assemblyFormat = "(`at` $offset^)? attr-dict `:` qualified(type($result))";
}

def Tile_DeallocOp : Tile_Op<"dealloc", [MemoryEffects<[MemWrite]>]> {
  let summary = "Waits for all threads, and frees buffers for later ones";
  let arguments = (ins Variadic<Kernel_SharedType>:$buffers);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers)";
  let hasVerifier = 1;
}

def Tile_SelectStageOp : Tile_Op<"select_stage", [
    Pure, TypesMatchWith<"the result is one stage", "buffer", "result",
        "::llvm::cast<SharedType>($_self).withStages(1)">]> {
  let summary = "One stage of a buffer";
  let arguments = (ins Kernel_SharedType:$buffer, Tile_Number:$stage);
  let results = (outs Kernel_SharedType:$result);
  let assemblyFormat = [{
    $buffer `[` $stage `]` attr-dict `:` qualified(type($buffer)) `,` type($stage)
  }];
}

def Tile_ReinterpretOp : Tile_Op<"reinterpret", [Pure]> {
  let summary = "The bytes of a buffer, as another matrix";
  let arguments = (ins Kernel_SharedType:$buffer);
  let results = (outs Kernel_SharedType:$result);
  let assemblyFormat = [{
    $buffer attr-dict `:` qualified(type($buffer)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

class Tile_HandOverOp<string mnemonic>
    : Tile_Op<mnemonic, [MemoryEffects<[MemWrite]>]> {
  let arguments = (ins Variadic<Kernel_SharedType>:$buffers);
  let assemblyFormat = "$buffers attr-dict `:` type($buffers)";
}

def Tile_AcquireOp : Tile_HandOverOp<"acquire"> {
  let summary = "Waits until all threads have filled the buffers";
  let description = [{
    What fills them stands earlier in the same block, and depends on nothing
    that is read from them. So it may be moved to an earlier trip of its loop,
    or to other threads.
  }];
}

def Tile_ReleaseOp : Tile_HandOverOp<"release"> {
  let summary = "Lets acquired buffers be filled again";
}

def Tile_WaveBarrierOp : Tile_Op<"wave_barrier", [MemoryEffects<[MemWrite]>]> {
  let summary = "Orders the accesses of one wave to workgroup memory";
  let assemblyFormat = "attr-dict";
}

def Tile_BallotOp : Tile_Op<"ballot", [MemoryEffects<[MemWrite]>]> {
  let summary = "A bit for each thread of the wave: whether its condition holds";
  let arguments = (ins I1:$condition);
  let results = (outs AnyTypeOf<[I32, I64]>:$result);
  let assemblyFormat = "$condition attr-dict `:` type($result)";
}

// `at` places the tile along the buffer's slow and fast axes, as it does for a
// load. In a buffer of several panels, or a swizzled one, they are scalars that
// share no bit with an offset in the tile.
def Tile_LoadSharedOp : Tile_Op<"load_shared", [MemoryEffects<[MemRead]>]> {
  let summary = "A tile from workgroup memory";
  let description = [{
    With `matrices`, the layout is that of an operand of `mma_sync`, and a wave
    loads four matrices of 8 rows by 16 bytes at a time.
  }];
  let arguments = (ins Kernel_SharedType:$buffer, Variadic<AnyType>:$at,
                       UnitAttr:$matrices);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $buffer (`at` `(` $at^ `:` type($at) `)`)? attr-dict
    `:` qualified(type($buffer)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_StoreSharedOp : Tile_Op<"store_shared", [MemoryEffects<[MemWrite]>]> {
  let summary = "Stores a tile in workgroup memory";
  let arguments = (ins AnyType:$value, Kernel_SharedType:$buffer,
                       Variadic<AnyType>:$at);
  let assemblyFormat = [{
    $value `,` $buffer (`at` `(` $at^ `:` type($at) `)`)? attr-dict
    `:` type($value) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_AsyncCopyOp : Tile_Op<"async_copy", [MemoryEffects<[MemWrite]>]> {
  let summary = "Starts to copy a tile into workgroup memory, past the registers";
  let description = [{
    Each address stands for as many adjacent elements as its splat digit covers.
    Where the mask is false, nothing is read and zeros are stored.
  }];
  let arguments = (ins AnyType:$addresses, Kernel_SharedType:$buffer,
                       Optional<AnyType>:$mask);
  let assemblyFormat = [{
    $addresses `to` $buffer (`if` $mask^ `:` type($mask))? attr-dict
    `:` type($addresses) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_CommitCopiesOp : Tile_Op<"commit_copies", [MemoryEffects<[MemWrite]>]> {
  let summary = "Ends a group of loads and copies that are in flight together";
  let assemblyFormat = "attr-dict";
}

def Tile_AwaitCopiesOp : Tile_Op<"await_copies", [MemoryEffects<[MemWrite]>]> {
  let summary = "Waits until at most `pending` groups of copies are in flight";
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "`pending` $pending attr-dict";
}

// An op that gives its operands back, and that no compiler moves them across.
class Tile_PinningOp<string mnemonic, dag own, string head>
    : Tile_Op<mnemonic, [MemoryEffects<[MemWrite]>,
          AllMatch<["$sums.getTypes()", "$results.getTypes()"],
                   "its results have the types of its operands">]> {
  let arguments = !con((ins Variadic<AnyType>:$sums), own);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = head # [{
    attr-dict ( ` ` `(` $sums^ `)` `:` functional-type($sums, $results))?
  }];
}

def Tile_AwaitProductsOp : Tile_PinningOp<"await_products",
    (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$pending), "`pending` $pending"> {
  let summary = "Waits until at most `pending` contractions are still running";
  let description = [{
    Only `wgmma` goes on after its op. The results are `sums`, once other ops
    may read them.
  }];
  let builders = [OpBuilder<(ins "int64_t":$pending, CArg<"ValueRange", "{}">:$sums),
      [{ build($_builder, $_state, sums.getTypes(), sums, pending); }]>];
}

def Tile_PinOp : Tile_PinningOp<"pin", (ins), ""> {
  let summary = "Has values computed by here, where a compiler might put that off";
}

//===- Producers ----------------------------------------------------------===//

// A signal is 8 bytes of workgroup memory. It counts arrivals, and starts its
// next phase when `count` have come.
def Tile_InitSignalOp : Tile_Op<"init_signal", [MemoryEffects<[MemWrite]>]> {
  let summary = "Starts the first phase of a signal";
  let arguments = (ins Tile_Pointer:$signal,
                       ConfinedAttr<I64Attr, [IntPositive]>:$count);
  let assemblyFormat = "$signal `count` $count attr-dict `:` type($signal)";
}

def Tile_ArriveOp : Tile_Op<"arrive", [MemoryEffects<[MemWrite]>]> {
  let summary = "Arrives at a signal, at once or when this thread's copies end";
  let arguments = (ins Tile_Pointer:$signal, UnitAttr:$after_copies);
  let assemblyFormat =
      "$signal (`after_copies` $after_copies^)? attr-dict `:` type($signal)";
}

def Tile_AwaitSignalOp : Tile_Op<"await_signal", [MemoryEffects<[MemWrite]>]> {
  let summary = "Waits while the phase of a signal has the parity `parity`";
  let description = [{
    With `copies`, a contraction may then read what was copied before that.
  }];
  let arguments = (ins Tile_Pointer:$signal, I32:$parity, UnitAttr:$copies);
  let assemblyFormat = [{
    $signal `parity` $parity (`copies` $copies^)? attr-dict `:` type($signal)
  }];
}

def Tile_TensorMapOp : Tile_Op<"tensor_map"> {
  let summary = "Describes a matrix in memory for bulk copies into `buffer`";
  let description = [{
    The matrix starts at `base`, and its rows are `pitch` elements apart. Only
    the producer's wave number `wave` makes the description, and only it may use
    the result. It is drafted in `buffer`, and kept as entry `entry` of `table`,
    which has 128 bytes for each entry and 128 more.
  }];
  let arguments = (ins Tile_Pointer:$base, I32:$rows, I32:$columns, I32:$pitch,
                       Kernel_SharedType:$buffer, Tile_Pointer:$table,
                       I32:$entry,
                       ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<3>]>:$wave);
  let results = (outs Res<Tile_Pointer, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $base `[` $rows `,` $columns `]` `pitch` $pitch `for` $buffer
    `in` $table `[` $entry `]` `wave` $wave attr-dict
    `:` type($base) `,` qualified(type($buffer)) `,` type($table) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_BulkCopyOp : Tile_Op<"bulk_copy", [MemoryEffects<[MemWrite]>]> {
  let summary = "Starts to fill a buffer from a tensor map, by NVIDIA's TMA";
  let description = [{
    The matrix is taken to start `pieces` times 16 bytes later than its map says.
    What lies past its last row or column is zero. With a `signal`, one thread
    makes the copy, which counts as one arrival there when it is done.
  }];
  let arguments = (ins Tile_Pointer:$map, I32:$row, I32:$column, I32:$pieces,
                       Kernel_SharedType:$buffer, Optional<Tile_Pointer>:$signal);
  let assemblyFormat = [{
    $map `[` $row `,` $column `]` `after` $pieces `to` $buffer
    (`signal` $signal^ `:` type($signal))? attr-dict
    `:` type($map) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_SetRegistersOp
    : Tile_Op<"set_registers", [MemoryEffects<[MemWrite]>]> {
  let summary = "Four waves give up registers, or take `more` that others did";
  let arguments = (ins
      ConfinedAttr<I64Attr, [IntMinValue<24>, IntMaxValue<256>]>:$count,
      UnitAttr:$more);
  let assemblyFormat = "$count (`more` $more^)? attr-dict";
}

def Tile_UnitCountOp : Tile_Op<"unit_count", [Pure]> {
  let summary = "The compute units of the device that runs the kernel";
  let results = (outs Tile_Number:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

//===- One thread ---------------------------------------------------------===//

def Tile_SharedAddressOp : Tile_Op<"shared_address", [Pure]> {
  let summary = "A pointer to a byte of a buffer";
  let arguments = (ins Kernel_SharedType:$buffer, Tile_Number:$bytes);
  let results = (outs Tile_Pointer:$result);
  let assemblyFormat = [{
    $buffer `[` $bytes `]` attr-dict
    `:` qualified(type($buffer)) `,` type($bytes) `->` type($result)
  }];
}

def Tile_CopyOp : Tile_Op<"copy", [MemoryEffects<[MemWrite]>]> {
  let summary = "One thread's piece of an `async_copy`";
  let arguments = (ins Tile_Pointer:$source, Tile_Pointer:$destination,
                       I64Attr:$bytes, Optional<I1>:$mask);
  let assemblyFormat = [{
    $source `to` $destination `bytes` $bytes (`if` $mask^)? attr-dict
    `:` type($source) `,` type($destination)
  }];
  let hasVerifier = 1;
}

def Tile_LoadMatricesOp : Tile_Op<"load_matrices", [MemoryEffects<[MemRead]>]> {
  let summary = "A wave's load of four matrices of 8 rows by 16 bytes";
  let description = [{
    Thread `l` of the wave gives the address of row `l mod 8` of matrix `l / 8`,
    and gets word `l mod 4` of row `l / 4` of each.
  }];
  let arguments = (ins Tile_Pointer:$address, UnitAttr:$transposed);
  let results = (outs I32:$first, I32:$second, I32:$third, I32:$fourth);
  let assemblyFormat =
      "$address (`transposed` $transposed^)? attr-dict `:` type($address)";
}

def Tile_AllReduceOp : Tile_Op<"all_reduce", [
    AttrSizedOperandSegments, MemoryEffects<[MemWrite]>, SingleBlock]> {
  let summary = "Combines values over the threads of one digit, in a fixed order";
  let description = [{
    Each lane is combined by itself. If the threads span waves, they exchange
    their values through `scratch`, which has a row for each word and wave, and
    a column for each group of threads that is combined. In a cluster the same
    threads of all its workgroups take part, and each of those has rows too.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs,
                       Optional<Kernel_SharedType>:$scratch,
                       ConfinedAttr<I64Attr, [IntPowerOf2]>:$threads,
                       ConfinedAttr<I64Attr, [IntPowerOf2]>:$stride,
                       UnitAttr:$first_only);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $inputs `threads` $threads `by` $stride
    (`through` $scratch^ `:` qualified(type($scratch)))?
    `:` functional-type($inputs, $results) attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The type of `scratch` for inputs of these types; null if none is needed.
    static SharedType getScratchType(TypeRange inputs, int64_t threads,
                                     int64_t stride, const Schedule &schedule);
  }];
}

def Tile_MmaOp : Tile_Op<"mma", [AttrSizedOperandSegments,
                                 MemoryEffects<[MemWrite]>]> {
  let summary = "One matrix instruction";
  let description = [{
    The operands are this thread's fragments, in the order of the registers of
    the instruction's layouts. `wgmma` takes descriptors of workgroup memory
    instead, but for a `chained` one's `lhs`, and `k_major` tells for each
    whether memory runs along the sum.
  }];
  let arguments = (ins Kernel_Intrinsic:$intrinsic, TypeAttr:$operand_type,
                       Variadic<AnyType>:$lhs, Variadic<AnyType>:$rhs,
                       Variadic<AnyType>:$inits,
                       OptionalAttr<DenseBoolArrayAttr>:$k_major,
                       UnitAttr:$chained);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $intrinsic $operand_type ` ` `(` $lhs `:` type($lhs) `)`
    ` ` `(` $rhs `:` type($rhs) `)` `init` `(` $inits `)` attr-dict
    `:` functional-type($inits, $results)
  }];
  let hasVerifier = 1;
}

#endif // MLIR_FUSE_TILEOPS_TD
