// The relative view of a stream: the ops behind some results, with tensors
// numbered by first appearance, sizes as symbols and scalars as slots.

#ifndef MLIR_FUSE_LIB_STREAM_WINDOW_H
#define MLIR_FUSE_LIB_STREAM_WINDOW_H

#include "Stream/Node.h"

namespace mlir_fuse::detail {

/// Two windows with one key print as the same function, and share a plan. Its
/// arguments are the inputs, then the sizes that no input has, then scalars.
class Window {
public:
  using Key = std::vector<uint32_t>;

  struct Input {
    Node *node;
    uint32_t uses = 0;
    /// Nothing but these ops can reach its memory, and a result would fit it.
    bool donated = false;
  };

  /// The pending ones of `results` are those of `queued`. An object is used
  /// again and again, so that it allocates nothing.
  void build(std::span<const Operation> queued, std::span<Node *const> results,
             bool mayDonate, bool fusion);

  /// 0 and 1 are themselves. Other sizes count on from kFirstSymbol.
  static constexpr uint32_t kFirstSymbol = 2;
  uint32_t getSymbol(int64_t size) const;
  /// Inputs come first, and then the result of each op.
  uint32_t getNumber(const Node &node) const;

  Key key;
  bool fusion = true;
  std::vector<const Operation *> ops;
  std::vector<Input> inputs;
  std::span<Node *const> outputs;
  /// Each symbol's value. Inputs' shapes have the first `inputSymbols`.
  std::vector<int64_t> sizes;
  size_t inputSymbols = 0;
  std::vector<Argument> arguments;

private:
  void findOps(std::span<const Operation> queued);
  void noteUse(Node &node);
  bool canDonate(const Input &input) const;
  void chooseDonors();
  void writeSizes(const Dims &values);
  void write(const Operation &op);
  void bindArguments();

  /// For each queued op, its index in `ops`.
  std::vector<uint32_t> steps;
};

enum class Sizes {
  /// The function of a plan: for all windows with this key.
  Relative,
  /// With this window's sizes and scalars, so that it takes only the inputs.
  Global
};

/// The window as a function that holds a `fuse.stream`.
std::string print(const Window &window, Sizes sizes);

} // namespace mlir_fuse::detail

#endif // MLIR_FUSE_LIB_STREAM_WINDOW_H
