// What an arithmetic instruction computes in one lane, and the table of them.
//
// A table entry is a list of opcodes and a lambda. The lambda's signature gives
// the operands' widths and types, from which everything else follows: how a
// constant is encoded, where a sign is, and which part of a register is meant.

#ifndef FUSE_SIM_ISA_OPERATION_H
#define FUSE_SIM_ISA_OPERATION_H

#include "Machine/Wave.h"

#include <bit>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace hip_sim {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;

/// The number of the lane, as a last argument that the text does not show.
enum class LaneId : u32 {};

/// A result with a carry or condition. That and a `bool` are a *flag*: one bit
/// of a lane mask in a vector instruction, and SCC in a scalar one.
template <typename T>
struct Flagged {
  T value;
  bool flag;
};

struct Type {
  enum Kind : uint8_t { Unsigned, Signed, Float, Flag, Lane };
  Kind kind;
  uint8_t bits;
};

template <typename T>
inline constexpr Type typeOf = {
    std::is_same_v<T, bool>                                 ? Type::Flag
    : std::is_same_v<T, LaneId>                             ? Type::Lane
    : std::is_floating_point_v<T> || std::is_same_v<T, f16> ? Type::Float
    : std::is_signed_v<T>                                   ? Type::Signed
                                                            : Type::Unsigned,
    sizeof(T) * 8};

/// The unsigned integer as wide as `T`.
template <typename T>
using Bits = std::conditional_t<
    sizeof(T) == 8, u64,
    std::conditional_t<sizeof(T) == 4, u32,
                       std::conditional_t<sizeof(T) == 2, u16, u8>>>;

template <typename T>
Bits<T> bitsOf(T value) {
  return std::bit_cast<Bits<T>>(value);
}

/// An operand's value in every lane. Only a 64-bit one has `high`.
struct Input {
  const Row *low, *high;
};

struct Output {
  Row low, high, flag;
};

inline constexpr unsigned maxSources = 4;

struct Operation {
  void (*compute)(const Input *inputs, Output &output, unsigned lanes);
  std::span<const Type> sources;
  std::optional<Type> result;
  bool setsFlag;
  /// The last source, where the opcode gives it.
  std::optional<u32> parameter;
};

template <typename T>
T getLane(Input input, unsigned lane) {
  Bits<T> bits = (*input.low)[lane];
  if constexpr (sizeof(T) == 8)
    bits |= u64((*input.high)[lane]) << 32;
  return std::bit_cast<T>(bits);
}

namespace detail {

template <typename T>
struct Result {
  static constexpr std::optional<Type> type = typeOf<T>;
  static constexpr bool setsFlag = false;
  static void put(Output &output, unsigned lane, T value) {
    output.low[lane] = bitsOf(value);
    if constexpr (sizeof(T) == 8)
      output.high[lane] = bitsOf(value) >> 32;
  }
};

template <>
struct Result<bool> {
  static constexpr std::optional<Type> type = std::nullopt;
  static constexpr bool setsFlag = true;
  static void put(Output &output, unsigned lane, bool flag) {
    output.flag[lane] = flag;
  }
};

template <typename T>
struct Result<Flagged<T>> : Result<T> {
  static constexpr bool setsFlag = true;
  static void put(Output &output, unsigned lane, Flagged<T> result) {
    Result<T>::put(output, lane, result.value);
    output.flag[lane] = result.flag;
  }
};

template <typename Function, typename R, typename... Args>
void computeLanes(const Input *inputs, Output &__restrict output,
                  unsigned lanes) {
  [&]<size_t... I>(std::index_sequence<I...>) {
    const Input sources[] = {inputs[I]...};
    for (unsigned lane = 0; lane < lanes; ++lane)
      Result<R>::put(output, lane,
                     Function()(getLane<Args>(sources[I], lane)...));
  }(std::index_sequence_for<Args...>());
}

template <typename... Args>
inline constexpr Type typesOf[] = {typeOf<Args>...};

template <typename Function, typename R, typename... Args>
Operation makeOperation(R (Function::*)(Args...) const) {
  return {computeLanes<Function, R, Args...>, typesOf<Args...>, Result<R>::type,
          Result<R>::setsFlag};
}

} // namespace detail

/// Adds to the table of operations.
class Table {
public:
  /// In the names that this table is given, `#` stands for `suffix`.
  explicit Table(std::string_view suffix = "") : suffix(suffix) {}

  /// `names` lists the opcodes that compute `function`, on any of the chips. A
  /// name that ends in `+clamp` is for the opcode with that modifier.
  template <typename Function>
  void add(std::string_view names, Function function,
           std::optional<u32> parameter = {}) const {
    insert(names, detail::makeOperation(&Function::operator()), parameter);
  }

private:
  void insert(std::string_view names, Operation operation,
              std::optional<u32> parameter) const;

  std::string_view suffix;
};

void addComparisons();
void addConversions();
void addFloatOperations();
void addIntegerOperations();
void addScalarOperations();

const Operation *findOperation(std::string_view name);

} // namespace hip_sim

#endif // FUSE_SIM_ISA_OPERATION_H
