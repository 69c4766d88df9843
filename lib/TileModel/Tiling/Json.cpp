// Problems and schedules in the JSON of the MLSys 2026 scheduling contest.

#include "TileModel/Tiling/Support.h"
#include "mlir-fuse/Tiling/Schedule.h"

#include <nlohmann/json.hpp>

namespace mlir_fuse::tiling {
namespace {
using Json = nlohmann::json;
template <typename T>
using List = std::vector<T>;

/// Reads the keys of one object into typed values. It keeps the first error,
/// so that a caller reads all its keys and checks once.
class Reader {
public:
  explicit Reader(std::string_view text) {
    try {
      root = Json::parse(text);
    } catch (const Json::exception &exception) {
      std::string_view what = exception.what();
      fail("not JSON: ", what.substr(what.find(' ') + 1));
    }
    if (!root.is_object())
      fail("expected a JSON object, got ", root.type_name());
  }

  bool has(const char *key) const { return root.contains(key); }

  template <typename T>
  T get(const char *key) {
    T value{};
    if (has(key))
      read(root[key], key, value);
    else
      fail("missing key \"", key, '"');
    return value;
  }

  /// A list that must be as long as the one under `model`, read before.
  template <typename T>
  List<T> getAsLongAs(const char *model, const char *key) {
    auto list = get<List<T>>(key);
    if (!error && list.size() != root[model].size())
      fail('"', key, "\" has ", list.size(), " entries, but \"", model,
           "\" has ", root[model].size());
    return list;
  }

  std::optional<Error> error;

private:
  template <typename... Parts>
  void fail(const Parts &...parts) {
    if (!error)
      error = makeError(parts...);
  }

  void reject(const Json &json, const std::string &path, const char *expected) {
    fail(path, ": expected ", expected, ", got ",
         json.is_structured() ? json.type_name() : json.dump());
  }

  template <std::integral T>
  void read(const Json &json, const std::string &path, T &value) {
    using Limits = std::numeric_limits<T>;
    if (json.is_number() &&
        std::abs(json.get<double>()) >= double(Limits::max()))
      fail(path, ": ", json.dump(), " overflows a ", Limits::digits + 1,
           "-bit integer");
    else if (!json.is_number_integer())
      reject(json, path, "an integer");
    else
      value = json.get<T>();
  }

  void read(const Json &json, const std::string &path, double &value) {
    if (!json.is_number())
      return reject(json, path, "a number");
    value = json.get<double>();
  }

  void read(const Json &json, const std::string &path, OpKind &kind) {
    if (json != "MatMul" && json != "Pointwise")
      return reject(json, path, R"("MatMul" or "Pointwise")");
    kind = json == "MatMul" ? OpKind::MatMul : OpKind::Pointwise;
  }

  void read(const Json &json, const std::string &path, TileOrder &order) {
    if (!json.is_null())
      read(json, path, order.emplace());
  }

  template <typename T>
  void read(const Json &json, const std::string &path, List<T> &list) {
    if (!json.is_array())
      return reject(json, path, "a list");
    list.resize(json.size());
    for (size_t i = 0; i < list.size() && !error; ++i)
      read(json[i], path + '[' + std::to_string(i) + ']', list[i]);
  }

  template <typename T, size_t Size>
  void read(const Json &json, const std::string &path,
            std::array<T, Size> &array) {
    List<T> list;
    read(json, path, list);
    if (list.size() != Size)
      return fail(path, ": expected a list of ", Size, ", got ", list.size());
    std::copy(list.begin(), list.end(), array.begin());
  }

  Json root;
};

/// Writes an object with one key on each line.
class Writer {
public:
  void add(const char *key, const Json &value) {
    text += (text.empty() ? "{\n  \"" : ",\n  \"") + std::string(key) +
            "\": " + value.dump();
  }

  template <typename T, typename Entry>
  void add(const char *key, const List<T> &items, Entry entry) {
    Json list = Json::array();
    for (const T &item : items)
      list.push_back(std::invoke(entry, item));
    add(key, list);
  }

  std::string finish() const { return text + "\n}\n"; }

private:
  std::string text;
};
} // namespace

Expected<Problem> parseProblem(std::string_view json) {
  Reader in(json);
  auto widths = in.get<List<int64_t>>("widths");
  auto heights = in.getAsLongAs<int64_t>("widths", "heights");
  auto kinds = in.get<List<OpKind>>("op_types");
  auto inputs = in.getAsLongAs<List<int>>("op_types", "inputs");
  auto outputs = in.getAsLongAs<std::array<int, 1>>("op_types", "outputs");
  auto costs = in.getAsLongAs<int64_t>("op_types", "base_costs");
  Problem problem;
  problem.machine.capacity = in.get<int64_t>("fast_memory_capacity");
  problem.machine.bandwidth = in.get<int64_t>("slow_memory_bandwidth");
  auto native = in.get<std::array<int64_t, 2>>("native_granularity");
  if (in.error)
    return *in.error;

  problem.machine.native = {.height = native[1], .width = native[0]};
  for (size_t i = 0; i < widths.size(); ++i)
    problem.tensors.push_back({heights[i], widths[i]});
  for (size_t i = 0; i < kinds.size(); ++i)
    problem.ops.push_back({kinds[i], inputs[i], outputs[i][0], costs[i]});
  FUSE_TRY(verify(problem));
  return problem;
}

std::string printProblem(const Problem &problem) {
  const Machine &machine = problem.machine;
  Writer out;
  out.add("widths", problem.tensors, &Shape::width);
  out.add("heights", problem.tensors, &Shape::height);
  out.add("op_types", problem.ops,
          [](const Op &op) { return op.isMatMul() ? "MatMul" : "Pointwise"; });
  out.add("inputs", problem.ops, &Op::inputs);
  out.add("outputs", problem.ops,
          [](const Op &op) { return Json::array({op.output}); });
  out.add("base_costs", problem.ops, &Op::baseCost);
  out.add("fast_memory_capacity", machine.capacity);
  out.add("slow_memory_bandwidth", machine.bandwidth);
  out.add("native_granularity", {machine.native.width, machine.native.height});
  return out.finish();
}

Expected<Schedule> parseSchedule(std::string_view json) {
  Reader in(json);
  auto ops = in.get<List<List<int>>>("subgraphs");
  auto sizes =
      in.getAsLongAs<std::array<int64_t, 3>>("subgraphs", "granularities");
  auto retained = in.getAsLongAs<List<int>>("subgraphs", "tensors_to_retain");
  auto orders = in.has("traversal_orders")
                    ? in.getAsLongAs<TileOrder>("subgraphs", "traversal_orders")
                    : List<TileOrder>(ops.size());
  auto latencies = in.getAsLongAs<double>("subgraphs", "subgraph_latencies");
  if (in.error)
    return *in.error;

  Schedule schedule;
  for (size_t i = 0; i < ops.size(); ++i) {
    auto [width, height, depth] = sizes[i];
    schedule.push_back(
        {ops[i], {width, height, depth}, retained[i], orders[i], latencies[i]});
  }
  return schedule;
}

std::string printSchedule(const Schedule &schedule) {
  Writer out;
  out.add("subgraphs", schedule, &Subgraph::ops);
  out.add("granularities", schedule, [](const Subgraph &subgraph) {
    auto [width, height, depth] = subgraph.granularity;
    return Json{width, height, depth};
  });
  out.add("tensors_to_retain", schedule, &Subgraph::retained);
  out.add("traversal_orders", schedule, [](const Subgraph &subgraph) {
    return subgraph.order ? Json(*subgraph.order) : Json();
  });
  out.add("subgraph_latencies", schedule, &Subgraph::latency);
  return out.finish();
}

} // namespace mlir_fuse::tiling
