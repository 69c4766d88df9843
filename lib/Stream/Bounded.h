// A short list that never uses the heap.

#ifndef MLIR_FUSE_LIB_STREAM_BOUNDED_H
#define MLIR_FUSE_LIB_STREAM_BOUNDED_H

#include <algorithm>
#include <span>

namespace mlir_fuse {

/// Only the elements in use are initialized or copied. Callers keep within
/// `Capacity`.
template <typename T, size_t Capacity>
class Bounded {
public:
  Bounded() {}
  Bounded(std::span<const T> values) { append(values); }
  Bounded(std::initializer_list<T> values) { append(values); }
  Bounded(const Bounded &other) { append(other); }
  Bounded &operator=(const Bounded &other) {
    count = other.count;
    for (size_t i = 0; i < count; ++i)
      elements[i] = other[i];
    return *this;
  }

  void push_back(const T &value) { elements[count++] = value; }
  void append(std::span<const T> values) {
    for (const T &value : values)
      push_back(value);
  }

  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  T *begin() { return elements; }
  T *end() { return elements + count; }
  const T *begin() const { return elements; }
  const T *end() const { return elements + count; }
  T &operator[](size_t index) { return elements[index]; }
  const T &operator[](size_t index) const { return elements[index]; }

  bool operator==(const Bounded &other) const {
    return std::ranges::equal(*this, other);
  }

private:
  size_t count = 0;
  T elements[Capacity];
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_STREAM_BOUNDED_H
