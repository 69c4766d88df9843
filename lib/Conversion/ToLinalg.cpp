#include "mlir-fuse/Conversion/Passes.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
namespace mlir::fuse {
#define GEN_PASS_DEF_TOLINALGPASS
#include "mlir-fuse/Conversion/Passes.h.inc"
namespace {
struct ToLinalgPass final : impl::ToLinalgPassBase<ToLinalgPass> {
  using Base::Base;
  void runOnOperation() override { signalPassFailure(); }
};
} // namespace
} // namespace mlir::fuse
