// Draws what `explain` says of fusion.

#include "Compiler/Graphviz.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace mlir::fuse {

/// Of a label's lines, in characters; a line ends at the next space.
constexpr size_t kLineWidth = 32;

/// A quoted string that shows `text` as it is, whatever that holds.
static std::string quote(const Twine &text) {
  std::string plain = text.str(), quoted = "\"";
  if (!llvm::json::isUTF8(plain))
    plain = llvm::json::fixUTF8(plain);
  size_t column = 0;
  for (char c : plain) {
    ++column;
    if (c == '\n' || (c == ' ' && column > kLineWidth)) {
      quoted += "\\n";
      column = 0;
    } else if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (c == '&') {
      quoted += "&amp;";
    } else {
      quoted += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return quoted + '"';
}

void Picture::add(StringRef remark, StringRef place) {
  if (!remark.starts_with("trace "))
    return;
  auto [subject, detail] = remark.split(": ");
  auto [trace, source] = subject.split(" is apart from ");
  function += subject == "trace 0";
  auto node = [&](StringRef name) { return quote(Twine(function) + name); };
  if (source.empty()) {
    auto [work, traffic] = detail.split("; ");
    statements += llvm::formatv(
        "  {0} [label={1}];\n", node(trace),
        quote(trace + "\n" + place + "\n" + work + "\n" + traffic));
    return;
  }
  if (!source.starts_with("trace "))
    statements += llvm::formatv("  {0} [label={1}, style=dashed];\n",
                                node(source), quote(source));
  statements += llvm::formatv("  {0} -> {1} [label={2}];\n", node(source),
                              node(trace), quote(detail));
}

std::string Picture::str() const {
  return "digraph fusion {\n  node [shape=box];\n" + statements + "}\n";
}

} // namespace mlir::fuse
