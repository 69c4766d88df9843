// A function, seen as a tile-scheduling problem.

#ifndef MLIR_FUSE_LIB_TILINGPASSES_PROGRAM_H
#define MLIR_FUSE_LIB_TILINGPASSES_PROGRAM_H

#include "mlir-fuse/Tiling/Problem.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {
namespace tiling = mlir_fuse::tiling;

inline constexpr StringLiteral machineAttrName = "fuse.machine";
/// The numbers that the problem gives to ops and tensors, where they are not
/// those of their places in the function.
inline constexpr StringLiteral opNumbersAttrName = "fuse.op_numbers";
inline constexpr StringLiteral tensorNumbersAttrName = "fuse.tensor_numbers";

struct TilingProgram {
  func::FuncOp function;
  tiling::Problem problem;
  /// By op. It is null for a copy, which is added where a returned tensor is
  /// also read, because the model stores only the tensors that nobody reads.
  std::vector<Operation *> ops;
  std::vector<Value> values; ///< By tensor. A copy has that of its source.
  std::vector<int> returned; ///< By result: its tensor, or -1 for no op's.
};

/// Reads the one function of `module` that has a `fuse.machine`.
FailureOr<TilingProgram> readProgram(ModuleOp module);

/// Reports an error of the libraries that are free of MLIR.
template <typename Outcome>
LogicalResult check(const Outcome &outcome, Location loc,
                    const Twine &prefix = "") {
  if (outcome.failed())
    return emitError(loc, prefix + outcome.getError().message);
  return success();
}

} // namespace mlir::fuse

#endif // MLIR_FUSE_LIB_TILINGPASSES_PROGRAM_H
