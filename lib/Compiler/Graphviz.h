// Draws what `explain` says of fusion.

#ifndef MLIR_FUSE_COMPILER_GRAPHVIZ_H
#define MLIR_FUSE_COMPILER_GRAPHVIZ_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace mlir::fuse {

/// A Graphviz graph with a box for each trace, and an arrow for each value that
/// goes through memory, which says why. It is made from the fusion passes'
/// remarks, so the picture and the text cannot disagree.
class Picture {
public:
  /// Ignores a remark on anything else. `place` is where it points to.
  void add(StringRef remark, StringRef place);

  std::string str() const;

private:
  std::string statements;
  /// Traces are numbered anew in each function.
  int function = 0;
};

} // namespace mlir::fuse

#endif // MLIR_FUSE_COMPILER_GRAPHVIZ_H
