// The plans of one device, by the keys of their windows.

#include "Stream/PlanStore.h"

namespace mlir_fuse::detail {

static std::string_view asBytes(const Window::Key &key) {
  return {reinterpret_cast<const char *>(key.data()),
          std::span(key).size_bytes()};
}

std::optional<Program> PlanStore::find(const Window::Key &key) {
  std::lock_guard lock(mutex);
  if (!entries.empty() && entries.front().key == key)
    return entries.front().plan;
  auto found = index.find(asBytes(key));
  if (found == index.end())
    return std::nullopt;
  entries.splice(entries.begin(), entries, found->second);
  return entries.front().plan;
}

void PlanStore::insert(const Window::Key &key, const Program &plan) {
  std::lock_guard lock(mutex);
  if (index.contains(asBytes(key)))
    return;
  entries.push_front({key, plan});
  index.emplace(asBytes(entries.front().key), entries.begin());
  if (entries.size() <= kMaxPlans)
    return;
  index.erase(asBytes(entries.back().key));
  entries.pop_back();
}

Expected<Program> PlanStore::obtain(const Window &window) {
  if (std::optional<Program> plan = find(window.key)) {
    hits.fetch_add(1, std::memory_order_relaxed);
    return std::move(*plan);
  }
  misses.fetch_add(1, std::memory_order_relaxed);
  FUSE_TRY_VALUE(plan, Program::create(device, print(window, Sizes::Relative),
                                       {.fusion = window.fusion,
                                        .sourceName = "<stream>"}));
  insert(window.key, plan);
  return plan;
}

void PlanStore::clear() {
  std::lock_guard lock(mutex);
  index.clear();
  entries.clear();
}

size_t PlanStore::size() {
  std::lock_guard lock(mutex);
  return entries.size();
}

} // namespace mlir_fuse::detail
