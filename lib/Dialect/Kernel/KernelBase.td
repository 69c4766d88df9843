// The fuse_kernel dialect, with its attributes and types. All of it is internal.

#ifndef MLIR_FUSE_KERNELBASE_TD
#define MLIR_FUSE_KERNELBASE_TD

include "mlir-fuse/Dialect/Dialect.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/TensorEncoding.td"

def Kernel_Dialect : Dialect {
  let name = "fuse_kernel";
  let cppNamespace = "::mlir::fuse::kernel";
  let summary = "Kernels, from the work of one point to the work of one thread";
  let dependentDialects = ["::mlir::fuse::FuseDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
  private:
    void addAttributesAndTypes();
    void addTileOps();
  }];
}

class Kernel_Op<string mnemonic, list<Trait> traits = []>
    : Op<Kernel_Dialect, mnemonic, traits>;

// An op that stands somewhere below a kernel.
def Kernel_InKernel : NativeOpTrait<"InKernel"> {
  let cppNamespace = "::mlir::fuse::kernel";
}

class Kernel_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::mlir::fuse::kernel";
}

def Kernel_Level : Kernel_Enum<"Level", "what a kernel's body describes", [
  // The work of one point, in scalars and without loops.
  I32EnumAttrCase<"Points", 0, "points">,
  // The same ops on tiles.
  I32EnumAttrCase<"Tiles", 1, "tiles">,
  // A workgroup's loops over tiles.
  I32EnumAttrCase<"Loops", 2, "loops">,
  // One thread's loops over scalars and vectors.
  I32EnumAttrCase<"Threads", 3, "threads">]>;

def Kernel_ShapeClass : Kernel_Enum<"ShapeClass", "the sizes of a variant", [
  // All sizes and strides.
  I32EnumAttrCase<"General", 0, "general">,
  // Those that are like the examples in the function's signature.
  I32EnumAttrCase<"Example", 1, "example">,
  // Those that are like the kernel's `typical` extents.
  I32EnumAttrCase<"Probe", 2, "probe">]>;

def Kernel_Form : Kernel_Enum<"OnlineForm", "an online reduction", [
  I32EnumAttrCase<"ExpSum", 0, "exp_sum">,
  I32EnumAttrCase<"Moments", 1, "moments">]>;

// The numbers are those of the schedule key `unit`.
def Kernel_Intrinsic : Kernel_Enum<"Intrinsic", "a matrix instruction", [
  I32EnumAttrCase<"Fma", 0, "fma">,
  I32EnumAttrCase<"MmaSync", 1, "mma_sync">,
  I32EnumAttrCase<"Wgmma", 2, "wgmma">,
  I32EnumAttrCase<"Mfma2", 3, "mfma_cdna2">,
  I32EnumAttrCase<"Mfma3", 4, "mfma_cdna3">,
  I32EnumAttrCase<"Wmma3", 5, "wmma_rdna3">,
  I32EnumAttrCase<"Wmma4", 6, "wmma_rdna4">,
  I32EnumAttrCase<"Mfma4", 7, "mfma_cdna4">]>;

def Kernel_ScheduleAttr : AttrDef<Kernel_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "Every speed decision about a kernel";
  let description = [{
    The keys are those of `--schedule`. Fields at their defaults are left out.
    Example: `#fuse_kernel.schedule<vector_axis = inner, width = 4>`
  }];
  let parameters = (ins AttrParameter<"::mlir::fuse::Schedule", "",
                                      "const ::mlir::fuse::Schedule &">:$value);
  let returnType = "::mlir::fuse::Schedule";
  let convertFromStorage = "$_self.getValue()";
  let hasCustomAssemblyFormat = 1;
}

def Kernel_LayoutAttr : AttrDef<Kernel_Dialect, "Layout",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "layout";
  let summary = "Which thread, register and lane hold each element of a tile";
  let description = [{
    An element's offset along each axis is a number in mixed radix, whose digits
    are listed from slow to fast. Layout.h explains their kinds.
    Example: `#fuse_kernel.layout<d0 = [thread 2 by 128],
                                  d1 = [reg 4, thread 128 by 1, lane 4]>`
  }];
  let parameters = (ins AttrParameter<"::mlir::fuse::kernel::Layout", "",
      "const ::mlir::fuse::kernel::Layout &">:$value);
  let returnType = "::mlir::fuse::kernel::Layout";
  let convertFromStorage = "$_self.getValue()";
  let hasCustomAssemblyFormat = 1;
}

def Kernel_SharedType : TypeDef<Kernel_Dialect, "Shared"> {
  let mnemonic = "shared";
  let summary = "a matrix in workgroup memory";
  let description = [{
    Its `rows` lie along the kernel's axis `slow`, and its `columns` along the
    axis `fast`. It is cut into panels whose rows have `run` adjacent elements
    and then `padding` bytes. If `swizzle` is above 1, the 16-byte pieces of a
    row are permuted by the number of its 128-byte line, so that a column meets
    every bank. There are `stages` such matrices, one after the other.
    Example: `!fuse_kernel.shared<f16, 128 along 0, 64 along 2, run 64,
                                  swizzle 8, padding 0, stages 3>`
  }];
  let parameters = (ins "::mlir::Type":$elementType, "int64_t":$rows,
                        "unsigned":$slow, "int64_t":$columns, "unsigned":$fast,
                        "int64_t":$run, "int64_t":$swizzle, "int64_t":$padding,
                        "int64_t":$stages);
  let assemblyFormat = [{
    `<` $elementType `,` $rows `along` $slow `,` $columns `along` $fast `,`
    `run` $run `,` `swizzle` $swizzle `,` `padding` $padding `,`
    `stages` $stages `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// A matrix of one panel.
    static SharedType getPlain(Type element, int64_t rows, unsigned slow,
                               int64_t columns, unsigned fast,
                               int64_t padding = 0);
    SharedType withStages(int64_t stages) const;
    int64_t getElementBytes() const;
    int64_t getStageBytes() const;
  }];
}

#endif // MLIR_FUSE_KERNELBASE_TD
