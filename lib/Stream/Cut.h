// Where to cut a queue that has grown to its bound.

#ifndef MLIR_FUSE_LIB_STREAM_CUT_H
#define MLIR_FUSE_LIB_STREAM_CUT_H

#include "Stream/Node.h"

namespace mlir_fuse::detail {

/// A queue holds at most this many ops.
constexpr size_t kMaxQueuedOps = 256;
/// A cut leaves this many ops before it at most, which one kernel can take.
constexpr size_t kLongestCut = 176;

/// For each op, the position of the last that reads its result, or its own.
void findLastUses(std::span<const Operation> ops, std::vector<size_t> &uses);

/// How many of `ops`, which are more than kLongestCut, should run now.
///
/// The cut is where the fewest temporaries cross, as each must be written.
/// Among equals it depends on the ops around it and not on its position, so a
/// loop is cut at the same few places whatever its length and wherever the
/// queue began, and its windows find their plans again.
size_t chooseCut(std::span<const Operation> ops);

} // namespace mlir_fuse::detail

#endif // MLIR_FUSE_LIB_STREAM_CUT_H
