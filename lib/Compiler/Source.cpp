// Reads a source, finds its entries, and sets and describes their signatures.

#include "Compiler/Source.h"

#include "Compiler/InputValidation.h"
#include "mlir-fuse/Dialect/Dialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::fuse {

OwningOpRef<ModuleOp> parseSource(StringRef source, StringRef name,
                                  MLIRContext &context) {
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> buffer =
      validateSource(source, name, context);
  if (!buffer) {
    emitError(UnknownLoc::get(&context)) << llvm::toString(buffer.takeError());
    return nullptr;
  }
  // Resources of bytecode keep the shared manager, and so the buffer, alive.
  auto manager = std::make_shared<llvm::SourceMgr>();
  manager->AddNewSourceBuffer(std::move(*buffer), SMLoc());
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(
      manager, ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!module || failed(validateOps(*module)) || failed(verify(*module)))
    return nullptr;
  return module;
}

std::string getPlace(Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "";
  if (!place.getLine())
    return place.getFilename().str();
  return llvm::formatv("{0}:{1}:{2}", place.getFilename().getValue(),
                       place.getLine(), place.getColumn());
}

std::string withPlace(Location location, StringRef message) {
  std::string place = getPlace(location);
  return place + (place.empty() ? "" : ": ") + message.str();
}

SmallVector<func::FuncOp> getPublicFunctions(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPublic() && !function.isExternal();
      });
}

FailureOr<func::FuncOp> findEntry(ModuleOp module, StringRef name) {
  StringRef wanted = name.empty() ? "main" : name;
  auto named = module.lookupSymbol<func::FuncOp>(wanted);
  if (named && !named.isExternal())
    return named;
  SmallVector<func::FuncOp> functions = getPublicFunctions(module);
  if (name.empty() && functions.size() == 1)
    return functions.front();
  InFlightDiagnostic error = module.emitError()
                             << "there is no function '" << wanted << "'";
  StringRef separator = "; the entries are ";
  for (func::FuncOp function : functions)
    error << std::exchange(separator, ", ") << function.getName();
  return error;
}

LogicalResult applySignatureOptions(func::FuncOp function,
                                    const mlir_fuse::CompileOptions &options) {
  if (options.arguments.size() > function.getNumArguments() ||
      options.results.size() > function.getNumResults())
    return function.emitError()
           << "expected options for at most " << function.getNumArguments()
           << " arguments and " << function.getNumResults() << " results, got "
           << options.arguments.size() << " and " << options.results.size();

  // Setting one attribute copies those of the whole signature.
  Builder builder(function);
  SmallVector<DictionaryAttr> dictionaries;
  function.getAllArgAttrs(dictionaries);
  for (auto [dictionary, argument] :
       llvm::zip(dictionaries, options.arguments)) {
    NamedAttrList attributes(dictionary);
    if (argument.strided)
      attributes.set(signature::strided, builder.getUnitAttr());
    if (argument.donated)
      attributes.set(signature::donated, builder.getUnitAttr());
    if (argument.example)
      attributes.set(signature::example,
                     builder.getDenseI64ArrayAttr(*argument.example));
    if (argument.exampleStrides) {
      attributes.set(signature::exampleStrides,
                     builder.getDenseI64ArrayAttr(*argument.exampleStrides));
      attributes.set(signature::exampleMisalignment,
                     builder.getI64IntegerAttr(argument.exampleMisalignment));
    }
    dictionary = attributes.getDictionary(builder.getContext());
  }
  function.setAllArgAttrs(dictionaries);

  for (auto [index, result] : llvm::enumerate(options.results)) {
    if (result.order)
      function.setResultAttr(index, signature::order,
                             builder.getDenseI64ArrayAttr(*result.order));
    if (result.into)
      function.setResultAttr(index, signature::into,
                             builder.getI64IntegerAttr(*result.into));
  }
  return verify(function, /*verifyRecursively=*/false);
}

static FailureOr<mlir_fuse::TensorType> describe(Type type,
                                                 func::FuncOp function) {
  bool isShaped = isa<RankedTensorType, MemRefType>(type);
  std::string element;
  llvm::raw_string_ostream(element)
      << (isShaped ? getElementTypeOrSelf(type) : type);
  std::optional<mlir_fuse::DType> dtype = mlir_fuse::parseDType(element);
  if (!dtype)
    return function.emitError()
           << "an entry takes and returns scalars and ranked tensors of i1, "
              "4- to 64-bit integers or 8- to 64-bit floats, got "
           << type;
  mlir_fuse::TensorType described{*dtype};
  if (isShaped)
    for (int64_t size : cast<ShapedType>(type).getShape())
      described.shape.push_back(
          ShapedType::isDynamic(size) ? mlir_fuse::kDynamic : size);
  if (described.shape.size() > mlir_fuse::kMaxRank)
    return function.emitError()
           << "expected a rank of at most " << mlir_fuse::kMaxRank << ", got "
           << described.shape.size();
  return described;
}

FailureOr<mlir_fuse::Signature> getSignature(func::FuncOp function) {
  mlir_fuse::Signature result{function.getName().str()};
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    FailureOr<mlir_fuse::TensorType> described = describe(type, function);
    if (failed(described))
      return failure();
    auto memref = dyn_cast<MemRefType>(type);
    bool donated = function.getArgAttr(index, signature::donated) != nullptr;
    result.arguments.push_back(
        {.type = *described,
         .scalar = !isa<ShapedType>(type),
         .strided = memref ? !memref.getLayout().isIdentity()
                           : !!function.getArgAttr(index, signature::strided),
         .donated = donated,
         .written = donated});
  }
  for (auto [index, type] : llvm::enumerate(function.getResultTypes())) {
    FailureOr<mlir_fuse::TensorType> described = describe(type, function);
    if (failed(described))
      return failure();
    result.results.push_back(*described);
    auto into =
        function.getResultAttrOfType<IntegerAttr>(index, signature::into);
    if (into && into.getValue().ult(result.arguments.size()))
      result.arguments[into.getValue().getZExtValue()].written = true;
  }
  return result;
}

} // namespace mlir::fuse
