// Times variants on the arguments of a call, for autotuning.

#ifndef MLIR_FUSE_LIB_RUNTIME_TRIAL_H
#define MLIR_FUSE_LIB_RUNTIME_TRIAL_H

#include "Runtime/Variant.h"

namespace mlir_fuse {

/// A trial leaves no trace on the caller's arguments or faults, nor on the
/// counts of launches.
class Trial {
public:
  /// Its work follows what is queued on the stream `native`.
  static Expected<Trial> create(const Device &device, Handle native,
                                const Signature &signature,
                                std::span<const Argument> arguments);

  /// The seconds that a call takes. The variant is prepared, and its assertions
  /// hold.
  Expected<double> measure(const Variant &variant) const;

private:
  Status replaceByCopy(Argument &argument);

  Stream stream;
  std::vector<Argument> arguments;
  std::vector<Buffer> copies;
};

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_RUNTIME_TRIAL_H
