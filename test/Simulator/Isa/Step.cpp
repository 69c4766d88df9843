// Runs a step: reads its sources in all lanes, computes, and writes the active
// lanes. A register with no modifier is read where it lies.

#include "Isa/Step.h"
#include "Isa/Numbers.h"

#include <numeric>

namespace hip_sim {
namespace {

constexpr std::array<u64, maxLanes> laneBits = [] {
  std::array<u64, maxLanes> bits;
  for (unsigned lane = 0; lane < maxLanes; ++lane)
    bits[lane] = u64(1) << lane;
  return bits;
}();

enum Direction : unsigned { In = 1, Out = 2 };

/// Room for a source that is not simply a register.
struct Buffer {
  Row low, high;
};

/// Carries out one step on the lanes of one wave.
class Execution {
public:
  Execution(Wave &wave, const Step &step)
      : wave(wave), step(step), lanes(step.isScalar ? 1 : wave.lanes),
        written(step.isScalar ? 1 : wave.exec()) {
    Buffer buffers[maxSources];
    Input inputs[maxSources];
    for (unsigned i = 0; i < step.sources.size(); ++i) {
      inputs[i] = fetch(step.sources[i], buffers[i]);
      if (i == 0 && step.dpp)
        inputs[i] = exchange(inputs[i], buffers[i]);
      modify(step.sources[i], inputs[i], buffers[i]);
    }
    step.operation->compute(inputs, output, lanes);
  }

  void write() {
    if (step.operation->result)
      writeResult(step.destination);
    if (step.operation->setsFlag)
      writeFlag(step.flagDestination.index);
  }

private:
  template <typename Function>
  const Row *map(const Row *from, Row &to, Function function) const {
    for (unsigned lane = 0, end = lanes; lane < end; ++lane)
      to[lane] = function((*from)[lane]);
    return &to;
  }

  Input fetch(const Operand &source, Buffer &buffer) const {
    if (source.kind == Operand::Vector) {
      const Row *first = &wave.vgprs[source.index];
      return {first, first + 1};
    }
    if (source.type.kind == Type::Flag) {
      u64 mask = source.kind == Operand::Scalar ? wave.getPair(source.index)
                                                : source.constant;
      for (unsigned lane = 0, end = lanes; lane < end; ++lane)
        buffer.low[lane] = (mask & laneBits[lane]) != 0;
    } else if (source.type.kind == Type::Lane) {
      std::iota(buffer.low.begin(), buffer.low.end(), 0);
    } else {
      u64 value = readScalar(wave, source);
      std::fill_n(buffer.low.begin(), lanes, value);
      if (source.type.bits == 64)
        std::fill_n(buffer.high.begin(), lanes, value >> 32);
    }
    return {&buffer.low, &buffer.high};
  }

  Input exchange(Input input, Buffer &buffer) {
    const Dpp &dpp = *step.dpp;
    u64 readable = dpp.readsInactive ? ~u64(0) : wave.exec();
    written &= dpp.enabled;
    for (unsigned lane = 0; lane < lanes; ++lane) {
      int from = dpp.sourceLane[lane];
      bool isValid = from != Dpp::noLane && hasLane(readable, from);
      buffer.low[lane] = isValid ? (*input.low)[from] : 0;
      if (!isValid && !dpp.readsZero)
        written &= ~laneBits[lane];
    }
    return {&buffer.low};
  }

  void modify(const Operand &source, Input &input, Buffer &buffer) const {
    if (source.width < 32) {
      unsigned up = 32 - source.width - source.shift, down = 32 - source.width;
      input.low =
          map(input.low, buffer.low, [=, sign = source.extendsSign](u32 x) {
            return sign ? u32(i32(x << up) >> down) : x << up >> down;
          });
    }
    if (source.widens)
      input.low = map(input.low, buffer.low,
                      [](u32 x) { return bitsOf(f32(fromBits<f16>(x))); });
    if (source.absolute || source.negated) {
      u32 sign = 1u << (source.type.bits - 1) % 32;
      u32 keep = source.absolute ? ~sign : ~0u,
          flip = source.negated ? sign : 0;
      auto change = [=](u32 x) { return (x & keep) ^ flip; };
      if (source.type.bits == 64)
        input.high = map(input.high, buffer.high, change);
      else
        input.low = map(input.low, buffer.low, change);
    }
    if (flushes(source.type, In)) {
      mapFloats(source.type, input, buffer.low, buffer.high,
                [](auto x) { return flushDenormal(x); });
      input = {&buffer.low, &buffer.high};
    }
  }

  bool flushes(Type type, Direction direction) const {
    return type.kind == Type::Float &&
           !(wave.denormalMode >> (type.bits == 32 ? 0 : 2) & direction);
  }

  template <typename Function>
  void mapFloats(Type type, Input input, Row &low, Row &high,
                 Function function) const {
    if (type.bits == 16)
      mapAs<f16>(input, low, high, function);
    else if (type.bits == 32)
      mapAs<f32>(input, low, high, function);
    else
      mapAs<f64>(input, low, high, function);
  }

  template <typename T, typename Function>
  void mapAs(Input input, Row &low, Row &high, Function function) const {
    for (unsigned lane = 0; lane < lanes; ++lane) {
      u64 bits = bitsOf(function(getLane<T>(input, lane)));
      low[lane] = bits;
      high[lane] = bits >> 32;
    }
  }

  void writeResult(const Operand &destination) {
    Type type = *step.operation->result;
    Input result = {&output.low, &output.high};
    if (step.clamps)
      mapFloats(type, result, output.low, output.high, []<typename T>(T x) {
        return x > 0 ? std::min(x, T(1)) : T(0);
      });
    if (flushes(type, Out))
      mapFloats(type, result, output.low, output.high,
                [](auto x) { return flushDenormal(x); });

    if (step.isScalar) {
      wave.sgprs[destination.index] = output.low[0];
      if (type.bits == 64)
        wave.sgprs[destination.index + 1] = output.high[0];
      return;
    }
    Row &target = wave.vgprs[destination.index];
    if (destination.width < 32)
      placePart(destination, target);
    writeLanes(output.low, target);
    if (type.bits == 64)
      writeLanes(output.high, wave.vgprs[destination.index + 1]);
  }

  void placePart(const Operand &destination, const Row &old) {
    unsigned down = 32 - destination.width, shift = destination.shift;
    u32 part = ~0u >> down << shift;
    u32 taken = destination.extendsSign ? ~0u : part;
    u32 kept = destination.keepsRest ? ~part : 0;
    for (unsigned lane = 0, end = lanes; lane < end; ++lane) {
      u32 extended = i32(output.low[lane] << down) >> down;
      output.low[lane] = (extended << shift & taken) | (old[lane] & kept);
    }
  }

  void writeLanes(const Row &__restrict from, Row &to) const {
    if (written == UINT64_MAX || (lanes == 32 && written == UINT32_MAX)) {
      to = from;
      return;
    }
    for (unsigned lane = 0, end = lanes; lane < end; ++lane)
      to[lane] = written & laneBits[lane] ? from[lane] : to[lane];
  }

  /// The bits of inactive lanes become 0.
  void writeFlag(unsigned index) const {
    u64 mask = 0;
    for (unsigned lane = 0; lane < lanes; ++lane)
      mask |= u64(output.flag[lane]) << lane;
    mask &= written;
    if (lanes == 64)
      wave.setPair(index, mask);
    else
      wave.sgprs[index] = mask;
  }

  Wave &wave;
  const Step &step;
  const unsigned lanes;
  u64 written;
  Output output;
};

} // namespace

void execute(Wave &wave, const Step &step) { Execution(wave, step).write(); }

void execute(Wave &wave, const Step &first, const Step &second) {
  Execution earlier(wave, first), later(wave, second);
  earlier.write();
  later.write();
}

} // namespace hip_sim
