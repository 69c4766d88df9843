// Translates one function in launch form, by running it once on symbols.

#ifndef MLIR_FUSE_COMPILER_ENTRYBUILDER_H
#define MLIR_FUSE_COMPILER_ENTRYBUILDER_H

#include "CodeGen/Binaries.h"
#include "Compiler/Expressions.h"
#include "mlir-fuse/Executable/Executable.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::fuse {

using mlir_fuse::BufferRef;
using mlir_fuse::ExprId;
using mlir_fuse::ExprOp;
using mlir_fuse::LaunchArgument;
using mlir_fuse::ResultRef;

class EntryBuilder {
public:
  /// A function that is called joins `callees`. They are to follow the
  /// functions that `program` has now.
  EntryBuilder(mlir_fuse::Entry &entry, mlir_fuse::TargetProgram &program,
               std::vector<std::string> &constants,
               SetVector<Operation *> &callees)
      : entry(entry), program(program), constants(constants), callees(callees),
        expressions(entry.expressions) {}

  LogicalResult build(func::FuncOp function);

private:
  using Step = mlir_fuse::Step;

  static LogicalResult unsupported(Operation *op);
  ExprId getScalar(Value value);
  void bindArgument(BlockArgument argument);
  LogicalResult visit(Block &block);
  LogicalResult visit(Operation *op);
  LogicalResult visitArithmetic(Operation *op);
  LogicalResult visit(memref::DimOp op);
  LogicalResult visit(memref::ExtractStridedMetadataOp op);
  LogicalResult visit(memref::ExtractAlignedPointerAsIndexOp op);
  LogicalResult visit(memref::GetGlobalOp op);
  LogicalResult visit(memref::CastOp op);
  LogicalResult visit(memref::ReinterpretCastOp op);
  LogicalResult visit(LLVM::IntToPtrOp op);
  LogicalResult visit(gpu::AllocOp op);
  LogicalResult visit(gpu::DeallocOp op);
  LogicalResult visit(gpu::LaunchFuncOp op);
  LogicalResult visit(func::ReturnOp op);

  // In ManifestControlFlow.cpp.
  LogicalResult visit(cf::AssertOp op);
  LogicalResult visit(memref::LoadOp op);
  LogicalResult visit(scf::IfOp op);
  LogicalResult visit(scf::ForOp op);
  LogicalResult visit(scf::WhileOp op);
  LogicalResult visit(func::CallOp op);
  std::vector<ResultRef> getSources(ValueRange values);
  /// Gives each value variables of its own, and a tensor an allocation.
  std::vector<ResultRef> makeTargets(ValueRange values);
  void bind(ValueRange values, ArrayRef<ResultRef> refs);
  Step &addStep(Step::Kind kind, std::vector<ResultRef> sources,
                std::vector<ResultRef> targets);
  /// Repeats the steps that `body` adds while the variable `goesOn` is set.
  LogicalResult addLoop(ExprId goesOn, function_ref<LogicalResult()> body);

  FailureOr<LaunchArgument> getLaunchArgument(Value value);
  uint32_t addKernel(const Binary &binary);
  std::optional<BufferRef> getDerivedBase(Operation *op) const;
  std::vector<ExprId> getExprs(ArrayRef<OpFoldResult> values);
  ResultRef makeDense(BufferRef buffer, std::vector<ExprId> shape);
  ExprId getAddress(BufferRef buffer);
  ExprId negate(ExprId truth) {
    return expressions.apply(ExprOp::Xor, truth, expressions.constant(-1, 1));
  }

  /// Stands for the one mutable global, the word that kernels report faults in.
  static constexpr BufferRef kFaultWord = {BufferRef::Kind::Constant, ~0u};

  mlir_fuse::Entry &entry;
  mlir_fuse::TargetProgram &program;
  std::vector<std::string> &constants;
  SetVector<Operation *> &callees;
  Expressions expressions;
  SymbolTableCollection symbols;
  /// Every scalar and pointer so far, and every memref.
  DenseMap<Value, ExprId> scalars;
  DenseMap<Value, ResultRef> memrefs;
  /// The buffer of each integer or pointer that is an address.
  DenseMap<Value, BufferRef> bases;
  /// What the enclosing branches ask, within the innermost loop.
  std::optional<ExprId> condition;
  bool isInLoop = false;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_ENTRYBUILDER_H
