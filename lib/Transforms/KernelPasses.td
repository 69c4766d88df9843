// The small passes of which the public kernel passes are made, in the order in
// which they run. They are internal, as is the syntax in their examples. Each
// leaves alone a kernel that has had it, or is not ready for it. They work for
// the chip that the module's `fuse.target` names.

#ifndef MLIR_FUSE_TRANSFORMS_KERNELPASSES_TD
#define MLIR_FUSE_TRANSFORMS_KERNELPASSES_TD

include "mlir/Pass/PassBase.td"

class SmallPass<string name, string what, list<Option> flags = []>
    : Pass<"fuse-" # name, "::mlir::ModuleOp"> {
  let summary = what;
  let options = flags;
  let dependentDialects = [
    "::mlir::fuse::kernel::KernelDialect", "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}

def Forced : Option<"schedule", "schedule", "std::string", [{""}],
                    "Schedule fields to force, such as 'width=2'">;
def Explain : Option<"explain", "explain", "bool", "false",
                     "Emit a remark for each decision">;

//===- fuse-outline -------------------------------------------------------===//

def FormKernelsPass
    : SmallPass<"form-kernels", "Turn each trace into a loop-free kernel"> {
  let description = [{
    Views and reshapes become the indices of loads.
    ```
    fuse.trace {                          kernel axes [8, 4] {
      %t = fuse.view %x (i, j) -> (j, i)    %a = load %x[d1, d0]
      %y = fuse.map %t { math.exp }   =>    %b = math.exp %a
    }                                       store %b, %y[d0, d1] over [0, 1] }
    ```
  }];
}

def UnnestReductionsPass : SmallPass<"unnest-reductions",
    "Write out a reduction inside another, or give it a kernel in front"> {
  let description = [{
    ```
    %a = load %x[d0, d1, d2]              %a0 = load %x[d0, d1, 0]
    %s = reduce %a over [2] { addf }  =>  %a1 = load %x[d0, d1, 1]
    reduce %s over [1] { maximumf }       reduce (addf %a0, %a1) over [1]
    ```
  }];
}

def SlideWindowsPass : SmallPass<"slide-windows",
    "Write out a small window, and let neighbouring points share their loads"> {
  let description = [{
    ```
    axes [1024, 1024, 3]                  axes [512, 1024, 1]
    %a = load %x[d0 + d2, d1]             %a0 = load %x[d0 * 2, d1]  ...
    %s = reduce %a over [2] { addf }  =>  %a3 = load %x[d0 * 2 + 3, d1]
    store %s, %y[d0, d1]                  store %a0 + %a1 + %a2, %y[d0 * 2, d1]
                                          store %a1 + %a2 + %a3, %y[d0 * 2 + 1, d1]
    ```
    A product that is worth tiles is left as it is.
  }];
}

def HoistReciprocalsPass : SmallPass<"hoist-reciprocals",
    "Divide a row by its sum with one reciprocal"> {
  let description = [{
    ```
    %s = reduce %e over [1] { addf }      %r = divf 1, %s    // once a row
    %p = divf %e, %s                  =>  %p = mulf %e, %r
    ```
    Both are first scaled by a power of two if `%r` would not be a normal number.
  }];
}

def CopyCarriedPass : SmallPass<"copy-carried",
    "Copy the tensors whose memory a loop or a branch cannot take over"> {
  let description = [{
    A loop owns what it carries, as do a branch and a private function what they
    give back. So each such operand must be the last use of a tensor that its
    own function may overwrite.
    ```
    func @f(%x) {                         %c = kernel ins(%x)       // a copy
      scf.for ... iter_args(%s = %x)  =>  scf.for ... iter_args(%s = %c)
    ```
    A call gets a dense copy of a strided argument.
  }];
}

def UpdateInPlacePass : SmallPass<"update-in-place",
    "Write only the elements that an update of a dead tensor changes"> {
  let description = [{
    ```
    kernel ins(%row, %cache) outs(%new) axes [4096, 128]
      %m = within [d0 - 5, 5 - d0]                kernel outs(%cache) axes [1, 128]
      %v = select %m, %row[d1], %cache[d0, d1]  =>
      store %v, %new[d0, d1]                        store %row[d1], %cache[5, d1]
    ```
  }];
}

def AssignDestinationsPass : SmallPass<"assign-destinations",
    "Store results into the arguments that the signature names or donates"> {
  let description = [{
    ```
    func @f(%x {fuse.donated}) {
      %e = tensor.empty()
      kernel ins(%x) outs(%e)         =>  kernel ins(%x) outs(%x)
    ```
    Where the argument is still needed, a copy at the end puts the result there.
  }];
}

//===- fuse-schedule ------------------------------------------------------===//

def SeparateLayoutsPass : SmallPass<"separate-layouts",
    "Take apart a kernel whose accesses no one schedule suits"> {
  let description = [{
    ```
    %s = reduce %x over [1, 3]    =>  %p = reduce %x over [1]   // d3 is short
                                      %s = reduce %p over [3]   // second kernel
    ```
    A large transposed store beside a reduction also gets a kernel of its own.
  }];
}

def SpecializePass
    : SmallPass<"specialize", "Give each kernel a variant for each shape class"> {
  let description = [{
    ```
    kernel axes [s0, s1]          =>  variants {
    // The example is 1 x 512.          kernel axes [1, s1] class example
                                            assume_zero [s0 - 1] }
    ```
  }];
}

def FindMasksPass : SmallPass<"find-masks",
    "Turn comparisons of positions into index facts"> {
  let description = [{
    ```
    %c = cmpi sgt, (position [d1]), (position [d0])     %m = within [d0 - d1]
    %y = select %c, %fill, %x                       =>  %y = select %m, %x, %fill
    ```
    It works on kernels with `roles`, whose loops can skip tiles.
  }];
}

def FormContractionsPass : SmallPass<"form-contractions",
    "Make contractions of sums of products", [Forced, Explain]> {
  let description = [{
    ```
    %p = mulf %a, %b                      // axes M, N, K, L, batch, parts
    %s = reduce %p over [2] { addf }  =>  %s = contract %a, %b
    ```
    Any other reduction along K, such as the norm of an operand, gets a kernel
    of its own in front.
  }];
}

def FactorSumsPass : SmallPass<"factor-sums",
    "Take what needs a whole row out of the sums along it"> {
  let description = [{
    ```
    %m = reduce %x { maximumf }           %m = reduce %x { maximumf }
    %e = exp (subf %x, %m)                %w = weight %x, %m
    %s = reduce %e { addf }           =>  %s = reduce %w { addf }
    %p = divf %e, %s                      %t = contract chained %w, %v
    %o = contract chained %p, %v          %o = divf %t, %s
    ```
    Three sweeps along N become one.
  }];
}

def CollapseAxesPass
    : SmallPass<"collapse-axes", "Merge the axes into rows and inner"> {
  let description = [{
    ```
    axes [2, 8, 64]                       axes [16, 64, 1] collapsed
    %a = load %x[d0, d1, d2]          =>  %a = load %x[d0 floordiv 8, d0 mod 8, d1]
    reduce %a over [2]                    reduce %a over [1]
    ```
    Only a transposition keeps two axes in a kernel without reductions, and on
    the CPU a broadcast. Rows that read the same part of a large operand become
    neighbours.
  }];
}

def AssumeAlignmentPass : SmallPass<"assume-alignment",
    "Take sizes to be multiples of the vector width, where an access gains"> {
  let description = [{
    ```
    axes [64, s0, 1]              =>  axes [64, (s0 floordiv 4) * 4, 1]
                                      assume_zero [s0 mod 4]
    ```
  }];
}

def PackOperandsPass : SmallPass<"pack-operands",
    "Copy a large product's misaligned operands into aligned, padded rows"> {
  let description = [{
    ```
                                          kernel { store (load %x if k < 1027), %t }
    kernel axes [.., .., 1027, ..]    =>  kernel axes [.., .., 1032, ..]
      contract (load %x), ...               contract (load %t), ...
    ```
  }];
}

def ClassifyExtentsPass : SmallPass<"classify-extents",
    "Choose the range of each extent, and the width of indices", [Forced]> {
  let description = [{
    A range takes in all the powers of two that would get the same schedule.
    ```
    axes [64, s0, 1]              =>  ranges [64, 64, 64, 513, 1024, 1024]
    // The example is 1000.           assume_nonnegative [s0 - 513, 1024 - s0]
    ```
  }];
}

def SeparateColumnsPass : SmallPass<"separate-columns",
    "Give column reductions a kernel, if rows are too long to hold", [Forced]> {
  let description = [{
    ```
    %r = reduce %x over [1]           %r = reduce %x over [1]
    %c = reduce %x over [0]       =>  %c = reduce %x over [1]  // second kernel,
                                                               // axes swapped
    ```
  }];
}

def ChooseSchedulePass
    : SmallPass<"choose-schedule", "Pick each kernel's schedule", [Forced]> {
  let description = [{
    ```
    axes [4096, 1024, 1]          =>  schedule<vector_axis = inner, width = 4,
    ranges [...]                               inner_threads = 64, ...>
    ```
  }];
}

def MakeOnlinePass : SmallPass<"make-online",
    "Save a sweep by online softmax or Welford's variance"> {
  let description = [{
    ```
    %m = reduce %x { maximumf }       %max, %sum = reduce %x as exp_sum
    %e = exp(%x - %m)             =>  %s = %sum * exp(%max - %m)
    %s = reduce %e { addf }
    ```
  }];
}

def SplitReductionsPass : SmallPass<"split-reductions",
    "Add the kernel that finishes a reduction over several workgroups"> {
  let description = [{
    ```
    schedule<split = 4>               %p = reduce partial %x over [1]
    %s = reduce %x over [1]       =>  store %p, %parts[d0, d2]
                                      %s = reduce %parts over [1]  // second kernel
    ```
    Split-K is the same for a contraction, whose epilogue moves to that kernel.
  }];
}

def NarrowTypesPass : SmallPass<"narrow-types",
    "Narrow positions, and the operands of matrix instructions"> {
  let description = [{
    ```
    %a = extf %h : f16 to f32
    contract %a, %b : (f32, f32)  =>  contract %h, %g : (f16, f16) -> f32
    ```
    With 32-bit indices, an argmax also carries its position in 32 bits.
  }];
}

def EmitGuardsPass : SmallPass<"emit-guards",
    "Turn variants into branches, and their facts into a guard", [Explain]> {
  let description = [{
    ```
    variants {                            scf.if (%n mod 4 == 0) {
      kernel assume_zero [s0 mod 4]   =>    kernel
    }, { kernel }                         } else { kernel }
    ```
  }];
}

//===- fuse-vectorize -----------------------------------------------------===//

def AssignLayoutsPass : SmallPass<"assign-layouts",
    "Make a tile of each value of a loop-free kernel",
    [Option<"vectorize", "vectorize", "bool", "true",
            "Give the tiles lanes, in place of more registers">]> {
  let description = [{
    ```
    schedule<width = 4, row_threads = 128>
    %a = load %x[d0] -> f32       =>  %a = load %x[d0] {wide = 4} ->
        tensor<512xf32, #fuse_kernel.layout<d0 = [thread 128 by 1, lane 4]>>
    ```
  }];
}

//===- fuse-generate-loops ------------------------------------------------===//

def TileLoopsPass
    : SmallPass<"tile-loops", "Put the tile into a grid and its loops"> {
  let description = [{
    ```
    %a = load %x[d0, d1]              %own = scf.for %j iter_args(%sum = 0) {
    %s = reduce %a over [1]       =>    %a = load %x[d0, d1] at(%i, positions %j)
                                        yield reduce %a init(%sum) over [1] }
                                      %s = reduce %own over [1]  // across threads
    ```
  }];
}

def StagePass : SmallPass<"stage",
    "Pass tiles that other threads need through workgroup memory"> {
  let description = [{
    ```
    %a = load %x                      async_copy (address %x) to %buffer
    contract %a, %b init(%s)      =>  acquire %buffer
                                      %f = load_shared %buffer
                                      contract %f, %g init(%s) by mma_sync
                                      release %buffer
    ```
  }];
}

def CopyInBulkPass : SmallPass<"copy-in-bulk",
    "Leave the copies of boxes to the tensor memory accelerator"> {
  let description = [{
    ```
                                              %map = tensor_map %x[512, 64] pitch 64
    scf.for {                                 scf.for {
      %p = address %x[d0, d2] at(%m, %k)  =>
      async_copy %p to %buffer }                bulk_copy %map[%m, %k] to %buffer }
    ```
  }];
}

def SpecializeWavesPass : SmallPass<"specialize-waves",
    "Leave the filling of buffers to a producer's waves"> {
  let description = [{
    ```
    scf.for {                 if (is a producer) {        } else {
      copy to %buffer           scf.for {                   scf.for {
      acquire %buffer    =>       await_signal %empty[s]      await_signal %full[s]
      multiply                    copy to %buffer[s]          multiply
      release %buffer }           arrive %full[s] }           arrive %empty[s] } }
    ```
  }];
}

def PipelinePass : SmallPass<"pipeline",
    "Load later tiles while a contraction works on one"> {
  let description = [{
    ```
    scf.for %k {                      scf.for %k = 0 to 2 { copy(%k) }
      copy(%k)                        scf.for %k {
      acquire                     =>    await_copies pending 1, gpu.barrier
      multiply                          copy(%k + 2) to stage (%k + 2) mod 3
      release }                         multiply from stage %k mod 3 }
    ```
    With one stage, or outside an innermost loop, `acquire` and `release` become
    barriers.
  }];
}

def DistributePass
    : SmallPass<"distribute", "Turn tiles into the registers of one thread"> {
  let description = [{
    ```
    // d1 = [reg 2, thread 32 by 1, lane 4]
    %e = math.exp %a                  %e0 = math.exp %a0 : vector<4xf32>
    %s = reduce %e over [1]       =>  %e1 = math.exp %a1 : vector<4xf32>
                                      %t = ...   // the sum of those 8 lanes
                                      %s = all_reduce %t threads 32 by 1
    ```
  }];
}

def AllocateSharedPass
    : SmallPass<"allocate-shared", "Place the buffers in workgroup memory"> {
  let description = [{
    ```
    %a = alloc; %b = alloc            %a = alloc at 0; %b = alloc at 1024
    dealloc %a, %b                =>  gpu.barrier
    %c = alloc                        %c = alloc at 0
    ```
  }];
}

//===- fuse-generate-metadata ---------------------------------------------===//

def LowerCollectivesPass : SmallPass<"lower-collectives",
    "Lower what threads do together to gpu, nvvm and amdgpu ops"> {
  let description = [{
    ```
    all_reduce %x threads 2 by 1  =>  %y = gpu.shuffle xor %x, 1;  addf %x, %y
    mma mfma_cdna3 f16 ...        =>  amdgpu.mfma 16x16x16 ...
    ```
  }];
}

def LowerAddressesPass : SmallPass<"lower-addresses",
    "Turn index maps into addresses, and kernels into gpu.func"> {
  let description = [{
    ```
    offsets ([d0 * s0 + d1])          gpu.func(%x: !llvm.ptr, %n: i32)
    load %x[d0, d1] at(%i, %j)    =>  llvm.load (getelementptr %x[%i * %n + %j])
    ```
  }];
}

//===- fuse-plan-buffers --------------------------------------------------===//

def MergeLaunchesPass : SmallPass<"merge-launches",
    "Horizontal fusion: let small independent kernels share a launch"> {
  let description = [{
    ```
    launch @a grid 4                  launch @both grid 6
    launch @b grid 2              =>  // if (workgroup < 4) a else b
    ```
  }];
}

def BufferizePass
    : SmallPass<"bufferize", "Allocate buffers, and launch with gpu.launch_func"> {
  let description = [{
    ```
    %e = tensor.empty()               %m = gpu.alloc()
    %r = launch @k (%x, %e)       =>  gpu.launch_func @k args(%x, %m)
    ```
  }];
}

#endif // MLIR_FUSE_TRANSFORMS_KERNELPASSES_TD
