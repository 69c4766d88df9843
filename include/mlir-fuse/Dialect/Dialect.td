// The fuse dialect, and the types and base classes that its ops share.

#ifndef MLIR_FUSE_DIALECT_TD
#define MLIR_FUSE_DIALECT_TD

include "mlir/IR/OpBase.td"

def Fuse_Dialect : Dialect {
  let name = "fuse";
  let cppNamespace = "::mlir::fuse";
  let summary = "Streams of tensor operations";
  let description = [{
    Named ops say what to compute. They decompose into a few primitives, which
    fusion groups into traces. Each trace becomes a kernel of the `fuse_kernel`
    dialect.

    Streams, named ops and primitives are public and stable. Traces and that
    dialect are internal, and their syntax may change.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
  private:
    void addNamedOps();
    void addPrimitives();
  }];
}

class Fuse_Op<string mnemonic, list<Trait> traits = []>
    : Op<Fuse_Dialect, mnemonic, traits>;

def Fuse_Element : Type<CPred<"::mlir::fuse::isElementType($_self)">,
                        "i1, an integer of 4 to 64 bits, or a float of 8 to 64">;

def Fuse_Tensor : RankedTensorOf<[Fuse_Element]>;

#endif // MLIR_FUSE_DIALECT_TD
