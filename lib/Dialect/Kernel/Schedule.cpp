// The text form of a schedule.

#include "Dialect/Kernel/Schedule.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::fuse {
namespace {

struct Field {
  llvm::StringRef key;
  int64_t *value;
  int64_t least, most;
  bool powerOfTwo = false;
};

auto fieldsOf(Schedule &s) {
  return std::to_array<Field>({
      {"vector_axis", &s.vectorAxis, Rows, Inner},
      {"width", &s.width, 1, 64, true},
      {"row_threads", &s.threads[Rows], 1, 1024, true},
      {"inner_threads", &s.threads[Inner], 1, 1024, true},
      {"row_unroll", &s.unroll[Rows], 1, 64},
      {"inner_unroll", &s.unroll[Inner], 1, 64},
      {"row_tiles", &s.rowTiles, 1, 1 << 16},
      {"split", &s.split, 0, 1 << 16},
      {"groups", &s.groups, 0, 1 << 16},
      {"hold", &s.hold, Schedule::Nowhere, Schedule::InWorkgroupMemory},
      {"held_tiles", &s.heldTiles, 0, 1 << 16},
      {"chunk", &s.chunk, 0, 1 << 16},
      {"masked_tail", &s.maskedTail, 0, 1},
      {"peel", &s.peel, 0, 1},
      {"index_bits", &s.indexBits, 32, 64, true},
      {"wave", &s.wave, 1, 64, true},
      {"resident", &s.resident, 0, 32},
      {"prefetch", &s.prefetch, 0, 1},
      {"streaming", &s.streaming, 0, 1},
      {"alternative", &s.alternative, 0, 6},
      {"tiled", &s.tiling.enabled, 0, 1},
      {"tile_width", &s.tiling.tile[matmul::N], 1, 512, true},
      {"tile_height", &s.tiling.tile[matmul::M], 1, 512, true},
      {"tile_depth", &s.tiling.tile[matmul::K], 1, 512, true},
      {"width_waves", &s.tiling.waves[matmul::N], 1, 512, true},
      {"height_waves", &s.tiling.waves[matmul::M], 1, 512, true},
      {"stages", &s.tiling.stages, 1, 8},
      {"split_k", &s.tiling.shares, 1, 1024},
      {"tile_order", &s.tiling.band, 1, 1024},
      {"unit", &s.tiling.unit, Tiling::Fma, Tiling::Wmma4},
      {"tf32", &s.tiling.tf32, 0, 1},
      {"lhs_width", &s.tiling.lanes[matmul::M], 1, 64, true},
      {"rhs_width", &s.tiling.lanes[matmul::N], 1, 64, true},
      {"lhs_along_k", &s.tiling.alongK[matmul::M], 0, 1},
      {"rhs_along_k", &s.tiling.alongK[matmul::N], 0, 1},
      {"strips", &s.tiling.strips, 1, 32, true},
  });
}

} // namespace

llvm::Error Schedule::update(llvm::StringRef text) {
  auto fields = fieldsOf(*this);
  llvm::SmallVector<llvm::StringRef> pairs;
  llvm::SplitString(text, pairs, ", ");
  for (llvm::StringRef pair : pairs) {
    auto [key, number] = pair.split('=');
    auto *field = llvm::find_if(
        fields, [&](const Field &field) { return field.key == key; });
    if (field == fields.end())
      return llvm::createStringError(
          "unknown schedule field '" + key + "'; the fields are " +
          llvm::join(llvm::map_range(fields, std::mem_fn(&Field::key)), ", "));
    int64_t value = 0;
    if (number.getAsInteger(10, value) || value < field->least ||
        value > field->most ||
        (field->powerOfTwo && !llvm::isPowerOf2_64(value)))
      return llvm::createStringError(
          "schedule field '" + key + "' must be a " +
          (field->powerOfTwo ? "power of two" : "number") + " from " +
          llvm::Twine(field->least) + " to " + llvm::Twine(field->most) +
          ", got '" + number + "'");
    *field->value = value;
  }
  return llvm::Error::success();
}

std::string Schedule::str() const {
  Schedule own = *this, defaults;
  llvm::SmallVector<std::string> pairs;
  for (auto [field, usual] : llvm::zip(fieldsOf(own), fieldsOf(defaults)))
    if (*field.value != *usual.value)
      pairs.push_back((field.key + "=" + llvm::Twine(*field.value)).str());
  return llvm::join(pairs, ",");
}

} // namespace mlir::fuse
