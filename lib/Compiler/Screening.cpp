// Finds input on which MLIR's parser, its verifier or a later walk would crash.

#include "Compiler/Screening.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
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

/// Takes the tokens before the next `end` off `text`, and `end` itself.
static StringRef takeUntil(StringRef &text, StringRef end) {
  for (const char *start = text.begin(); !text.empty();)
    if (StringRef token = takeToken(text); token == end)
      return {start, size_t(token.begin() - start)};
  return {};
}

/// Takes what is between the next colon and `end`, and reads it as types.
/// Gives none if that fails, as it does for an alias.
static TypeRange takeTypes(StringRef &text, StringRef end,
                           MLIRContext &context) {
  takeUntil(text, ":");
  std::string list = takeUntil(text, end).str() + (end == ">" ? ">" : "");
  ScopedDiagnosticHandler quiet(&context, [](Diagnostic &) {});
  auto tuple =
      cast_or_null<TupleType>(parseType("tuple<" + list + ">", &context));
  return tuple ? tuple.getTypes() : ArrayRef<Type>();
}

static SmallVector<Type> takeElementTypes(StringRef &text,
                                          MLIRContext &context) {
  return llvm::map_to_vector(takeTypes(text, ")", context), [](Type type) {
    return getElementTypeOrSelf(type);
  });
}

static bool fitsElementwise(StringRef &text, MLIRContext &context) {
  takeUntil(text, "<");
  StringRef kind = takeUntil(text, ">").trim();
  takeUntil(text, "ins");
  SmallVector<Type> types = takeElementTypes(text, context);
  if (types.size() == 1)
    return isa<FloatType>(types[0]);
  if (types.size() != 2)
    return true;
  bool isUnsigned = kind.ends_with("_unsigned");
  if (types[0].isInteger(1) && types[1].isInteger(1))
    return !isUnsigned && kind != "sub" && kind != "div";
  if (llvm::all_of(types, llvm::IsaPred<IntegerType>))
    return true;
  return !isUnsigned && (llvm::all_of(types, llvm::IsaPred<FloatType>) ||
                         llvm::all_of(types, llvm::IsaPred<ComplexType>));
}

static bool fitsProduct(StringRef &text, MLIRContext &context) {
  takeUntil(text, "ins");
  SmallVector<Type> inputs = takeElementTypes(text, context);
  SmallVector<Type> outputs = takeElementTypes(text, context);
  if (outputs.empty())
    return true;
  Type output = outputs[0];
  auto converts = [&](Type input) {
    return input.isIntOrFloat() || (input.isIndex() && output.isInteger()) ||
           (isa<ComplexType>(input) && isa<ComplexType>(output));
  };
  return isa<IntegerType, FloatType, ComplexType>(output) &&
         llvm::all_of(inputs, converts);
}

/// The parser lists a type for each element before it counts the operands.
static bool fitsElements(StringRef &text, MLIRContext &context) {
  size_t most = text.size();
  TypeRange types = takeTypes(text, ">", context);
  auto type = types.empty() ? nullptr : dyn_cast<RankedTensorType>(types[0]);
  if (!type || !type.hasStaticShape())
    return true;
  size_t count = 1;
  for (size_t size : type.getShape())
    count = llvm::SaturatingMultiply(count, size);
  return count <= most;
}

/// These ops' parsers build from types that they have not checked. `text` is
/// what follows `name`. Says what is wrong, if anything is.
static const char *screenOp(StringRef name, StringRef &text,
                            MLIRContext &context) {
  if (name == "tensor.from_elements" && !fitsElements(text, context))
    return "needs an operand for each element";
  bool isProduct =
      name == "linalg.batch_matmul" || name == "linalg.batch_reduce_matmul";
  if ((isProduct && !fitsProduct(text, context)) ||
      (name == "linalg.elementwise" && !fitsElementwise(text, context)))
    return "is not defined for these element types";
  return nullptr;
}

/// One scan, which knows only brackets, operators and aliases.
static llvm::Error screenNesting(StringRef text) {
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

llvm::Error screenText(StringRef text, MLIRContext &context) {
  if (llvm::Error error = screenNesting(text))
    return error;
  for (StringRef rest = text; !rest.empty();) {
    StringRef name = takeToken(rest);
    if (const char *problem = screenOp(name, rest, context))
      return llvm::createStringError(
          "line %zu: '%s' %s",
          text.take_front(name.begin() - text.begin()).count('\n') + 1,
          name.str().c_str(), problem);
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
