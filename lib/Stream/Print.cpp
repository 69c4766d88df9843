// Prints a window as a function in the `fuse` dialect.

#include "Stream/Rules.h"
#include "Stream/Window.h"

#include <bit>
#include <charconv>
#include <cmath>

namespace mlir_fuse::detail {
namespace {

using Form = Operation::Form;
using Words = std::vector<std::string>;
using std::string;
using std::to_string;

string join(const Words &words) {
  string text;
  for (const string &word : words)
    text += (text.empty() ? "" : ", ") + word;
  return text;
}

template <typename Range, typename Spell>
string join(const Range &range, Spell spell) {
  Words words;
  for (const auto &element : range)
    words.push_back(spell(element));
  return join(words);
}

string spellHex(uint64_t bits) {
  char digits[16];
  return "0x" +
         string(digits, std::to_chars(digits, digits + 16, bits, 16).ptr);
}

/// With enough digits to read back as the same bits.
template <typename Bits, typename Float>
string spellFloat(Float value) {
  if (!std::isfinite(value))
    return spellHex(std::bit_cast<Bits>(value));
  char text[32];
  return {text,
          std::to_chars(text, text + 32, value, std::chars_format::scientific,
                        std::numeric_limits<Float>::max_digits10 - 1)
              .ptr};
}

/// Scalars are signless.
string spellScalarType(DType dtype) {
  return string(getName(dtype).substr(isUnsigned(dtype)));
}

string spellConstant(const Value &scalar) {
  if (scalar.dtype == DType::I1)
    return scalar.bits ? "true" : "false";
  string value = isFloat(scalar.dtype)
                     ? spellHex(scalar.bits)
                     : to_string(static_cast<int64_t>(scalar.bits));
  if (scalar.dtype == DType::F32)
    value = spellFloat<uint32_t>(
        std::bit_cast<float>(static_cast<uint32_t>(scalar.bits)));
  else if (scalar.dtype == DType::F64)
    value = spellFloat<uint64_t>(std::bit_cast<double>(scalar.bits));
  return value + " : " + spellScalarType(scalar.dtype);
}

class Printer {
public:
  Printer(const Window &window, Sizes sizes)
      : window(window), relative(sizes == Sizes::Relative) {}

  string run() {
    declareInputs();
    string stream;
    for (const Operation *op : window.ops)
      stream += "    " + name(*op->result) + " = fuse." + spell(*op) + "\n";
    string types =
        join(window.outputs, [&](const Node *node) { return type(*node); });
    string yielded =
        join(window.outputs, [&](const Node *node) { return name(*node); });
    size_t count = 0;
    string returned = join(window.outputs, [&](const Node *) {
      return "%r" + to_string(count++);
    });
    return "func.func @main(" + join(arguments) + ") -> (" + types + ") {\n" +
           preamble + "  " + returned + " = fuse.stream -> " + types + " {\n" +
           stream + "    fuse.yield " + yielded + " : " + types + "\n  }\n" +
           "  return " + returned + " : " + types + "\n}\n";
  }

private:
  bool isDynamic(int64_t size) const {
    return relative && size >= Window::kFirstSymbol;
  }

  string name(const Node &node) const {
    return (node.isPending() ? "%t" : "%x") + to_string(window.getNumber(node));
  }

  string type(const Node &node) const {
    string text = "tensor<";
    for (int64_t extent : node.shape)
      text += (isDynamic(extent) ? "?" : to_string(extent)) + "x";
    return text + string(getName(node.dtype)) + ">";
  }

  string type(const Value &value) const {
    return value.node ? type(*value.node) : spellScalarType(value.dtype);
  }

  /// Adds a line in front of the stream, and returns the name of its value.
  string define(const string &text) {
    string value = "%v" + to_string(definitions++);
    preamble += "  " + value + " = " + text + "\n";
    return value;
  }

  string constant(int64_t size) {
    return define("arith.constant " + to_string(size) + " : index");
  }

  /// A size as a value, and as an entry of a list that may hold numbers.
  string index(int64_t size) {
    return isDynamic(size)
               ? symbols[window.getSymbol(size) - Window::kFirstSymbol]
               : constant(size);
  }
  string mixedList(const Dims &sizes) {
    auto entry = [&](int64_t size) {
      return isDynamic(size) ? index(size) : to_string(size);
    };
    return "[" + join(sizes, entry) + "]";
  }

  string dynamicSizes(const Node &node) {
    Words sizes;
    for (int64_t extent : node.shape)
      if (isDynamic(extent))
        sizes.push_back(index(extent));
    return sizes.empty() ? "" : " sizes(" + join(sizes) + ")";
  }

  /// The key makes it hold. The compiler learns from it which sizes are equal.
  void assertEqual(const string &a, const string &b) {
    if (a == b)
      return;
    string holds = define("arith.cmpi eq, " + a + ", " + b + " : index");
    preamble += "  cf.assert " + holds + ", \"the sizes are not the plan's\"\n";
  }

  string fold(const char *op, std::span<const int64_t> sizes) {
    string total = index(sizes.front());
    for (int64_t size : sizes.subspan(1))
      total = define(op + (" " + total) + ", " + index(size) + " : index");
    return total;
  }

  void declareInputs() {
    for (const Window::Input &input : window.inputs) {
      const Node &node = *input.node;
      arguments.push_back(name(node) + ": " + type(node) +
                          (input.donated ? " {fuse.donated}" : ""));
      for (int64_t axis = 0; axis < std::ssize(node.shape); ++axis) {
        if (!isDynamic(node.shape[axis]))
          continue;
        string extent = define("tensor.dim " + name(node) + ", " +
                               constant(axis) + " : " + type(node));
        if (window.getSymbol(node.shape[axis]) ==
            Window::kFirstSymbol + symbols.size())
          symbols.push_back(extent);
        assertEqual(index(node.shape[axis]), extent);
      }
    }
    while (relative && symbols.size() < window.sizes.size()) {
      symbols.push_back("%n" + to_string(symbols.size()));
      arguments.push_back(symbols.back() + ": index");
    }
  }

  string use(const Value &value) {
    if (value.node)
      return name(*value.node);
    if (!relative)
      return define("arith.constant " + spellConstant(value));
    string slot = "%s" + to_string(arguments.size());
    arguments.push_back(slot + ": " + type(value));
    return slot;
  }

  /// Without these equalities a kernel would divide to undo the reshape.
  void relateReshape(const Operation &op) {
    std::span<const int64_t> source = op.operands[0].node->shape;
    std::span<const int64_t> result = op.result->shape;
    ReshapeGroup start{0, 0};
    for (int64_t literal : op.literals) {
      auto end = std::bit_cast<ReshapeGroup>(literal);
      string before = fold(
          "arith.muli", source.first(end.sourceEnd).subspan(start.sourceEnd));
      string after = fold("arith.muli",
                          result.first(end.resultEnd).subspan(start.resultEnd));
      assertEqual(before, after);
      start = end;
    }
  }

  void relateConcat(const Operation &op) {
    Dims parts;
    for (const Value &operand : op.operands)
      parts.push_back(operand.node->shape[op.literals[0]]);
    string total = fold("arith.addi", parts);
    assertEqual(total, index(op.result->shape[op.literals[0]]));
  }

  string spellAttributes(const Operation &op) {
    string axes = " axes " + formatList(op.literals);
    string keepDims = op.keepDims ? " keepdims" : "";
    switch (getOpInfo(op.kind).family) {
    case OpFamily::Elementwise:
    case OpFamily::Matmul:
      return "";
    case OpFamily::Reduction:
    case OpFamily::Permutation:
      return axes + keepDims;
    case OpFamily::Moment:
      return axes + keepDims + " correction " +
             spellFloat<uint64_t>(op.parameter);
    case OpFamily::Norm:
      return axes + " eps " + spellFloat<uint64_t>(op.parameter);
    case OpFamily::Softmax:
    case OpFamily::Take:
    case OpFamily::Scatter:
      return " axis " + to_string(op.literals[0]);
    case OpFamily::Scan:
      return " axis " + to_string(op.literals[0]) +
             (op.literals[1] ? " reverse" : "");
    case OpFamily::Sort:
      return " axis " + to_string(op.literals[0]) +
             (op.literals[1] ? " descending" : "") +
             (op.literals[2] < 0 ? "" : " first " + to_string(op.literals[2])) +
             " longest " + to_string(op.literals[3]);
    case OpFamily::Random:
      return " sizes " + mixedList(op.result->shape);
    case OpFamily::Layout:
      break;
    }
    string shape = mixedList(op.result->shape);
    if (op.kind == OpKind::Broadcast)
      return " to " + shape;
    return " offsets " + mixedList(op.offsets) + " sizes " + shape + " steps " +
           formatList(op.literals);
  }

  string spell(const Operation &op) {
    const Node &result = *op.result;
    if (op.form == Form::Iota)
      return "iota axis 0" + dynamicSizes(result) + " : " + type(result);
    if (op.form == Form::UpdateSlice) {
      string offsets =
          join(op.offsets, [&](int64_t offset) { return index(offset); });
      return "update_slice " + use(op.operands[0]) + " into " +
             use(op.operands[1]) + " offsets [" + offsets + "] steps " +
             formatList(op.literals) + " : " + type(op.operands[0]) + " into " +
             type(result);
    }
    string operands =
        join(op.operands, [&](const Value &value) { return use(value); });
    string types =
        join(op.operands, [&](const Value &value) { return type(value); });
    string signature = " : (" + types + ") -> " + type(result);
    if (op.form == Form::Named)
      return string(getOpInfo(op.kind).name) + " " + operands +
             spellAttributes(op) + signature;
    if (op.form == Form::Concat) {
      if (relative)
        relateConcat(op);
      return "concat " + operands + " axis " + to_string(op.literals[0]) +
             signature;
    }
    if (op.form == Form::Reshape && relative)
      relateReshape(op);
    return (op.form == Form::Full ? "full " : "reshape ") + operands +
           dynamicSizes(result) + " : " + types + " to " + type(result);
  }

  const Window &window;
  const bool relative;
  Words arguments, symbols;
  string preamble;
  size_t definitions = 0;
};

} // namespace

std::string print(const Window &window, Sizes sizes) {
  return Printer(window, sizes).run();
}

} // namespace mlir_fuse::detail
