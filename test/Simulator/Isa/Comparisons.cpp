// Comparisons, vector and scalar. A condition is the set of relations under
// which it holds, so one function for each type serves all conditions.

#include "Isa/Numbers.h"

#include <string>

namespace hip_sim {
namespace {

enum Relation : u32 { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

constexpr std::pair<const char *, u32> conditions[] = {
    {"lt", Less},
    {"eq", Equal},
    {"le", Less | Equal},
    {"gt", Greater},
    {"lg", Less | Greater},
    {"ne", Less | Greater},
    {"ge", Greater | Equal},
    {"o", Less | Equal | Greater},
    {"u", Unordered},
    {"nge", Unordered | Less},
    {"nlg", Unordered | Equal},
    {"ngt", Unordered | Less | Equal},
    {"nle", Unordered | Greater},
    {"neq", Unordered | Less | Greater},
    {"nlt", Unordered | Greater | Equal},
};

template <typename A, typename B = A>
void addConditions(const std::string &type,
                   std::initializer_list<const char *> prefixes = {
                       "v_cmp_#_", "v_cmpx_#_", "s_cmp_#_"}) {
  auto compare = [](A a, B b, u32 relations) -> bool {
    return relations & (a < b    ? Less
                        : a == b ? Equal
                        : a > b  ? Greater
                                 : Unordered);
  };
  for (auto [condition, relations] : conditions)
    for (const char *prefix : prefixes)
      Table(condition).add(prefix + type, compare, relations);
}

/// The bit of `v_cmp_class`'s mask that stands for `x`. The two kinds of NaN
/// come first, then the other classes from minus to plus infinity.
template <typename T>
unsigned classify(T x) {
  if (isNan(x))
    return isSignaling(x) ? 0 : 1;
  unsigned size = isInfinite(x)        ? 3
                  : exponentOf(x) != 0 ? 2
                                       : magnitudeOf(x) != 0;
  return isNegative(x) ? 5 - size : 6 + size;
}

template <typename T>
void addFloatConditions(const char *type) {
  addConditions<T>(type);
  Table(type).add("v_cmp_class_# v_cmpx_class_#", [](T x, u32 mask) -> bool {
    return mask >> classify(x) & 1;
  });
}

} // namespace

void addComparisons() {
  addConditions<i16>("i16");
  addConditions<u16>("u16");
  addConditions<i32>("i32");
  addConditions<u32>("u32");
  addConditions<i64>("i64");
  addConditions<u64>("u64");
  addConditions<i32, i16>("i32", {"s_cmpk_#_"});
  addConditions<u32>("u32", {"s_cmpk_#_"});
  addFloatConditions<f16>("f16");
  addFloatConditions<f32>("f32");
  addFloatConditions<f64>("f64");
}

} // namespace hip_sim
