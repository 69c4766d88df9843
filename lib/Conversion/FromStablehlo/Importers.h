// The importers of StableHLO's ops, by family, and what they share.

#ifndef MLIR_FUSE_CONVERSION_FROMSTABLEHLO_IMPORTERS_H
#define MLIR_FUSE_CONVERSION_FROMSTABLEHLO_IMPORTERS_H

#include "Conversion/FromStablehlo/HostValues.h"

namespace mlir::fuse::hlo {

/// Builds what replaces an op, or records in the op why it cannot. All operands
/// and results are tensors that primitives take, and their numbers are as the
/// table in FromStablehlo.cpp says.
using OpImporter = Replacement(PrimitiveBuilder &b, HloOp &op);

//===- Elementwise.cpp ----------------------------------------------------===//

bool isElementwise(const HloOp &op);
OpImporter importElementwise, importBitcast;

/// Runs `body`, a region of `op` whose ops are elementwise, on scalars that
/// stand for elements of `types`. After a problem the results are zeros.
SmallVector<Value> evaluateBody(ScalarBuilder &s, HloOp &op, Block &body,
                                ValueRange arguments, TypeRange types);

/// Orders floats as integers: -NaN < -inf < -0.0 < 0.0 < inf < NaN.
Value getTotalOrderKey(ScalarBuilder &s, Value x);

//===- SpecialFunctions.cpp -----------------------------------------------===//

Value buildErfInv(ScalarBuilder &s, Value x);
Value buildLogGamma(ScalarBuilder &s, Value x);
Value buildDigamma(ScalarBuilder &s, Value x);
Value buildPolygamma(ScalarBuilder &s, Value order, Value x);
/// Hurwitz's zeta function: the sum of `(q + k) ^ -x` over all `k >= 0`.
Value buildZeta(ScalarBuilder &s, Value x, Value q);
Value buildBesselI1e(ScalarBuilder &s, Value x);

//===- Layout.cpp ---------------------------------------------------------===//

OpImporter importConstant, importIota, importDimensionSize, importBroadcast,
    importReshape, importTranspose, importReverse, importSlice,
    importConcatenate, importPad, importIdentity;

/// Puts the 0-d tensor `fill` around `input`, and lays its elements `steps`
/// apart. A negative amount cuts elements off.
Value buildPad(PrimitiveBuilder &b, Value input, Value fill,
               ArrayRef<OpFoldResult> low, ArrayRef<OpFoldResult> high,
               ArrayRef<int64_t> steps);

//===- Indexing.cpp and Scatter.cpp ---------------------------------------===//

OpImporter importDynamicSlice, importDynamicUpdateSlice, importGather,
    importScatter;

//===- Reductions.cpp -----------------------------------------------------===//

OpImporter importReduce, importDot;

/// Reduces `inputs` along `axes` with `body`, starting from `inits`, which have
/// the shape of the results. Elements at which the optional `mask` is false
/// take no part.
Replacement buildReduce(PrimitiveBuilder &b, HloOp &op, Block &body,
                        ValueRange inputs, ValueRange inits,
                        ArrayRef<int64_t> axes, Value mask = {});

/// Like `buildSumOfProducts`, with the accumulator that suits `result`.
Value buildContraction(PrimitiveBuilder &b, Value lhs, Value rhs,
                       ArrayRef<int64_t> axes, Type result);

/// Warns if an op that compares all pairs, for want of a primitive of its own,
/// has so many positions in `shape` that it takes very long.
void warnIfQuadratic(PrimitiveBuilder &b, HloOp &op,
                     ArrayRef<OpFoldResult> shape);

//===- Windows.cpp, Scans.cpp and Sorts.cpp -------------------------------===//

OpImporter importConvolution, importReduceWindow, importSelectAndScatter;
OpImporter importScan, importSort, importTopK, importApproxTopK;

/// What `body` does to two elements of that type, if it is one common op.
std::optional<Combiner> matchCombiner(Block &body, Type element);

/// The inclusive scan of `input` along `axis`. `body` is associative, and takes
/// the later element first.
Value buildScan(PrimitiveBuilder &b, HloOp &op, Block &body, Value input,
                int64_t axis, bool reverse);

//===- ControlFlow.cpp and Calls.cpp --------------------------------------===//

OpImporter importWhile, importCase, importShapeAssertion;

/// Copies the ops of `block` to the insertion point, and gives what it returns.
SmallVector<Value> cloneBody(OpBuilder &builder, Block &block,
                             ValueRange arguments);

/// Inlines the calls and composites below `module`, but for recursive ones.
void inlineCalls(Operation *module);

} // namespace mlir::fuse::hlo

#endif // MLIR_FUSE_CONVERSION_FROMSTABLEHLO_IMPORTERS_H
