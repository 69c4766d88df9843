// The function through which the runtime's threads enter a CPU kernel.

#include "CodeGen/Steps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace mlir_fuse::codegen {

/// Loads all of the parameters of `block` but the last.
static SmallVector<Value *> unpackArguments(IRBuilderBase &builder,
                                            Function &block, Value *packed) {
  SmallVector<Value *> arguments;
  uint64_t offset = 0;
  for (Argument &parameter : drop_end(block.args())) {
    uint64_t size = block.getDataLayout().getTypeAllocSize(parameter.getType());
    offset = alignTo(offset, size);
    arguments.push_back(builder.CreateAlignedLoad(
        parameter.getType(),
        builder.CreatePtrAdd(packed, builder.getInt64(offset)), Align(1)));
    offset += size;
  }
  return arguments;
}

void createHostEntry(Function &block) {
  // A tensor that is only read may start at any byte, as one in a mapped file
  // can. Then no load may become an instruction that needs an aligned address.
  for (Argument &parameter : block.args())
    if (parameter.getType()->isPointerTy() && parameter.onlyReadsMemory())
      parameter.removeAttr(Attribute::Alignment);

  IRBuilder<> builder(block.getContext());
  Type *i64 = builder.getInt64Ty();
  auto *type = FunctionType::get(builder.getVoidTy(),
                                 {builder.getPtrTy(), i64, i64}, false);
  Function *entry =
      Function::Create(type, Function::ExternalLinkage, "", block.getParent());
  entry->takeName(&block);
  Value *begin = entry->getArg(1), *end = entry->getArg(2);
  auto *start = BasicBlock::Create(builder.getContext(), "", entry);
  auto *loop = BasicBlock::Create(builder.getContext(), "", entry);
  auto *done = BasicBlock::Create(builder.getContext(), "", entry);

  builder.SetInsertPoint(start);
  SmallVector<Value *> arguments =
      unpackArguments(builder, block, entry->getArg(0));
  builder.CreateCondBr(builder.CreateICmpSLT(begin, end), loop, done);

  builder.SetInsertPoint(loop);
  PHINode *index = builder.CreatePHI(i64, 2);
  arguments.push_back(index);
  CallInst *call = builder.CreateCall(&block, arguments);
  Value *next = builder.CreateNSWAdd(index, builder.getInt64(1));
  index->addIncoming(begin, start);
  index->addIncoming(next, loop);
  builder.CreateCondBr(builder.CreateICmpSLT(next, end), loop, done);

  builder.SetInsertPoint(done);
  // Streaming stores are not ordered before the signal that the work is done.
  if (any_of(instructions(block), [](Instruction &op) {
        return isa<StoreInst>(op) &&
               op.hasMetadata(LLVMContext::MD_nontemporal);
      }))
    builder.CreateFence(AtomicOrdering::SequentiallyConsistent);
  builder.CreateRetVoid();

  InlineFunctionInfo info;
  InlineFunction(*call, info);
  block.eraseFromParent();
}

} // namespace mlir_fuse::codegen
