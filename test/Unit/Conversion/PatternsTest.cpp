// The populate functions, under upstream's greedy driver.

#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <gtest/gtest.h>
#include <map>

using namespace mlir;

static const char program[] = R"(
  !t = tensor<?x8xf32>
  func.func @main(%x: !t, %init: tensor<?xf32>) -> tensor<?xf32> {
    %0 = tosa.tanh %x : (!t) -> !t
    %1 = fuse.stream -> !t {
      %e = fuse.exp %0 : !t
      fuse.yield %e : !t
    }
    %2 = linalg.reduce { arith.addf } ins(%1 : !t) outs(%init : tensor<?xf32>)
        dimensions = [1]
    return %2 : tensor<?xf32>
  })";

using Counts = std::map<std::string, int>;

/// The ops that make tensors, after the patterns that `populate` adds.
static Counts rewrite(void (*populate)(RewritePatternSet &)) {
  DialectRegistry registry;
  registerAllDialects(registry);
  MLIRContext context(registry);
  context.loadDialect<fuse::FuseDialect>();
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(program, &context);
  RewritePatternSet patterns(&context);
  populate(patterns);
  EXPECT_TRUE(succeeded(applyPatternsGreedily(*module, std::move(patterns))));
  EXPECT_TRUE(succeeded(verify(*module)));
  Counts counts;
  module->walk([&](Operation *op) {
    if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
      ++counts[op->getName().getStringRef().str()];
  });
  return counts;
}

TEST(Patterns, FromTosaTakesOnlyTosa) {
  EXPECT_EQ(rewrite(fuse::populateFromTosaPatterns),
            (Counts{{"fuse.map", 1},
                    {"fuse.stream", 1},
                    {"fuse.exp", 1},
                    {"linalg.reduce", 1}}));
}

TEST(Patterns, FromLinalgTakesOnlyLinalg) {
  EXPECT_EQ(rewrite(fuse::populateFromLinalgPatterns),
            (Counts{{"tosa.tanh", 1},
                    {"fuse.stream", 1},
                    {"fuse.exp", 1},
                    {"fuse.reduce", 1}}));
}

TEST(Patterns, DecomposeTakesStreamsAndNamedOps) {
  EXPECT_EQ(rewrite(fuse::populateDecomposePatterns),
            (Counts{{"tosa.tanh", 1}, {"fuse.map", 1}, {"linalg.reduce", 1}}));
}
