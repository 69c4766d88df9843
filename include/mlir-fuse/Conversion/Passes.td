// The passes into the primitives, and the way back out to upstream dialects.

#ifndef MLIR_FUSE_CONVERSION_PASSES_TD
#define MLIR_FUSE_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

// Each converts in every block below the op that it runs on, leaves what it
// does not know as it is, and drops dead values.
class ImportPass<string name> : Pass<name> {
  let dependentDialects = ["::mlir::fuse::FuseDialect"];
}

def FromStablehloPass : Pass<"fuse-from-stablehlo"> {
  let summary = "Turn StableHLO and CHLO ops into primitives";
  let description = [{
    Ops are matched by name, so their dialects need not be registered. On a
    module, calls are inlined first. An op that cannot be imported is an error,
    unless it has the unit attribute `fuse.opaque`.

    ```mlir
    %t = "stablehlo.transpose"(%x) <{permutation = array<i64: 1, 0>}>
        : (tensor<2x3xf32>) -> tensor<3x2xf32>
    // becomes
    %t = fuse.view %x at affine_map<(i, j) -> (j, i)>
        : tensor<2x3xf32> to tensor<3x2xf32>
    ```
  }];
  let dependentDialects = [
    "::mlir::fuse::FuseDialect", "::mlir::scf::SCFDialect"
  ];
  let options = [
    Option<"keepForeign", "keep-foreign", "bool", "false",
           "Leave an op that cannot be imported as it is, for the host">
  ];
}

def FromTosaPass : ImportPass<"fuse-from-tosa"> {
  let summary = "Turn TOSA ops into primitives";
}

def FromLinalgPass : ImportPass<"fuse-from-linalg"> {
  let summary = "Turn linalg, tensor, arith and math ops into primitives";
}

def DecomposePass : ImportPass<"fuse-decompose"> {
  let summary = "Inline streams, and turn named ops into primitives";
}

def ShareValuesPass : Pass<"fuse-share-values"> {
  let summary = "Merge the equal primitives and sizes of each block";
}

def ToLinalgPass : Pass<"fuse-to-linalg"> {
  let summary = "Turn every fuse op into upstream ops on tensors";
  let description = [{
    A trace becomes structured ops in destination-passing style, fused as far
    as one linalg op can say. If several remain, they share a `fusion_group`.

    ```mlir
    %sum = linalg.matmul {fusion_group = 0} ins(%x, %w) outs(%zeros)
    %y = linalg.generic ins(%sum, %bias) outs(%empty) attrs = {fusion_group = 0}
    ```

    With `nests`, it becomes one loop nest with no temporary tensors. Fuse ops
    outside traces are lowered without fusion. Size checks become `cf.assert`.
  }];
  let dependentDialects = [
    "::mlir::fuse::FuseDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect"
  ];
  let options = [
    Option<"signless", "signless", "bool", "false",
           "Make all signed and unsigned integers signless, in signatures too">,
    Option<"nests", "nests", "bool", "false",
           "Write each trace as one nest of scalar loops, for a host that "
           "neither tiles nor vectorizes">
  ];
  let statistics = [
    Statistic<"traceCount", "traces", "Traces that were handed back">,
    Statistic<"groupCount", "groups", "Traces that took several linalg ops">
  ];
}

def ToLaunchesPass : Pass<"fuse-to-launches", "::mlir::ModuleOp"> {
  let summary = "Turn traces into kernels that upstream's GPU runtime launches";
  let description = [{
    A function of traces alone then works on memrefs in device memory. Any other
    keeps its signature and its other ops, and calls a function for each run of
    traces, which copies the operands to the device and the results back.

    ```mlir
    %in = bufferization.to_buffer %convolved read_only
    %out = call @main_segment(%in) : (memref<8x64xf32>) -> memref<8xf32>
    %y = bufferization.to_tensor %out restrict writable
    ```
  }];
  let options = [
    Option<"target", "target", "std::string", [{"gfx942"}],
           "The chip to tune the kernels for">,
    Option<"fusion", "fusion", "bool", "true",
           "If false, each primitive gets a kernel of its own">,
    Option<"explain", "explain", "bool", "false",
           "Emit a remark with each kernel's schedule">
  ];
  let statistics = [
    Statistic<"segmentCount", "segments", "Calls out of mixed functions">
  ];
}

#endif // MLIR_FUSE_CONVERSION_PASSES_TD
