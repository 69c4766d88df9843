// A compiled program and its stored form, the .fuse file (docs/formats.md).

#ifndef MLIR_FUSE_EXECUTABLE_EXECUTABLE_H
#define MLIR_FUSE_EXECUTABLE_EXECUTABLE_H

#include "mlir-fuse/Executable/Expression.h"
#include "mlir-fuse/Executable/Signature.h"

#include <map>

namespace mlir_fuse {

struct Kernel {
  /// A hash of its canonical IR, its schedule and the target.
  std::string id;
  std::string symbol;
  /// The size of a workgroup.
  uint32_t threads = 1;
  /// For people: what it computes and how it is scheduled.
  std::string description;
  /// An HSA code object, PTX text or an ELF shared object.
  std::string code;
  /// The workgroup memory that a launch must ask for.
  uint32_t dynamicWorkgroupBytes = 0;
  /// It waits for the previous kernel of its stream by itself, so a launch may
  /// start it before that has ended.
  bool startsEarly = false;
};

/// Memory that a launch can point into. Allocations and constants are at least
/// 16-byte aligned, so an offset into one is computed as if it began at 0.
struct BufferRef {
  enum class Kind : uint8_t { Argument, Constant, Allocation };
  Kind kind = Kind::Allocation;
  /// Into the arguments, `Executable::constants`, or the entry's allocations.
  uint32_t index = 0;

  auto operator<=>(const BufferRef &) const = default;
};

/// Arguments are packed in order, each at its natural alignment.
struct LaunchArgument {
  enum class Kind : uint8_t {
    Pointer, ///< `buffer` plus `value` bytes, which may be negative.
    Integer, ///< The low `bytes` bytes of `value`.
    Scalar,  ///< The bits of the scalar argument `buffer.index`.
    Fault,   ///< The address of the 32-bit fault word.
  };
  Kind kind = Kind::Pointer;
  BufferRef buffer;
  ExprId value = 0;
  uint8_t bytes = 8;
};

/// An entry's assertions are tried before any step. A failed guard means that
/// this executable was compiled for other arguments. If all guards hold, a
/// failed check is the caller's error.
struct Assertion {
  ExprId condition = 0;
  std::string message;
  bool guard = false;
  /// Numbers for the message, each of which takes the place of one `{}`.
  std::vector<ExprId> values;
};

/// Where a result is, or another value that a step takes or gives. A tensor
/// starts where its buffer starts, and several results may name one buffer.
struct ResultRef {
  BufferRef buffer;
  std::vector<ExprId> shape;
  /// In elements.
  std::vector<ExprId> strides;
  /// If set, it is this number on the host, and has no buffer.
  std::optional<ExprId> scalar;
};

struct Step {
  enum class Kind : uint8_t {
    Allocate,
    Free,
    Launch,
    Assign, ///< Moves all sources into the targets at once.
    Read,   ///< Waits for the device, and reads one element of the one source.
    Check,  ///< Ends the call unless `check` holds.
    Loop,   ///< Repeats the next `length` steps while `condition` holds.
    Call,   ///< Calls `function` on the sources, and assigns its results.
  };
  Kind kind = Kind::Launch;
  /// The step is skipped if this is 0.
  std::optional<ExprId> condition;

  /// Allocate and Free. At most one Allocate step defines an allocation.
  /// What is neither freed nor returned is freed at the end.
  uint32_t allocation = 0;
  /// Allocate: the size is the product of these.
  uint32_t elementBytes = 1;
  std::vector<ExprId> extents;

  /// Launch: an index into `TargetProgram::kernels`. A launch of no blocks is
  /// skipped.
  uint32_t kernel = 0;
  ExprId blocks = 0;
  std::vector<LaunchArgument> arguments;
  /// The entry's `faults` that it may report, each after its place in the
  /// source.
  std::map<uint32_t, std::string> faults;

  /// A target is a variable, or else an allocation. That takes over the memory
  /// of a dense tensor, whose extents go to the variables in its shape.
  std::vector<ResultRef> sources, targets;
  /// Read: how many bytes into the source the element is.
  ExprId offset = 0;
  Assertion check;
  uint32_t length = 0;
  /// An index into `TargetProgram::functions`.
  uint32_t function = 0;
};

struct Entry {
  Signature signature;
  std::vector<Expr> expressions;
  std::vector<Assertion> assertions;
  uint32_t allocationCount = 0;
  std::vector<Step> steps;
  std::vector<ResultRef> results;
  /// What each non-zero code that a kernel may store in the fault word means.
  std::map<uint32_t, std::string> faults;
  /// The fused groups that a call runs.
  int64_t traces = 0;

  /// In place of steps and results: a kernel for the host's CPU, on any target,
  /// whose symbol is `int32_t f(const int64_t *in, int64_t *out)`. `in` has
  /// the address and extents of each tensor argument (dense) or the bits of a
  /// scalar. For each result, `out` gets a pointer for free() or 0, the address
  /// of its first element, its extents and its strides. It returns 0, or a
  /// fault code.
  std::optional<uint32_t> wholeProgram;
  /// It has only a signature, and the embedder registers its code by name.
  bool external = false;
};

struct TargetProgram {
  /// "cpu", "gfx942", "sm_90"; or "sm_90a", which no later chip can load.
  std::string target;
  /// The CPU features that its code uses, by LLVM's names: "avx2".
  std::vector<std::string> features;
  std::vector<Kernel> kernels;
  std::vector<Entry> entries;
  /// What steps call: recursive and external functions, and ops for the host.
  std::vector<Entry> functions;
};

struct Executable {
  std::vector<TargetProgram> targets;
  /// Dense, row-major, little-endian data, shared by all targets.
  std::vector<std::string> constants;
};

/// Checks every index, width and limit, so that the runtime need not.
Status verifyExecutable(const Executable &executable);

/// Whether `bytes` begin as a .fuse file does.
bool isExecutable(std::string_view bytes);
std::string writeExecutable(const Executable &executable);
/// What it returns has been verified.
Expected<Executable> readExecutable(std::string_view bytes);

} // namespace mlir_fuse

#endif // MLIR_FUSE_EXECUTABLE_EXECUTABLE_H
