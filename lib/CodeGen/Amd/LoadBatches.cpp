// A wave that uses a loaded value waits for it, and issues nothing meanwhile.
// These rewrites keep such uses behind the last load of a batch.

#include "CodeGen/Amd/Rewrites.h"
#include "CodeGen/Math/Formulas.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace mlir_fuse::codegen {

constexpr unsigned kWorkgroupAddressSpace = 3;

void hideMaskedLoads(Function &kernel) {
  rewriteInstructions(
      kernel, [](IRBuilderBase &builder, Instruction &op) -> Value * {
        auto *phi = dyn_cast<PHINode>(&op);
        if (!phi || phi->getNumIncomingValues() != 2 ||
            none_of(phi->incoming_values(), IsaPred<LoadInst>) ||
            none_of(phi->incoming_values(), IsaPred<Constant>) ||
            op.getType()->isPtrOrPtrVectorTy())
          return nullptr;
        // Words cross the branch as they are. Narrower lanes would be unpacked.
        unsigned bits = op.getType()->getPrimitiveSizeInBits();
        Type *words = builder.getIntNTy(bits);
        if (bits > 32 && bits % 32 == 0)
          words = FixedVectorType::get(builder.getInt32Ty(), bits / 32);
        PHINode *merged = builder.CreatePHI(words, 2);
        for (auto [value, block] : zip(phi->incoming_values(), phi->blocks())) {
          builder.SetInsertPoint(block->getTerminator());
          merged->addIncoming(builder.CreateBitCast(value, words), block);
        }
        builder.SetInsertPoint(op.getParent()->getFirstInsertionPt());
        return builder.CreateBitCast(
            optimizationBarrier({builder, merged}).getValue(), op.getType());
      });
}

void deferUsesOfLoads(Function &kernel) {
  for (BasicBlock &block : kernel) {
    // What is computed from the loads since the last scheduling barrier.
    SetVector<Instruction *> uses;
    for (Instruction &op : make_early_inc_range(block)) {
      if (match(&op, m_Intrinsic<Intrinsic::amdgcn_sched_barrier>())) {
        for (Instruction *use : reverse(uses))
          if (!isa<LoadInst>(use) && none_of(use->users(), [&](User *user) {
                auto *other = cast<Instruction>(user);
                return other->getParent() == &block && !isa<PHINode>(other) &&
                       other->comesBefore(&op);
              }))
            use->moveAfter(&op);
        uses.clear();
      } else if (isa<LoadInst>(op)
                     ? getLoadStoreAddressSpace(&op) != kWorkgroupAddressSpace
                     : !op.mayHaveSideEffects() && !isa<PHINode>(op) &&
                           any_of(op.operand_values(), [&](Value *operand) {
                             return uses.contains(
                                 dyn_cast<Instruction>(operand));
                           })) {
        uses.insert(&op);
      }
    }
  }
}

void separateDirectLoads(Function &kernel) {
  auto isDirect = [](Instruction &op) {
    return match(&op, m_Intrinsic<Intrinsic::amdgcn_global_load_lds>());
  };
  if (none_of(instructions(kernel), isDirect))
    return;
  MDBuilder builder(kernel.getContext());
  MDNode *scope = MDNode::get(kernel.getContext(),
                              builder.createAnonymousAliasScope(
                                  builder.createAnonymousAliasScopeDomain()));
  for (Instruction &op : instructions(kernel))
    if (isDirect(op))
      op.setMetadata(LLVMContext::MD_alias_scope, scope);
    else if (isa<LoadInst, StoreInst>(op) &&
             getLoadStoreAddressSpace(&op) == kWorkgroupAddressSpace)
      op.setMetadata(LLVMContext::MD_noalias, scope);
}

} // namespace mlir_fuse::codegen
