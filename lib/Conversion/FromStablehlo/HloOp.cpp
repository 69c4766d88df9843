// Checked access to a StableHLO op, which no verifier may have seen.

#include "Conversion/FromStablehlo/HloOp.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::fuse::hlo {

bool isHloOp(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  return dialect == "stablehlo" || dialect == "chlo" || dialect == "sdy" ||
         dialect == "vhlo";
}

bool isNamed(Operation *op, StringRef name) {
  return op && op->getName().getStringRef() == name;
}

bool areAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return otherAxes(rank, axes).size() + axes.size() ==
         static_cast<size_t>(rank);
}

StringRef HloOp::getName() const {
  if (isNamed(op, "stablehlo.custom_call"))
    if (auto target = dyn_cast_if_present<StringAttr>(get("call_target_name")))
      return target;
  return op->getName().getStringRef();
}

bool HloOp::require(bool holds, const Twine &expected) {
  if (!holds)
    refuse("expected " + expected);
  return ok();
}

std::nullopt_t HloOp::refuse(const Twine &reason) {
  if (ok())
    problem = reason.str();
  return std::nullopt;
}

Attribute HloOp::get(StringRef name) const {
  if (auto properties =
          dyn_cast_if_present<DictionaryAttr>(op->getPropertiesAsAttribute()))
    if (Attribute value = properties.get(name))
      return value;
  return op->getDiscardableAttr(name);
}

static std::string print(Attribute attribute) {
  std::string text;
  if (attribute)
    llvm::raw_string_ostream(text) << attribute;
  return text;
}

std::string HloOp::getText(StringRef name) const {
  std::string text = print(get(name));
  std::erase_if(text, llvm::isSpace);
  return text;
}

std::string HloOp::getEnum(StringRef name) const {
  std::string text = print(get(name));
  StringRef words = StringRef(text).rtrim("> ");
  return words.substr(words.find_last_of(" <") + 1).str();
}

int64_t HloOp::getInteger(StringRef name, std::optional<int64_t> absent) {
  if (auto value = dyn_cast_if_present<IntegerAttr>(get(name)))
    return value.getValue().sextOrTrunc(64).getSExtValue();
  require(absent && !get(name), "an integer for '" + name + "'");
  return absent.value_or(0);
}

Integers HloOp::getList(StringRef name) {
  // Longer than a list with two entries for each axis of any tensor.
  constexpr int64_t longest = 1024;
  Attribute value = get(name);
  if (auto array = dyn_cast_if_present<DenseI64ArrayAttr>(value))
    return Integers(array.asArrayRef());
  if (auto flags = dyn_cast_if_present<DenseBoolArrayAttr>(value))
    return Integers(flags.asArrayRef());
  if (auto dense = dyn_cast_if_present<DenseIntElementsAttr>(value);
      dense && dense.size() <= longest)
    return llvm::map_to_vector(dense, [](const APInt &entry) {
      return entry.sextOrTrunc(64).getSExtValue();
    });
  require(false, "a list of integers for '" + name + "'");
  return {};
}

Integers HloOp::getList(StringRef name, size_t count,
                        std::optional<int64_t> absent) {
  if (absent && !get(name))
    return Integers(count, *absent);
  Integers list = getList(name);
  require(list.size() == count, Twine(count) + " integers in '" + name +
                                    "', got " + Twine(list.size()));
  list.resize(count);
  return list;
}

Integers HloOp::getField(StringRef name, StringRef key) {
  std::string text = getText(name);
  require(!text.empty(), "the attribute '" + name + "'");
  StringRef rest = StringRef(text).split((key + "=").str()).second;
  bool isList = rest.consume_front("[");
  Integers list;
  for (int64_t entry = 0; !rest.consumeInteger(10, entry);) {
    list.push_back(entry);
    if (!isList || !rest.consume_front(","))
      break;
  }
  require(!isList || rest.starts_with("]"), "integers in '" + key + "'");
  return list;
}

Block *HloOp::getBody(Region &region, size_t arguments, size_t results) {
  Block *block = region.hasOneBlock() ? &region.front() : nullptr;
  Operation *last = block && !block->empty() ? &block->back() : nullptr;
  bool fits =
      (isNamed(last, "stablehlo.return") || isNamed(last, "func.return")) &&
      last->getNumOperands() == results &&
      block->getNumArguments() == arguments &&
      llvm::all_of(block->getArgumentTypes(), isPrimitiveTensor) &&
      llvm::all_of(last->getOperandTypes(), isPrimitiveTensor);
  return require(fits, "a region that takes " + Twine(arguments) +
                           " tensors and returns " + Twine(results))
             ? block
             : nullptr;
}

Block *HloOp::getBody(size_t arguments, size_t results) {
  Operation *owner = op;
  if (auto names = dyn_cast_if_present<ArrayAttr>(get("called_computations"));
      names && names.size() == 1 && isa<SymbolRefAttr>(names[0]))
    owner =
        SymbolTable::lookupNearestSymbolFrom(op, cast<SymbolRefAttr>(names[0]));
  return require(owner && owner->getNumRegions() == 1, "a computation")
             ? getBody(owner->getRegion(0), arguments, results)
             : nullptr;
}

} // namespace mlir::fuse::hlo
