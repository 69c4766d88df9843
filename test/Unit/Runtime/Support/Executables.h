// Executables built without the compiler, round the kernel of Kernels.c.

#ifndef MLIR_FUSE_TEST_RUNTIME_EXECUTABLES_H
#define MLIR_FUSE_TEST_RUNTIME_EXECUTABLES_H

#include "Executable/Files.h"
#include "Kernels.h"
#include "mlir-fuse/Executable/Executable.h"

namespace mlir_fuse::testing {

/// MockCuda.cpp takes this for PTX.
constexpr const char *kMockPtx = ".version 8.0";

inline std::string getKernelCode(const std::string &target) {
  if (target.starts_with("sm_"))
    return kMockPtx;
  return *readFile(KERNEL_DIR "/kernels-" + target + ".so");
}

/// Builds `main(x: f32[?], s: f32)` from launches that multiply by s.
class Builder {
public:
  explicit Builder(const std::string &target, bool strided = false) {
    program.target = target;
    program.kernels = {{"scale-" + target, "scale", kBlockElements, "x * s",
                        getKernelCode(target)}};
    entry.signature = {"main",
                       {{{DType::F32, {kDynamic}}, false, strided},
                        {{DType::F32, {}}, /*scalar=*/true}}};
    entry.faults[kNanFault] = "met a NaN";
    entry.traces = 1;
    size = add({ExprOp::Dim});
    stride = add({ExprOp::Stride});
  }

  ExprId add(Expr expr) {
    entry.expressions.push_back(expr);
    return entry.expressions.size() - 1;
  }
  ExprId constant(int64_t value) { return add({.value = value}); }
  ExprId apply(ExprOp op, ExprId a, int64_t b) {
    return add({op, uint8_t(op >= ExprOp::Eq ? 1 : 64), {a, constant(b)}});
  }

  BufferRef allocate() {
    entry.steps.push_back({.kind = Step::Kind::Allocate,
                           .allocation = entry.allocationCount,
                           .elementBytes = sizeof(float),
                           .extents = {size}});
    return {BufferRef::Kind::Allocation, entry.allocationCount++};
  }

  void free(BufferRef buffer) {
    entry.steps.push_back(
        {.kind = Step::Kind::Free, .allocation = buffer.index});
  }

  BufferRef addConstant(const std::vector<float> &values) {
    constants.emplace_back(reinterpret_cast<const char *>(values.data()),
                           values.size() * sizeof(float));
    return {BufferRef::Kind::Constant, uint32_t(constants.size() - 1)};
  }

  BufferRef scale(BufferRef from, BufferRef to) {
    using Kind = LaunchArgument::Kind;
    entry.steps.push_back(
        {.blocks = apply(ExprOp::CeilDivS, size, kBlockElements),
         .arguments = {{Kind::Pointer, from, constant(0)},
                       {Kind::Pointer, to, constant(0)},
                       {Kind::Integer, {}, size, 4},
                       {Kind::Integer, {}, from == x ? stride : constant(1), 8},
                       {Kind::Fault},
                       {Kind::Scalar, {BufferRef::Kind::Argument, 1}}}});
    return to;
  }

  void addResult(BufferRef buffer) {
    entry.signature.results.push_back({DType::F32, {kDynamic}});
    entry.results.push_back({buffer, {size}, {constant(1)}});
  }

  /// Returns x * s.
  Builder &returnScaled() {
    addResult(scale(x, allocate()));
    return *this;
  }

  /// Returns x * s * s, through a temporary, and a constant of three elements.
  Builder &returnMore() {
    BufferRef temporary = scale(x, allocate());
    addResult(scale(temporary, allocate()));
    free(temporary);
    addResult(addConstant({7, 8, 9}));
    entry.results.back().shape = {constant(3)};
    return *this;
  }

  Executable build() const {
    Executable executable{{program}, constants};
    executable.targets[0].entries = {entry};
    return executable;
  }
  std::string write() const { return writeExecutable(build()); }

  static constexpr BufferRef x{BufferRef::Kind::Argument, 0};
  TargetProgram program;
  Entry entry;
  std::vector<std::string> constants;
  ExprId size, stride;
};

} // namespace mlir_fuse::testing

#endif // MLIR_FUSE_TEST_RUNTIME_EXECUTABLES_H
