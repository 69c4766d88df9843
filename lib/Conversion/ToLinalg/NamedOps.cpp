// Contractions and convolutions under the names by which hosts match them.

#include "Conversion/ToLinalg/NamedOps.h"

#include "Analysis/Products.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace mlir::fuse {

/// Whether the body is `out + widen(a) * widen(b)` and no more.
static bool isPlain(linalg::GenericOp generic) {
  Block &body = *generic.getBlock();
  if (generic.getNumDpsInputs() != 2 || generic.getNumDpsInits() != 1 ||
      body.back().getOperand(0).getType().isInteger(1))
    return false;
  Operation *sum = body.back().getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !llvm::is_contained(sum->getOperands(), body.getArgument(2)))
    return false;
  Operation *product =
      sum->getOperand(sum->getOperand(0) == body.getArgument(2))
          .getDefiningOp();
  if (!matmul::isProduct(product))
    return false;
  size_t ops = 3;
  SmallVector<Value> factors(product->getOperands());
  for (Value &factor : factors)
    if (isa_and_present<arith::ExtFOp, arith::ExtSIOp>(
            factor.getDefiningOp())) {
      factor = factor.getDefiningOp()->getOperand(0);
      ++ops;
    }
  return body.getOperations().size() == ops &&
         std::ranges::is_permutation(
             factors, SmallVector<Value>(body.getArguments().take_front(2)));
}

/// Whether `maps` are those of `Op`, or those with a matrix transposed.
template <typename Op>
static bool fits(ArrayRef<AffineMap> maps) {
  SmallVector<AffineMap> usual =
      Op::getDefaultIndexingMaps(maps[0].getContext());
  return maps[2] == usual[2] && llvm::all_of(llvm::seq(2), [&](int operand) {
           auto results = llvm::to_vector(usual[operand].getResults());
           std::swap(results.end()[-1], results.end()[-2]);
           return maps[operand] == usual[operand] ||
                  llvm::equal(maps[operand].getResults(), results);
         });
}

/// Upstream's specialization would take an unsigned widening for a signed one.
static Operation *nameContraction(linalg::GenericOp generic) {
  SmallVector<AffineMap> maps = generic.getIndexingMapsArray();
  SmallVector<unsigned> summed;
  generic.getReductionDims(summed);
  auto isFactor = [&](AffineMap map) {
    return map.isProjectedPermutation() &&
           llvm::all_of(summed, [&](unsigned loop) {
             return map.isFunctionOfDim(loop);
           });
  };
  if (!isPlain(generic) || summed.empty() || !isFactor(maps[0]) ||
      !isFactor(maps[1]) || getUnusedDimsBitVector({maps[0], maps[1]}).any())
    return generic;

  ImplicitLocOpBuilder b(generic.getLoc(), generic);
  TypeRange types = generic.getResultTypes();
  ValueRange inputs = generic.getInputs(), outputs = generic.getOutputs();
  Operation *named = nullptr;
  if (fits<linalg::MatmulOp>(maps))
    named = linalg::MatmulOp::create(b, types, inputs, outputs);
  else if (fits<linalg::BatchMatmulOp>(maps))
    named = linalg::BatchMatmulOp::create(b, types, inputs, outputs);
  else
    named = linalg::ContractOp::create(b, types, inputs, outputs,
                                       generic.getIndexingMaps());
  named->setAttr("indexing_maps", generic.getIndexingMaps());
  generic.erase();
  return named;
}

/// Upstream's proposal counts only if it is the same op.
static Operation *nameConvolution(linalg::GenericOp generic) {
  IRRewriter rewriter(generic);
  auto copy = cast<linalg::GenericOp>(rewriter.clone(*generic));
  Operation *proposal =
      linalg::specializeGenericOp(rewriter, copy).value_or(copy);
  bool isSame = cast<linalg::LinalgOp>(proposal).getIndexingMapsArray() ==
                    generic.getIndexingMapsArray() &&
                OperationEquivalence::isRegionEquivalentTo(
                    &proposal->getRegion(0), &generic.getRegion(),
                    OperationEquivalence::IgnoreLocations);
  (isSame ? generic : proposal)->erase();
  return isSame ? proposal : generic;
}

Operation *giveName(linalg::GenericOp generic) {
  return linalg::isaConvolutionOpInterface(generic) ? nameConvolution(generic)
                                                    : nameContraction(generic);
}

} // namespace mlir::fuse
