// The passes between fuse functions and tile schedules.

#ifndef MLIR_FUSE_TILING_PASSES_TD
#define MLIR_FUSE_TILING_PASSES_TD

include "mlir/Pass/PassBase.td"

def ImportTilingProblemPass
    : Pass<"fuse-import-tiling-problem", "::mlir::ModuleOp"> {
  let summary = "Add a function that computes a tile-scheduling problem";
  let description = [{
    The tensors are f32. A problem does not say what its pointwise ops compute,
    so one with a single input becomes a `fuse.relu`, and any other a sum.
  }];
  let dependentDialects = [
    "::mlir::func::FuncDialect", "::mlir::fuse::FuseDialect"
  ];
  let options = [
    Option<"problemFile", "problem", "std::string", "", "The file to read">,
    Option<"functionName", "name", "std::string", "\"main\"",
           "The name of the new function">
  ];
}

def ExportTilingProblemPass
    : Pass<"fuse-export-tiling-problem", "::mlir::ModuleOp"> {
  let summary = "Write the function that has a fuse.machine as a problem";
  let options = [
    Option<"problemFile", "problem", "std::string", "\"-\"",
           "The file to write">
  ];
}

def ApplyTileSchedulePass
    : Pass<"fuse-apply-tile-schedule", "::mlir::ModuleOp"> {
  let summary = "Turn the function that has a fuse.machine into tiled loops";
  let description = [{
    Slow memory is the default memory space, fast memory is space 1, and the
    ephemeral pieces that the model does not count are in space 2. Each load
    and store of the model is one `linalg.copy`.
  }];
  let dependentDialects = [
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::fuse::FuseDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"
  ];
  let options = [
    Option<"solutionFile", "solution", "std::string", "",
           "The schedule to apply; without it, the pass searches for one">,
    Option<"steps", "steps", "uint32_t", "100000", "The budget of that search">
  ];
}

#endif // MLIR_FUSE_TILING_PASSES_TD
