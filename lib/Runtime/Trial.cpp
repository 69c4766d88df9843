// Times variants on the arguments of a call, for autotuning.

#include "Runtime/Trial.h"
#include "Runtime/Evaluate.h"
#include "Runtime/Layout.h"
#include "Runtime/Timing.h"

namespace mlir_fuse {

/// Hundreds of times what waiting for a GPU costs.
constexpr double kTrialBatchSeconds = 0.004;

Expected<Trial> Trial::create(const Device &device, Handle native,
                              const Signature &signature,
                              std::span<const Argument> arguments) {
  // A second handle to the caller's queue has a fault word of its own.
  FUSE_TRY_VALUE(stream, Stream::wrap(device, native));
  stream.state->isTrial = true;
  Trial trial;
  trial.stream = stream;
  trial.arguments.assign(arguments.begin(), arguments.end());
  for (size_t i = 0; i < arguments.size(); ++i)
    if (const Parameter &parameter = signature.arguments[i];
        !parameter.scalar && (parameter.written || parameter.donated))
      FUSE_TRY(trial.replaceByCopy(trial.arguments[i]));
  return trial;
}

/// The copy has the same strides and misalignment, so the same guards hold.
Status Trial::replaceByCopy(Argument &argument) {
  int64_t width = getByteWidth(argument.dtype);
  Footprint footprint = getFootprint(argument.shape, getStrides(argument));
  char *lowest = static_cast<char *>(argument.data) + footprint.first * width;
  size_t skew = reinterpret_cast<uintptr_t>(lowest) % kDenseAlignment;
  size_t bytes = *getDenseBytes({&footprint.count, 1}, argument.dtype);
  FUSE_TRY_VALUE(buffer, stream.allocate(skew + bytes));
  char *copy =
      static_cast<char *>(copies.emplace_back(buffer).getData()) + skew;
  argument.data = copy - footprint.first * width;
  return stream.copy(copy, lowest, bytes, CopyKind::OnDevice);
}

Expected<double> Trial::measure(const Variant &variant) const {
  std::vector<int64_t> values(variant.entry.expressions.size());
  evaluate(variant.entry, arguments, values);
  return measureSeconds(stream, kTrialBatchSeconds, [&] {
    std::vector<Result> results(variant.entry.signature.results.size());
    return invoke(variant, values, stream, arguments, results, nullptr,
                  nullptr);
  });
}

} // namespace mlir_fuse
