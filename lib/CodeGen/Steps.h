// The steps of code generation that work on LLVM IR and on object files. They
// are outside namespace mlir, whose Value and Type would hide those of LLVM.

#ifndef MLIR_FUSE_CODEGEN_STEPS_H
#define MLIR_FUSE_CODEGEN_STEPS_H

#include "mlir-fuse/Target.h"
#include "llvm/IR/Module.h"

namespace mlir_fuse::codegen {

using mlir::fuse::Target;

/// A placeholder is named by its op, this character, and its type.
constexpr char kPlaceholderSeparator = ':';

/// Whether `expandMath` implements the op with this name, such as "math.exp".
bool isMathFunction(llvm::StringRef opName);

/// Replaces each call to a placeholder by inline code or library calls.
void expandMath(llvm::Function &kernel, const Target &target);

/// LLVM holds an 8-bit float in an i8. A cast to or from one is a placeholder
/// that has the name of that type, such as "f8E5M2", in the place of its op's.
void expandFloat8Casts(llvm::Function &kernel, const Target &target);

/// Gives conversions one meaning on every target: floats saturate on the way to
/// an integer, and are rounded once on the way to a narrower float.
void expandConversions(llvm::Function &kernel, const Target &target);

/// Computes on bf16 as f32 with inline rounding, and stores it as i16. Left to
/// itself, the x86 back end calls a library function for each element.
void emulateBFloat16(llvm::Function &kernel);

/// Widens bf16 with a shift or a mask on each packed pair. That is one
/// instruction an element, and keeps the conversion that made the pair packed.
/// It runs last, since it hides the widening from LLVM's optimizer.
void widenBFloat16InPairs(llvm::Function &kernel);

/// Converts integers of a few bits by putting them into the fraction of a power
/// of two, and subtracting that. NVIDIA's instruction for narrow integers runs
/// at a fraction of the rate of those, which would bound a dequantizing
/// product.
void convertSmallIntegersByAddition(llvm::Function &kernel);

/// After the optimizer, gives a GPU's math functions their operands back. Those
/// that a back end could evaluate stay hidden from it.
void removeOptimizationBarriers(llvm::Function &kernel, const Target &target);

/// Brings in the definitions of the library functions that a GPU kernel calls.
llvm::Error linkDeviceLibrary(llvm::Module &module, const Target &target);

/// Replaces `block`, whose last parameter is a block's index, by
/// `void (const void *arguments, int64_t begin, int64_t end)`.
void createHostEntry(llvm::Function &block);

/// Links an object file into a shared object, in this process.
llvm::Expected<std::string> linkSharedObject(llvm::StringRef object,
                                             const Target &target);

} // namespace mlir_fuse::codegen

#endif // MLIR_FUSE_CODEGEN_STEPS_H
