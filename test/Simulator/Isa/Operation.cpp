// Holds the table of operations.

#include "Isa/Operation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace hip_sim {

/// Never destroyed, since kernels may still run while a program exits.
static auto &operations = *new llvm::StringMap<Operation>;

void Table::insert(std::string_view names, Operation operation,
                   std::optional<u32> parameter) const {
  operation.parameter = parameter;
  for (llvm::StringRef pattern : llvm::split(names, ' ')) {
    std::string name = pattern.str();
    if (size_t at = name.find('#'); at != std::string::npos)
      name.replace(at, 1, suffix);
    operations[name] = operation;
  }
}

const Operation *findOperation(std::string_view name) {
  if (operations.empty()) {
    addComparisons();
    addConversions();
    addFloatOperations();
    addIntegerOperations();
    addScalarOperations();
  }
  auto it = operations.find(name);
  return it == operations.end() ? nullptr : &it->second;
}

} // namespace hip_sim
