// The text form of a schedule.

#include "Dialect/Kernel/Schedule.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace mlir::fuse {

constexpr llvm::StringLiteral axisNames[] = {"rows", "inner"};
constexpr llvm::StringLiteral holdNames[] = {"nowhere", "registers", "shared"};
constexpr llvm::StringLiteral intrinsicNames[] = {
    "fma",        "mma_sync",   "wgmma",      "mfma_cdna2",
    "mfma_cdna3", "wmma_rdna3", "wmma_rdna4", "mfma_cdna4"};

llvm::SmallVector<Schedule::Field, 0> Schedule::getFields() {
  return {
      {"vector_axis", &vectorAxis, Rows, Inner, false, axisNames},
      {"width", &width, 1, 64, true},
      {"row_threads", &threads[Rows], 1, 1024, true},
      {"inner_threads", &threads[Inner], 1, 1024, true},
      {"row_unroll", &unroll[Rows], 1, 64},
      {"inner_unroll", &unroll[Inner], 1, 64},
      {"row_tiles", &rowTiles, 1, 1 << 16},
      {"split", &split, 0, 1 << 16},
      {"groups", &groups, 0, 1 << 16},
      {"hold", &hold, Nowhere, InWorkgroupMemory, false, holdNames},
      {"held_tiles", &heldTiles, 0, 1 << 16},
      {"cluster", &cluster, 1, 8, true},
      {"look_back", &lookBack, 0, 1},
      {"chunk", &chunk, 0, 1 << 16},
      {"masked_tail", &maskedTail, 0, 1},
      {"peel", &peel, 0, 1},
      {"index_bits", &indexBits, 32, 64, true},
      {"wave", &wave, 1, 64, true},
      {"resident", &resident, 0, 32},
      {"prefetch", &prefetch, 0, 1},
      {"streaming", &streaming, 0, 1},
      {"alternative", &alternative, 0, 6},
      {"batch_invariant", &batchInvariant, 0, 1},
      {"tiled", &tiling.enabled, 0, 1},
      {"tile_width", &tiling.tile[matmul::N], 1, 512, true},
      {"tile_height", &tiling.tile[matmul::M], 1, 512, true},
      {"tile_depth", &tiling.tile[matmul::K], 1, 512, true},
      {"width_waves", &tiling.waves[matmul::N], 1, 512, true},
      {"height_waves", &tiling.waves[matmul::M], 1, 512, true},
      {"stages", &tiling.stages, 1, 8},
      {"split_k", &tiling.splitK, 1, 1024},
      {"tile_order", &tiling.gridSwizzle, 1, 1024},
      {"unit", &tiling.intrinsic, Tiling::Fma, Tiling::Mfma4, false,
       intrinsicNames},
      {"tf32", &tiling.tf32, 0, 1},
      {"lhs_width", &tiling.lanes[matmul::M], 1, 64, true},
      {"rhs_width", &tiling.lanes[matmul::N], 1, 64, true},
      {"lhs_along_k", &tiling.alongDepth[matmul::M], 0, 1},
      {"rhs_along_k", &tiling.alongDepth[matmul::N], 0, 1},
      {"strips", &tiling.subtiles, 1, 32, true},
      {"chained_tile", &tiling.tile[matmul::L], 1, 512, true},
      {"chained_waves", &tiling.waves[matmul::L], 1, 512, true},
      {"chained_width", &tiling.lanes[matmul::L], 1, 64, true},
      {"chained_along_n", &tiling.alongDepth[matmul::L], 0, 1},
      {"producer", &tiling.producer, 0, 1},
      {"persistent", &tiling.persistent, 0, 1},
      {"bulk", &tiling.bulk, 0, 1},
  };
}

llvm::Error Schedule::set(llvm::StringRef key, llvm::StringRef text) {
  llvm::SmallVector<Field, 0> fields = getFields();
  auto *field = llvm::find_if(
      fields, [&](const Field &field) { return field.key == key; });
  if (field == fields.end())
    return llvm::createStringError(
        "unknown schedule field '" + key + "'; the fields are " +
        llvm::join(llvm::map_range(fields, std::mem_fn(&Field::key)), ", "));
  int64_t value = llvm::find(field->names, text) - field->names.begin();
  if ((value == std::ssize(field->names) && text.getAsInteger(10, value)) ||
      value < field->least || value > field->most ||
      (field->powerOfTwo && !llvm::isPowerOf2_64(value)))
    return llvm::createStringError(
        "schedule field '" + key + "' must be a " +
        (field->powerOfTwo ? "power of two" : "number") + " from " +
        llvm::Twine(field->least) + " to " + llvm::Twine(field->most) +
        ", got '" + text + "'");
  *field->value = value;
  return llvm::Error::success();
}

llvm::Error Schedule::update(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> pairs;
  llvm::SplitString(text, pairs, ", ");
  for (llvm::StringRef pair : pairs) {
    auto [key, value] = pair.split('=');
    if (llvm::Error error = set(key, value))
      return error;
  }
  return llvm::Error::success();
}

std::string Schedule::str() const {
  Schedule own = *this, defaults;
  llvm::SmallVector<std::string> pairs;
  for (auto [field, usual] : llvm::zip(own.getFields(), defaults.getFields()))
    if (*field.value != *usual.value)
      pairs.push_back((field.key + "=" + llvm::Twine(*field.value)).str());
  return llvm::join(pairs, ",");
}

} // namespace mlir::fuse
