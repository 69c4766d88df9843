// The attributes and types of the fuse_kernel dialect.

#include "Dialect/Kernel/TileOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include "Dialect/Kernel/KernelDialect.cpp.inc"
#include "Dialect/Kernel/KernelEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "Dialect/Kernel/KernelAttrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "Dialect/Kernel/KernelTypes.cpp.inc"

namespace mlir::fuse::kernel {

namespace {
/// Layouts and buffer types are long, and a kernel has only a few of each.
struct Aliases final : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;
  AliasResult getAlias(Attribute attribute, raw_ostream &name) const override {
    if (!isa<LayoutAttr>(attribute))
      return AliasResult::NoAlias;
    name << "layout";
    return AliasResult::FinalAlias;
  }
  AliasResult getAlias(Type type, raw_ostream &name) const override {
    if (!isa<SharedType>(type))
      return AliasResult::NoAlias;
    name << "shared";
    return AliasResult::FinalAlias;
  }
};
} // namespace

void KernelDialect::addAttributesAndTypes() {
  addInterfaces<Aliases>();
  addAttributes<LayoutAttr, ScheduleAttr>();
  addTypes<SharedType>();
}

//===- Schedules ----------------------------------------------------------===//

void ScheduleAttr::print(AsmPrinter &printer) const {
  Schedule own = getValue(), defaults;
  llvm::ListSeparator comma;
  printer << '<';
  for (auto [field, usual] : llvm::zip(own.getFields(), defaults.getFields())) {
    if (*field.value == *usual.value)
      continue;
    printer << StringRef(comma) << field.key << " = ";
    if (field.names.empty())
      printer << *field.value;
    else
      printer << field.names[*field.value];
  }
  printer << '>';
}

Attribute ScheduleAttr::parse(AsmParser &parser, Type) {
  Schedule schedule;
  auto parseField = [&]() -> ParseResult {
    SMLoc where = parser.getCurrentLocation();
    StringRef key, name;
    int64_t number = 0;
    if (parser.parseKeyword(&key) || parser.parseEqual() ||
        (parser.parseOptionalKeyword(&name) && parser.parseInteger(number)))
      return failure();
    if (llvm::Error error = schedule.set(
            key, name.empty() ? std::to_string(number) : name.str()))
      return parser.emitError(where, llvm::toString(std::move(error)));
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     parseField))
    return {};
  return get(parser.getContext(), schedule);
}

//===- Layouts ------------------------------------------------------------===//

/// In the order of `Digit::Kind`.
constexpr StringLiteral digitNames[] = {"reg", "thread", "lane", "splat"};

void LayoutAttr::print(AsmPrinter &printer) const {
  const Layout &layout = getValue();
  printer << '<';
  llvm::interleaveComma(
      toAxisList(layout.getAxes()), printer, [&](int64_t axis) {
        printer << 'd' << axis << " = [";
        llvm::interleaveComma(layout[axis], printer, [&](Digit digit) {
          printer << digitNames[digit.kind] << ' ' << digit.size;
          if (digit.kind == Digit::Thread)
            printer << " by " << digit.stride;
          if (digit.swizzle)
            printer << " xor " << digit.swizzle;
        });
        printer << ']';
      });
  printer << '>';
}

static ParseResult parseDigit(AsmParser &parser, Digit &digit) {
  SMLoc where = parser.getCurrentLocation();
  StringRef name;
  int32_t size = 0;
  if (parser.parseKeyword(&name) || parser.parseInteger(size))
    return failure();
  const auto *found = llvm::find(digitNames, name);
  if (found == std::end(digitNames))
    return parser.emitError(where, "expected reg, thread, lane or splat");
  digit = {static_cast<Digit::Kind>(found - std::begin(digitNames)), size};
  return failure(digit.kind == Digit::Thread &&
                 (parser.parseKeyword("by") ||
                  parser.parseInteger(digit.stride) ||
                  (succeeded(parser.parseOptionalKeyword("xor")) &&
                   parser.parseInteger(digit.swizzle))));
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  Layout layout;
  auto parseAxis = [&]() -> ParseResult {
    SMLoc where = parser.getCurrentLocation();
    StringRef name;
    unsigned axis = 0;
    Digits digits;
    if (parser.parseKeyword(&name) || parser.parseEqual() ||
        parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
          return parseDigit(parser, digits.emplace_back());
        }))
      return failure();
    if (!name.consume_front("d") || name.getAsInteger(10, axis) ||
        axis >= maxTileAxes)
      return parser.emitError(where, "expected an axis from d0 to d")
             << maxTileAxes - 1;
    layout = layout.with(axis, digits);
    const char *fault = layout.findFault();
    return fault ? parser.emitError(where, fault) : success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     parseAxis))
    return {};
  return get(parser.getContext(), layout);
}

static SmallVector<int64_t> shapeOf(const Layout &layout) {
  return llvm::map_to_vector(toAxisList(layout.getAxes()), [&](int64_t axis) {
    return layout.getExtent(axis);
  });
}

LogicalResult
LayoutAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                           function_ref<InFlightDiagnostic()> emitError) const {
  SmallVector<int64_t> own = shapeOf(getValue());
  if (own.empty())
    return emitError() << "expected a scalar in place of a tile without digits";
  if (shape != ArrayRef(own))
    return emitError() << "expected the shape of the layout, [" << own
                       << "], got [" << shape << "]";
  return success();
}

static LayoutAttr getEncoding(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return dyn_cast_if_present<LayoutAttr>(tensor ? tensor.getEncoding()
                                                : Attribute());
}

bool isTile(Type type) { return getEncoding(type) != nullptr; }

const Layout &layoutOf(Type type) {
  static const Layout none;
  LayoutAttr encoding = getEncoding(type);
  return encoding ? encoding.getValue() : none;
}

Type getTileType(Type type, const Layout &layout) {
  Type element = getElementTypeOrSelf(type);
  if (!layout.getAxes())
    return element;
  return RankedTensorType::get(shapeOf(layout), element,
                               LayoutAttr::get(type.getContext(), layout));
}

//===- Workgroup memory ---------------------------------------------------===//

LogicalResult SharedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 Type element, int64_t rows, unsigned slow,
                                 int64_t columns, unsigned fast, int64_t run,
                                 int64_t swizzle, int64_t padding,
                                 int64_t stages) {
  constexpr int64_t mostElements = 1 << 24, mostStages = 8;
  if (!isElementType(element))
    return emitError() << "expected numbers as elements, got " << element;
  if (slow == fast || std::max(slow, fast) >= maxTileAxes)
    return emitError() << "expected two axes below " << maxTileAxes;
  if (rows < 1 || columns < 1 || rows > mostElements / columns || run < 1 ||
      columns % run != 0 || stages < 1 || stages > mostStages)
    return emitError() << "expected whole panels of at most 2^24 elements, in "
                          "1 to 8 stages";
  if (padding < 0 || padding > 8 * lineBytes || padding % (pieceBytes / 2) != 0)
    return emitError() << "expected padding in half pieces, within 8 lines";
  if (swizzle != 1 &&
      (!llvm::isPowerOf2_64(swizzle) || swizzle > lineBytes / pieceBytes ||
       padding != 0 || !llvm::isPowerOf2_64(rows) ||
       run * element.getIntOrFloatBitWidth() / 8 != swizzle * pieceBytes))
    return emitError() << "expected a swizzle over all the pieces of a run, "
                          "rows in a power of two, and no padding";
  return success();
}

SharedType SharedType::getPlain(Type element, int64_t rows, unsigned slow,
                                int64_t columns, unsigned fast,
                                int64_t padding) {
  return get(element.getContext(), getElementTypeOrSelf(element), rows, slow,
             columns, fast, columns, 1, padding, 1);
}

SharedType SharedType::withStages(int64_t stages) const {
  return get(getContext(), getElementType(), getRows(), getSlow(), getColumns(),
             getFast(), getRun(), getSwizzle(), getPadding(), stages);
}

int64_t SharedType::getElementBytes() const {
  return llvm::divideCeil(getElementType().getIntOrFloatBitWidth(), 8);
}

int64_t SharedType::getStageBytes() const {
  return getColumns() / getRun() * getRows() *
         (getRun() * getElementBytes() + getPadding());
}

} // namespace mlir::fuse::kernel
