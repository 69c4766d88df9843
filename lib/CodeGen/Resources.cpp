// Reads what a kernel takes from its chip out of the final assembly.

#include "CodeGen/Resources.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

#include <map>

using namespace llvm;

namespace mlir_fuse::codegen {

int64_t toNumber(StringRef digits, int64_t otherwise) {
  int64_t number;
  return digits.getAsInteger(10, number) ? otherwise : number;
}

int64_t findNumber(StringRef text, StringRef pattern) {
  SmallVector<StringRef> groups;
  return llvm::Regex(pattern).match(text, &groups) ? toNumber(groups[1], 0) : 0;
}

std::string
describeAccesses(StringRef assembly, StringRef what, const Twine &pattern,
                 function_ref<int64_t(ArrayRef<StringRef>)> getBytes) {
  llvm::Regex regex(pattern.str());
  std::map<int64_t, int64_t, std::greater<>> counts;
  SmallVector<StringRef> groups;
  for (StringRef line : llvm::split(assembly, '\n'))
    if (regex.match(line, &groups))
      ++counts[getBytes(groups)];
  std::string text = (what + (counts.empty() ? " none" : "")).str();
  for (auto [bytes, count] : counts)
    text += llvm::formatv(" {0}x{1}B", count, bytes);
  return text;
}

} // namespace mlir_fuse::codegen
