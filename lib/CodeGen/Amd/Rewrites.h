// Rewrites of LLVM IR that save an AMD GPU instructions or waits, and change no
// result.

#ifndef MLIR_FUSE_CODEGEN_AMD_REWRITES_H
#define MLIR_FUSE_CODEGEN_AMD_REWRITES_H

#include "llvm/IR/Function.h"

namespace mlir_fuse::codegen {

/// Hides the additions and multiplications on vectors of f32 from the
/// scalarizer, as calls on pairs; and turns those calls back into arithmetic.
void hideFloatPairs(llvm::Function &kernel);
void revealFloatPairs(llvm::Function &kernel);

/// For chips whose maximum and minimum drop NaN: a tree of maxima looks for NaN
/// in two operands at a time, and not again at each step.
void mergeNaNChecks(llvm::Function &kernel);

/// For chips that cannot convert to bf16: rounds with integers, and leaves out
/// the check for NaN where no NaN could be changed.
void roundToBFloat16WithIntegers(llvm::Function &kernel);

/// Keeps the optimizer from moving the first use of a masked load into the
/// load's branch.
void hideMaskedLoads(llvm::Function &kernel);

/// Moves what packs or unpacks loaded values behind the scheduling barrier that
/// ends their batch.
void deferUsesOfLoads(llvm::Function &kernel);

/// LLVM waits for a direct load before each access to workgroup memory that may
/// alias it, and so would not overlap it with products. This says that none
/// does: a wait and a barrier stand between those that do.
void separateDirectLoads(llvm::Function &kernel);

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_AMD_REWRITES_H
