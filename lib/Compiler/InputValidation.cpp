// Finds input on which MLIR's parser, its verifier or a later walk would crash.

#include "Compiler/InputValidation.h"

#include "Conversion/FromStablehlo/Placeholders.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace mlir::fuse {

constexpr int kMaxBrackets = 200, kMaxOperators = 1000, kMaxAliases = 2000;
constexpr size_t kMaxSpelling = 1024;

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

/// Takes a name off `text`, with what follows it in angle brackets.
static StringRef takeTerm(StringRef &text) {
  const char *start = text.begin();
  for (int depth = 0; !text.empty();) {
    StringRef token = takeToken(text);
    depth += (token == "<") - (token == ">");
    if (depth <= 0 && !text.starts_with("<"))
      break;
  }
  return {start, size_t(text.begin() - start)};
}

namespace {

/// Finds the ops whose parsers build from types that they have not checked.
/// What it cannot read is left to the parser.
class OpValidator {
public:
  OpValidator(StringRef text, MLIRContext &context)
      : whole(text), text(text), context(context) {}

  llvm::Error run();

private:
  std::string spellOut(StringRef part) const;
  TypeRange readTypes(StringRef list) const;
  SmallVector<Type> takeElementTypes();
  bool fitsElementwise();
  bool fitsProduct();
  bool fitsElements();
  const char *findProblem(StringRef name);

  StringRef whole, text;
  MLIRContext &context;
  llvm::StringMap<std::string> aliases;
};

} // namespace

/// Replaces aliases. Each may double the one before it, so there is a limit.
std::string OpValidator::spellOut(StringRef part) const {
  std::string spelled;
  while (!part.empty() && spelled.size() <= kMaxSpelling) {
    const char *start = part.begin();
    auto alias = aliases.find(takeToken(part));
    if (alias == aliases.end())
      spelled.append(start, part.begin());
    else
      spelled += alias->second;
  }
  return spelled.size() <= kMaxSpelling ? spelled : "";
}

TypeRange OpValidator::readTypes(StringRef list) const {
  ScopedDiagnosticHandler quiet(&context, [](Diagnostic &) {});
  auto tuple = cast_or_null<TupleType>(
      parseType("tuple<" + spellOut(list) + ">", &context));
  return tuple ? tuple.getTypes() : ArrayRef<Type>();
}

/// Takes a group of operands, such as `(%a, %b : A, B)`.
SmallVector<Type> OpValidator::takeElementTypes() {
  StringRef group = takeUntil(text, ")");
  takeUntil(group, ":");
  return llvm::map_to_vector(
      readTypes(group), [](Type type) { return getElementTypeOrSelf(type); });
}

bool OpValidator::fitsElementwise() {
  takeUntil(text, "=");
  std::string attribute = spellOut(takeTerm(text));
  StringRef kind = StringRef(attribute).split('<').second.split('>').first;
  kind = kind.trim();
  takeUntil(text, "ins");
  SmallVector<Type> types = takeElementTypes();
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

bool OpValidator::fitsProduct() {
  takeUntil(text, "ins");
  SmallVector<Type> inputs = takeElementTypes();
  SmallVector<Type> outputs = takeElementTypes();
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
bool OpValidator::fitsElements() {
  size_t most = text.size();
  takeUntil(text, ":");
  TypeRange types = readTypes(takeTerm(text));
  auto type = types.empty() ? nullptr : dyn_cast<RankedTensorType>(types[0]);
  if (!type || !type.hasStaticShape())
    return true;
  size_t count = 1;
  for (size_t size : type.getShape())
    count = llvm::SaturatingMultiply(count, size);
  return count <= most;
}

/// Says what is wrong with the op whose name has just been taken, if anything.
const char *OpValidator::findProblem(StringRef name) {
  if (name == "tensor.from_elements" && !fitsElements())
    return "needs an operand for each element";
  bool isProduct =
      name == "linalg.batch_matmul" || name == "linalg.batch_reduce_matmul";
  if ((isProduct && !fitsProduct()) ||
      (name == "linalg.elementwise" && !fitsElementwise()))
    return "is not defined for these element types";
  return nullptr;
}

llvm::Error OpValidator::run() {
  while (!text.empty()) {
    StringRef name = takeToken(text);
    if (StringRef("#!").contains(name.front()) && text.starts_with("=")) {
      takeToken(text);
      aliases[name] = spellOut(takeTerm(text));
    } else if (const char *problem = findProblem(name)) {
      return llvm::createStringError(
          "line %zu: '%s' %s",
          whole.take_front(name.begin() - whole.begin()).count('\n') + 1,
          name.str().c_str(), problem);
    }
  }
  return llvm::Error::success();
}

/// One scan, which knows only brackets, operators and aliases.
static llvm::Error validateNesting(StringRef text) {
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

static llvm::Error validateText(StringRef text, MLIRContext &context) {
  if (llvm::Error error = validateNesting(text))
    return error;
  return OpValidator(text, context).run();
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
validateSource(StringRef source, StringRef name, MLIRContext &context) {
  source.consume_front("\xEF\xBB\xBF");
  if (llvm::Error error = isBytecode({source, name})
                              ? rejectStablehloBytecode(source)
                              : validateText(source, context))
    return llvm::createStringError(name + ": " +
                                   llvm::toString(std::move(error)));
  return llvm::MemoryBuffer::getMemBufferCopy(source, name);
}

static WalkResult validateConcat(tensor::ConcatOp op) {
  if (op.getDimAttr() && op.getDimAttr().getValue().isNegative())
    return op.emitOpError("expected an axis that is not negative");
  return WalkResult::advance();
}

/// The lowest number marks an amount that an operand gives.
static WalkResult validatePad(tensor::PadOp op) {
  auto fits = [](DenseI64ArrayAttr amounts, int32_t given) {
    return !amounts ||
           llvm::count_if(amounts.asArrayRef(), ShapedType::isDynamic) == given;
  };
  auto [source, low, high] = op.getProperties().operandSegmentSizes;
  if (!fits(op.getStaticLowAttr(), low) || !fits(op.getStaticHighAttr(), high))
    return op.emitOpError("expected an operand for each dynamic amount");
  return WalkResult::advance();
}

bool mayNeedValidation(StringRef source) {
  return source.contains("concat") || source.contains("pad");
}

LogicalResult validateOps(Operation *root) {
  return failure(root->walk(validateConcat).wasInterrupted() ||
                 root->walk(validatePad).wasInterrupted());
}

} // namespace mlir::fuse
