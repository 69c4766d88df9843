// The passes from primitives to launches, in the order in which they run.

#ifndef MLIR_FUSE_TRANSFORMS_PASSES_TD
#define MLIR_FUSE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def ResolveSizesPass : Pass<"fuse-resolve-sizes"> {
  let summary = "Make the sizes of primitives explicit, and assert their needs";
  let description = [{
    Afterwards no size is read from a primitive's result, `fuse.broadcast_size`
    is gone, and each equality or bound that a primitive needs is proved, or is
    asserted before it. A primitive on an empty tensor becomes a fill.

    ```mlir
    %y = fuse.map %a, %b ...      =>    %n = tensor.dim %a, %c0
    %n = tensor.dim %y, %c0             %m = tensor.dim %b, %c0
                                        %same = arith.cmpi eq, %n, %m
                                        cf.assert %same, "sizes differ ..."
                                        %y = fuse.map %a, %b ...
    ```
  }];
  let dependentDialects = ["::mlir::fuse::FuseDialect"];
}

// Each of these first resolves whatever sizes are still open.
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

    ```mlir
    %e = fuse.map %x ...          =>    %y = fuse.trace {
    %t = fuse.view %e ...                 %e = fuse.map %x ...
    %y = fuse.map %t ...                  %t = fuse.view %e ...
                                          %r = fuse.map %t ...
                                          fuse.yield %r
                                        }
    ```
  }];
}

def ReduceOnReadPass : FusionPass<"fuse-reduce-on-read"> {
  let summary = "Fuse reductions with their producers, consumers and siblings";
  let description = [{
    Producers run inside a reduction's loads, and consumers on its result.
    Reductions over the same rows share a trace, whether or not one needs the
    other, and so do reductions along the columns of those rows. Afterwards
    every primitive is in a trace.

    ```mlir
    %e = fuse.trace {             =>    %s = fuse.trace {
      %r = fuse.map %x ...                %r = fuse.map %x ...
      fuse.yield %r                       %t = fuse.reduce %r axes [1] ...
    }                                     fuse.yield %t
    %s = fuse.reduce %e axes [1] ...    }
    ```
  }];
}

def NarrowBoundariesPass : FusionPass<"fuse-narrow-boundaries"> {
  let summary = "Cut between two traces at the narrowest value";
  let description = [{
    Where a chain of maps runs from one trace into another, maps move across
    the boundary, either way, so that the value in memory has the fewest bytes.

    ```mlir
    %s = fuse.trace -> f32 {      =>    %h = fuse.trace -> f16 {
      fuse.reduce ...                     fuse.reduce ...
    }                                     fuse.map { arith.truncf }
    %y = fuse.trace {                   }
      fuse.map %s { arith.truncf }      %y = fuse.trace {
      ...                                 ...
    }                                   }
    ```
  }];
}

def IsolatePass : Pass<"fuse-isolate"> {
  let summary = "Give each primitive a trace of its own, for unfused runs";
  let description = [{
    Views stay with their readers, and a matrix product with its sum. The
    function is marked so that its launches are not merged either.

    ```mlir
    %e = fuse.map %x ...          =>    %e = fuse.trace { fuse.map %x ... }
    %y = fuse.map %e ...                %y = fuse.trace { fuse.map %e ... }
    ```
  }];
  let dependentDialects = ["::mlir::fuse::FuseDialect"];
}

// Each of these first runs the stages before it that a kernel still lacks,
// except that none vectorizes unless it is asked to.
class KernelPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::mlir::fuse::kernel::KernelDialect", "::mlir::gpu::GPUDialect",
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
