// The passes from primitives to launches, in the order in which they run.

#ifndef MLIR_FUSE_TRANSFORMS_PASSES_TD
#define MLIR_FUSE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class FusionPass<string name> : Pass<name> {
  let dependentDialects = ["::mlir::fuse::FuseDialect"];
  let options = [
    Option<"explain", "explain", "bool", "false",
           "Emit a remark for each trace, and for each refusal to fuse">
  ];
}

def ElementwisePass : FusionPass<"fuse-elementwise"> {
  let summary = "Group maps, views and gathers into traces";
  let description = [{
    Fuses by dataflow, in every block below the op that it runs on. A trace may
    have several inputs and results, and yields only what is used outside it.
    Reductions are left alone.
  }];
}

def ReduceOnReadPass : FusionPass<"fuse-reduce-on-read"> {
  let summary = "Fuse reductions with their producers, consumers and siblings";
  let description = [{
    Producers run inside a reduction's loads, and consumers on its result.
    Reductions over the same rows share a trace, whether or not one needs the
    other, and so do reductions along the columns of those rows. Afterwards
    every primitive is in a trace.
  }];
}

def IsolatePass : Pass<"fuse-isolate"> {
  let summary = "Give each primitive a trace of its own, for unfused runs";
  let dependentDialects = ["::mlir::fuse::FuseDialect"];
}

// Each of these first runs the steps before it that a kernel still lacks,
// except that none vectorizes unless it is asked to.
class KernelPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::mlir::fuse::FuseDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
  let options = [
    Option<"target", "target", "std::string", [{""}],
           "The chip; by default the module's fuse.target, or else gfx942">,
    Option<"schedule", "schedule", "std::string", [{""}],
           "Schedule fields to force, such as 'width=2,inner_threads=32'">,
    Option<"explain", "explain", "bool", "false",
           "Emit a remark with each kernel's schedule">
  ];
}

def OutlinePass : KernelPass<"fuse-outline"> {
  let summary = "Turn each trace into a loop-free kernel";
}

def SchedulePass : KernelPass<"fuse-schedule"> {
  let summary = "Specialize kernels on their shape class, and pick schedules";
}

def VectorizePass : KernelPass<"fuse-vectorize"> {
  let summary = "Widen the values of loop-free kernels into vectors";
  let description = [{
    A kernel that already has loops or metadata is an error.
  }];
}

def GenerateLoopsPass : KernelPass<"fuse-generate-loops"> {
  let summary = "Spread kernels over workgroups, threads and loops";
}

def GenerateMetadataPass : KernelPass<"fuse-generate-metadata"> {
  let summary = "Turn index maps into addresses, and kernels into gpu.func";
}

def PlanBuffersPass : KernelPass<"fuse-plan-buffers"> {
  let summary = "Allocate buffers, and launch with gpu.launch_func";
}

#endif // MLIR_FUSE_TRANSFORMS_PASSES_TD
