// Lets a tool without the StableHLO library parse StableHLO's generic form.

#include "Conversion/FromStablehlo/Placeholders.h"

#include "mlir/IR/DialectImplementation.h"

namespace mlir::fuse {

constexpr StringLiteral kHowToConvert =
    "only StableHLO's generic text form can be read; convert it with "
    "`python -m mlir_fuse.jax IN > OUT`, or with "
    "`stablehlo-opt --mlir-print-op-generic`";

constexpr StringLiteral kNames[] = {"stablehlo", "chlo", "sdy", "vhlo"};

static ParseResult rejectCustomForm(OpAsmParser &parser, OperationState &) {
  return parser.emitError(parser.getNameLoc(), "is in its custom form, and ")
         << kHowToConvert;
}

namespace {
template <size_t Index>
struct Placeholder final : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Placeholder)

  static StringRef getDialectNamespace() { return kNames[Index]; }

  explicit Placeholder(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<Placeholder>()) {
    allowUnknownOperations();
    allowUnknownTypes();
  }

  Attribute parseAttribute(DialectAsmParser &parser, Type type) const override {
    return OpaqueAttr::get(StringAttr::get(getContext(), getNamespace()),
                           parser.getFullSymbolSpec(),
                           type ? type : NoneType::get(getContext()));
  }

  std::optional<ParseOpHook> getParseOperationHook(StringRef) const override {
    return ParseOpHook(rejectCustomForm);
  }
};
} // namespace

void registerStablehloPlaceholders(DialectRegistry &registry) {
  registry
      .insert<Placeholder<0>, Placeholder<1>, Placeholder<2>, Placeholder<3>>();
}

llvm::Error rejectStablehloBytecode(StringRef bytecode) {
  // The names of the dialects are in a table of null-terminated strings.
  for (StringRef name : kNames)
    if (bytecode.contains('\0' + name.str() + '\0'))
      return llvm::createStringError("this is bytecode of the " + name +
                                     " dialect, and " + kHowToConvert);
  return llvm::Error::success();
}

} // namespace mlir::fuse
