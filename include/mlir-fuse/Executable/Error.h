// Failures as values: a code to branch on, and text to read.

#ifndef MLIR_FUSE_EXECUTABLE_ERROR_H
#define MLIR_FUSE_EXECUTABLE_ERROR_H

#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <variant>

namespace mlir_fuse {

enum class ErrorCode {
  InvalidArgument = 1, ///< The caller's arguments or options are wrong.
  InvalidFile,         ///< Stored bytes are cut, damaged or of another format.
  Io,                  ///< A file cannot be read or written.
  OutOfMemory,
  NoDevice,
  CompileFailed,
  DeviceFailed, ///< The driver refused a call.
  KernelFault,  ///< A kernel met bad data, such as an index out of range.
};

struct [[nodiscard]] Error {
  ErrorCode code;
  std::string message;
};

/// Success, or an error. Success is one null pointer.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(Error error) : error(std::make_unique<Error>(std::move(error))) {}

  bool failed() const { return error != nullptr; }
  const Error &getError() const { return *error; }

private:
  std::unique_ptr<Error> error;
};

/// A value, or an error.
template <typename T>
class [[nodiscard]] Expected {
public:
  template <std::convertible_to<T> U = T>
  Expected(U &&value) : state(std::in_place_index<0>, std::forward<U>(value)) {}
  Expected(Error error) : state(std::in_place_index<1>, std::move(error)) {}

  bool failed() const { return state.index() == 1; }
  const Error &getError() const { return std::get<1>(state); }
  T &operator*() { return std::get<0>(state); }
  T *operator->() { return &**this; }

private:
  std::variant<T, Error> state;
};

} // namespace mlir_fuse

/// Returns the error of a Status or an Expected, if it has one.
#define FUSE_TRY(...)                                                          \
  do {                                                                         \
    if (auto &&outcome_ = (__VA_ARGS__); outcome_.failed())                    \
      return outcome_.getError();                                              \
  } while (false)

/// Declares `name` as the value of an Expected, or returns its error.
#define FUSE_TRY_VALUE(name, ...)                                              \
  auto name##OrError = (__VA_ARGS__);                                          \
  FUSE_TRY(name##OrError);                                                     \
  auto &name = *name##OrError

#endif // MLIR_FUSE_EXECUTABLE_ERROR_H
