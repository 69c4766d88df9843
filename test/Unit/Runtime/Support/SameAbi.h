// Whether a function declared with plain types can be called in place of a
// vendor's, which has its own handle and enum types.

#ifndef MLIR_FUSE_TEST_RUNTIME_SAMEABI_H
#define MLIR_FUSE_TEST_RUNTIME_SAMEABI_H

#include <type_traits>

namespace mlir_fuse::testing {

/// Ours may be `void *` for any handle or address, `int` for an enum, and
/// const where theirs is not. What a pointer points to must agree too.
template <typename Ours, typename Theirs>
constexpr bool isSameAbi() {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  if constexpr (std::is_pointer_v<Ours> && std::is_void_v<Pointee>)
    return sizeof(Theirs) == sizeof(void *) &&
           !std::is_floating_point_v<Theirs>;
  else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
    return isSameAbi<Pointee,
                     std::remove_cv_t<std::remove_pointer_t<Theirs>>>();
  else if constexpr (std::is_enum_v<Theirs>)
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  else
    return std::is_same_v<Ours, Theirs>;
}

template <typename Ours>
struct Declared;

template <typename Result, typename... Parameters>
struct Declared<Result(Parameters...)> {
  template <typename TheirResult, typename... Theirs>
  static constexpr bool matches(TheirResult (*)(Theirs...)) {
    return isSameAbi<Result, TheirResult>() &&
           (isSameAbi<Parameters, Theirs>() && ...);
  }
};

static_assert(!isSameAbi<int, long>() && !isSameAbi<int *, long *>() &&
              !isSameAbi<void *, unsigned>());

} // namespace mlir_fuse::testing

#endif // MLIR_FUSE_TEST_RUNTIME_SAMEABI_H
