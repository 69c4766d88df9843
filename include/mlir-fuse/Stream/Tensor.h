// Tensors whose operations are recorded, and run fused (docs/streams.md).

#ifndef MLIR_FUSE_STREAM_TENSOR_H
#define MLIR_FUSE_STREAM_TENSOR_H

#include "mlir-fuse/Executable/Signature.h"
#include "mlir-fuse/Runtime/Device.h"

namespace mlir_fuse {
namespace detail {
struct Node;
} // namespace detail

/// Extents, strides or axes, lent for one call: a container or a braced list.
class Integers : public std::span<const int64_t> {
public:
  using span::span;
  Integers(span values) : span(values) {}
  Integers(std::initializer_list<int64_t> values)
      : span(values.begin(), values.size()) {}
};

/// Device memory that a tensor and another library share.
struct SharedMemory {
  /// Element [0, ..., 0].
  void *data = nullptr;
  /// In elements, of any sign. Empty means dense and row-major.
  std::vector<int64_t> strides;
  /// The memory is valid while this is held.
  std::shared_ptr<void> owner;
  /// Nobody may write it. A tensor only passes this on.
  bool readOnly = false;
};

/// A shared handle to a value that never changes, and may not be computed yet.
/// Any thread may use or drop it. A tensor holds an error in place of a value
/// if its op was misused or failed, and so do all that are made from it.
class Tensor {
public:
  /// Copies dense, row-major elements.
  static Tensor fromHost(const Device &device, DType dtype, Integers shape,
                         const void *elements);
  /// Copies nothing, and never writes the memory. Work that fills it must come
  /// before what is queued from now on in the device's default stream. Only the
  /// tensor's views go on sharing the memory, and no other op's result.
  static Tensor borrow(const Device &device, DType dtype, Integers shape,
                       SharedMemory memory);

  /// Holds an error that says it has no value.
  Tensor() = default;
  Tensor(Error error);
  /// Takes over one handle.
  explicit Tensor(detail::Node *node) : node(node) {}
  Tensor(const Tensor &other);
  Tensor(Tensor &&other) noexcept : node(std::exchange(other.node, nullptr)) {}
  Tensor &operator=(Tensor other) noexcept {
    std::swap(node, other.node);
    return *this;
  }
  ~Tensor();

  /// Whether an error is known so far. It runs nothing.
  bool failed() const;
  const Error &getError() const;

  DType getDType() const;
  std::span<const int64_t> getShape() const;
  /// Only of a tensor that has not failed.
  const Device &getDevice() const;

  /// Waits for the value, and copies it to the host in row-major order.
  Status read(void *elements) const;
  /// Queues the computation, and makes later work on the `consumer`, a
  /// hipStream_t or CUstream, wait for it. Null is the default stream. The
  /// consumer may be destroyed at any time after the call.
  Expected<SharedMemory> share(void *consumer = nullptr) const;

  detail::Node &getNode() const;

private:
  detail::Node *node = nullptr;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_STREAM_TENSOR_H
