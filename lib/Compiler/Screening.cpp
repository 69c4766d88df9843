// Finds input on which MLIR's parser, its verifier or a later walk would crash.

#include "Compiler/Screening.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::fuse {

constexpr int kMaxBrackets = 200, kMaxOperators = 1000, kMaxAliases = 2000;

static bool isNameCharacter(char c) {
  return llvm::isAlnum(c) || c == '_' || c == '.' || c == '$';
}

/// Takes a string, a comment, a name or an operator off the start of `text`.
static StringRef takeToken(StringRef &text) {
  size_t length = 1;
  if (text.front() == '"') {
    for (; length < text.size() && !StringRef("\"\n").contains(text[length]);
         ++length)
      length += text[length] == '\\';
    ++length;
  } else if (text.starts_with("//")) {
    length = text.find('\n');
  } else if (text.starts_with("->") || text.starts_with("<=") ||
             text.starts_with(">=")) {
    length = 2;
  } else if (isNameCharacter(text.front()) ||
             StringRef("#!").contains(text.front())) {
    length += text.drop_front().take_while(isNameCharacter).size();
  }
  StringRef token = text.take_front(length);
  text = text.drop_front(token.size()).ltrim();
  return token;
}

/// One scan, which knows only brackets, operators and aliases.
llvm::Error screenText(StringRef text) {
  int brackets = 0, operators = 0;
  // The longest chain of aliases behind each, and that of the last one defined.
  llvm::StringMap<int> chains;
  int *chain = nullptr;
  while (!text.empty()) {
    StringRef token = takeToken(text);
    if (StringRef rest = text; token == "array" && rest.consume_front("<") &&
                               rest.ltrim().starts_with("index"))
      return llvm::createStringError(
          "an array<...> cannot hold index; write array<i64: ...>");
    if (token.size() == 1 && StringRef("([{<").contains(token)) {
      ++brackets;
    } else if (token.size() == 1 && StringRef(")]}>").contains(token)) {
      --brackets;
    } else if (llvm::is_contained<StringRef>(
                   {"+", "-", "*", "mod", "floordiv", "ceildiv"}, token)) {
      ++operators;
    } else if (llvm::is_contained<StringRef>({",", ":", "="}, token)) {
      operators = 0;
    } else if (StringRef("#!").contains(token.front())) {
      if (!brackets && text.starts_with("="))
        chain = &chains[token];
      else if (chain)
        *chain = std::max(*chain, chains.lookup(token) + 1);
    } else if (!brackets && (token == "module" || token == "func.func" ||
                             token == "\"builtin.module\"")) {
      chain = nullptr;
    }
    if (brackets > kMaxBrackets)
      return llvm::createStringError("brackets nest more than %d deep",
                                     kMaxBrackets);
    if (operators > kMaxOperators)
      return llvm::createStringError("an expression has more than %d operators",
                                     kMaxOperators);
    if (chain && *chain > kMaxAliases)
      return llvm::createStringError("aliases nest more than %d deep",
                                     kMaxAliases);
  }
  return llvm::Error::success();
}

LogicalResult screenAndVerify(Operation *root) {
  auto screenConcat = [](tensor::ConcatOp op) -> WalkResult {
    if (op.getDimAttr() && op.getDimAttr().getValue().isNegative())
      return op.emitOpError("expected an axis that is not negative");
    return WalkResult::advance();
  };
  // The lowest number marks an amount that an operand gives.
  auto screenPad = [](tensor::PadOp op) -> WalkResult {
    auto fits = [](ArrayRef<int64_t> amounts, ValueRange given) {
      return llvm::count_if(amounts, ShapedType::isDynamic) ==
             std::ssize(given);
    };
    if (!fits(op.getStaticLow(), op.getLow()) ||
        !fits(op.getStaticHigh(), op.getHigh()))
      return op.emitOpError("expected an operand for each dynamic amount");
    return WalkResult::advance();
  };
  return failure(root->walk(screenConcat).wasInterrupted() ||
                 failed(verify(root)) ||
                 root->walk(screenPad).wasInterrupted());
}

} // namespace mlir::fuse
