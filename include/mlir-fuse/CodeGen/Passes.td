// The passes from kernels to code objects.

#ifndef MLIR_FUSE_CODEGEN_PASSES_TD
#define MLIR_FUSE_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

// Each leaves host code and converted kernels alone. A math op becomes a call
// to a placeholder, such as `@"math.exp:f32"`, which is expanded on LLVM IR.
class ConversionPass<string name, string usual>
    : Pass<name, "::mlir::ModuleOp"> {
  let options = [
    Option<"target", "target", "std::string", [{""}],
           "The chip; by default the module's fuse.target, or else " # usual>
  ];
}

def ConvertToRocdlPass : ConversionPass<"fuse-convert-to-rocdl", "gfx942"> {
  let summary = "Convert each kernel to the LLVM and ROCDL dialects";
  let description = [{
    Lowers `gpu`, `amdgpu` and the core dialects. A butterfly shuffle becomes
    DPP or a lane permutation where the chip has one.

    ```mlir
    %t = gpu.thread_id x
    %y, %valid = gpu.shuffle xor %x, %c1, %c64 : i32
    // becomes
    %t = rocdl.workitem.id.x : i32
    %y = rocdl.update.dpp %zero, %x with 177, 15, 15, true : i32
    ```
  }];
}

def ConvertToNvvmPass : ConversionPass<"fuse-convert-to-nvvm", "sm_90"> {
  let summary = "Convert each kernel to the LLVM and NVVM dialects";
  let description = [{
    Lowers `gpu` and the core dialects. An `nvvm` op for which LLVM has no
    intrinsic becomes inline PTX. Over 48 KB of workgroup memory becomes dynamic
    shared memory, aligned to 1,024 bytes.

    ```mlir
    gpu.func @kernel() workgroup(%tile : memref<65536xi8, 3>) kernel
    // becomes
    llvm.mlir.global external @workgroup_memory()
        {addr_space = 3 : i32, alignment = 1024} : !llvm.array<0 x i8>
    llvm.func @kernel() attributes {fuse.dynamic_workgroup_bytes = 65536}
    ```
  }];
}

def ConvertToLlvmPass : ConversionPass<"fuse-convert-to-llvm", "cpu"> {
  let summary = "Convert each kernel to a CPU function in the LLVM dialect";
  let description = [{
    The function runs one block, whose index is its last argument, and keeps
    workgroup memory on its stack.

    ```mlir
    gpu.func @kernel(%x: !llvm.ptr) workgroup(%tile : memref<8xf32, 3>) kernel
    // becomes
    llvm.func @kernel(%x: !llvm.ptr, %block: i64) {
      %tile = llvm.alloca %c8 x f32 {alignment = 64}
    ```
  }];
}

class BinaryPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let options = [
    Option<"fastMath", "fast-math", "bool", "false",
           "Allow contraction and approximate math">
  ];
}

def EmitBinariesPass : BinaryPass<"fuse-emit-binaries"> {
  let summary = "Compile each converted gpu.module into a gpu.binary";
  let description = [{
    Runs LLVM for the chip that `fuse.target` names. Distinct kernels compile in
    parallel, and equal ones once. A kernel is named after its description, and
    its launches get that name and its dynamic workgroup memory.

    ```mlir
    gpu.module @k0 { llvm.func @kernel(...) }
    // becomes
    gpu.binary @k0 [#gpu.object<#rocdl.target<chip = "gfx942">, ...>]
    ```
  }];
}

def GenerateCodePass : BinaryPass<"fuse-generate-code"> {
  let summary = "Compile each gpu.module for the chip that fuse.target names";
  let description = [{
    The stage that ends `--fuse-gpu-pipeline`: the target's conversion, for each
    kernel that still lacks it, and then `--fuse-emit-binaries`.
  }];
}

#endif // MLIR_FUSE_CODEGEN_PASSES_TD
