// An array for the length of one call, on the stack unless it is long.

#ifndef MLIR_FUSE_LIB_RUNTIME_SCRATCH_H
#define MLIR_FUSE_LIB_RUNTIME_SCRATCH_H

#include <memory>
#include <span>

namespace mlir_fuse {

/// Elements are default-initialized, so plain numbers start undefined.
template <typename T, size_t InlineCount>
class Scratch {
public:
  explicit Scratch(size_t count)
      : elements(count > InlineCount ? std::allocator<T>().allocate(count)
                                     : reinterpret_cast<T *>(storage),
                 count) {
    std::uninitialized_default_construct(elements.begin(), elements.end());
  }
  Scratch(const Scratch &) = delete;
  ~Scratch() {
    std::destroy(elements.begin(), elements.end());
    if (elements.size() > InlineCount)
      std::allocator<T>().deallocate(elements.data(), elements.size());
  }

  T &operator[](size_t index) const { return elements[index]; }
  std::span<T> get() const { return elements; }

private:
  std::span<T> elements;
  alignas(T) char storage[InlineCount * sizeof(T)];
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_SCRATCH_H
