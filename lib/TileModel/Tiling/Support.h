// Small helpers for the whole library.

#ifndef MLIR_FUSE_LIB_TILING_SUPPORT_H
#define MLIR_FUSE_LIB_TILING_SUPPORT_H

#include "mlir-fuse/Tiling/Problem.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <sstream>

namespace mlir_fuse::tiling {

/// The latency of what cannot run.
constexpr double kNever = std::numeric_limits<double>::infinity();

/// Whether `latency` beats `other` by more than rounding.
inline bool isFaster(double latency, double other) {
  return latency < other * (1 - 1e-11);
}

inline int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

template <typename Range, typename T>
bool contains(const Range &range, const T &value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

template <typename T, typename Less = std::less<>>
void sortUnique(std::vector<T> &values, Less less = {}) {
  std::sort(values.begin(), values.end(), less);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

inline std::ostream &operator<<(std::ostream &out, Shape shape) {
  return out << shape.height << 'x' << shape.width;
}

template <typename... Parts>
Error makeError(const Parts &...parts) {
  std::ostringstream out;
  (out << ... << parts);
  return {ErrorCode::InvalidArgument, out.str()};
}

} // namespace mlir_fuse::tiling

#endif // MLIR_FUSE_LIB_TILING_SUPPORT_H
