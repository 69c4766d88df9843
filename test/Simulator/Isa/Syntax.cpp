// Splits the text of an instruction into its name, operands and modifiers.

#include "Isa/Syntax.h"
#include "Machine/Violation.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace hip_sim {

/// Removes the next word from `text`. A space in brackets does not end it.
static StringRef takeWord(StringRef &text) {
  size_t end = 0;
  for (int depth = 0; end < text.size() && (depth || text[end] != ' '); ++end)
    depth += (text[end] == '(') - (text[end] == ')');
  StringRef word = text.take_front(end);
  text = text.drop_front(end).ltrim();
  return word;
}

Syntax::Syntax(StringRef text, uint32_t firstDword,
               const DecodeContext &context)
    : name(takeWord(text)), firstDword(firstDword), context(context) {
  for (StringRef encoding : {"_dpp", "_sdwa", "_e32", "_e64"})
    name.consume_back(encoding);
  for (bool isOperand = true; !text.empty();) {
    StringRef word = takeWord(text);
    bool operandFollows = word.consume_back(",");
    (isOperand ? operands : modifiers).push_back(word);
    isOperand = operandFollows;
  }
}

StringRef Syntax::takeOperand() {
  if (operands.empty())
    throw Violation("too few operands");
  StringRef operand = operands.front();
  operands.erase(operands.begin());
  return operand;
}

std::optional<StringRef> Syntax::take(StringRef modifier) {
  for (StringRef &word : modifiers) {
    auto [key, value] = word.split(':');
    if (key == modifier) {
      modifiers.erase(&word);
      return value;
    }
  }
  return std::nullopt;
}

int64_t Syntax::takeInteger(StringRef modifier, int64_t absent) {
  std::optional<StringRef> value = take(modifier);
  return value ? parseInteger(*value) : absent;
}

llvm::SmallVector<unsigned, 8> Syntax::takeList(StringRef modifier) {
  llvm::SmallVector<unsigned, 8> items;
  if (std::optional<StringRef> list = take(modifier))
    for (StringRef item : llvm::split(list->trim("[]"), ','))
      items.push_back(parseInteger(item));
  return items;
}

unsigned Syntax::takeBits(StringRef modifier, unsigned absent) {
  llvm::SmallVector<unsigned, 8> items = takeList(modifier);
  unsigned bits = 0;
  for (auto [index, item] : llvm::enumerate(items))
    bits |= item << index;
  return items.empty() ? absent : bits;
}

void Syntax::takeAll() {
  operands.clear();
  modifiers.clear();
}

void Syntax::checkAllTaken() const {
  if (!operands.empty())
    throw Violation("unexpected operand '{0}'", operands.front());
  if (!modifiers.empty())
    throw Violation("unknown modifier '{0}'", modifiers.front());
}

int64_t parseInteger(StringRef text) {
  int64_t value;
  uint64_t large;
  if (!text.getAsInteger(0, value))
    return value;
  if (!text.getAsInteger(0, large))
    return large;
  throw Violation("unknown operand '{0}'", text);
}

} // namespace hip_sim
