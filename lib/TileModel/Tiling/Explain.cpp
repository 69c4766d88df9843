// Shows an evaluated schedule as a table and as a picture.

#include "TileModel/Tiling/Support.h"
#include "mlir-fuse/Tiling/Schedule.h"

#include <iomanip>

namespace mlir_fuse::tiling {

static std::string join(const std::vector<int> &numbers) {
  std::string text;
  for (int number : numbers)
    text += (text.empty() ? "" : ",") + std::to_string(number);
  return text.empty() ? "-" : text;
}

static std::string toFixed(double value, int digits = 1) {
  std::ostringstream out;
  out << std::fixed << std::setprecision(digits) << value;
  return out.str();
}

static double getShare(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

static std::string toPercent(double part, double whole) {
  return toFixed(100 * getShare(part, whole), 0) + '%';
}

static std::string toString(Granularity granularity) {
  return join({int(granularity.width), int(granularity.height)}) + ',' +
         std::to_string(granularity.depth);
}

/// What limits most of the latency, and how much of it.
static std::string describeLimit(const Cost &cost) {
  double trafficLimited = cost.latency - cost.computeLimited;
  if (cost.computeLimited >= trafficLimited)
    return "compute " + toPercent(cost.computeLimited, cost.latency);
  return "traffic " + toPercent(trafficLimited, cost.latency);
}

std::string explainAsTable(const Problem &problem, const Schedule &schedule,
                           const Evaluation &evaluation) {
  std::vector<std::vector<std::string>> rows = {
      {"subgraph", "latency", "compute", "moved", "steps", "peak", "full",
       "limited by", "w,h,k", "retains", "ops"}};
  auto addRow = [&](const std::string &name, const Cost &cost) {
    rows.push_back({name, toFixed(cost.latency), toFixed(cost.compute),
                    toFixed(cost.moved, 0), toFixed(cost.steps, 0),
                    std::to_string(cost.peak),
                    toPercent(cost.peak, problem.machine.capacity),
                    describeLimit(cost)});
  };
  for (size_t index = 0; index < schedule.size(); ++index) {
    const Subgraph &subgraph = schedule[index];
    addRow(std::to_string(index), evaluation.subgraphs[index]);
    rows.back().insert(rows.back().end(),
                       {toString(subgraph.granularity), join(subgraph.retained),
                        join(subgraph.ops)});
  }
  addRow("total", evaluation.total);

  // The list of ops can be long, so it comes last and is not aligned.
  std::vector<size_t> widths(rows.front().size());
  for (const auto &row : rows)
    for (size_t column = 0; column < std::min(row.size(), widths.size() - 1);
         ++column)
      widths[column] = std::max(widths[column], row[column].size());
  std::ostringstream out;
  for (const auto &row : rows)
    for (size_t column = 0; column < row.size(); ++column)
      out << std::setw(widths[column]) << row[column]
          << (column + 1 < row.size() ? "  " : "\n");
  return out.str();
}

namespace {
/// A picture of rows of text and bars. Lengths are in pixels.
class Svg {
public:
  static constexpr int kRowHeight = 20, kBarHeight = 14;

  void addText(double x, const std::string &text) {
    body << "<text x='" << x << "' y='" << top + kBarHeight - 3 << "'>" << text
         << "</text>\n";
  }
  void addBar(double x, double width, const char *color) {
    body << "<rect x='" << x << "' y='" << top << "' width='" << width
         << "' height='" << kBarHeight << "' fill='" << color << "'/>\n";
  }
  void nextRow() { top += kRowHeight; }

  std::string finish(int width) const {
    std::ostringstream out;
    out << "<svg xmlns='http://www.w3.org/2000/svg' width='" << width
        << "' height='" << top + kRowHeight / 2
        << "' font-family='sans-serif' font-size='12'>\n"
        << "<rect width='100%' height='100%' fill='white'/>\n"
        << body.str() << "</svg>\n";
    return out.str();
  }

private:
  std::ostringstream body;
  int top = kRowHeight / 2;
};
} // namespace

std::string explainAsSvg(const Problem &problem, const Schedule &schedule,
                         const Evaluation &evaluation) {
  constexpr int kOpsLeft = 10, kSizesLeft = 210, kLatencyLeft = 300,
                kLatencyWidth = 330, kMemoryLeft = 730, kMemoryWidth = 140,
                kWidth = 920, kGap = 6;
  constexpr size_t kMaxLabel = 26;
  constexpr const char *kCompute = "#0072b2", *kTraffic = "#e69f00",
                       *kUsed = "#009e73", *kFree = "#dddddd";
  Svg svg;
  svg.addText(kOpsLeft, "subgraph: ops");
  svg.addText(kSizesLeft, "w,h,k");
  auto addLegend = [&](int x, const char *color, const char *text) {
    svg.addBar(x, Svg::kBarHeight, color);
    svg.addText(x + Svg::kBarHeight + kGap, text);
  };
  addLegend(kLatencyLeft, kCompute, "time limited by compute");
  addLegend(kLatencyLeft + kLatencyWidth / 2 + kGap, kTraffic, "by traffic");
  addLegend(kMemoryLeft, kUsed, "fast memory at its fullest");
  svg.nextRow();

  double longest = 0;
  for (const Cost &cost : evaluation.subgraphs)
    longest = std::max(longest, cost.latency);
  int64_t capacity = problem.machine.capacity;
  for (size_t index = 0; index < schedule.size(); ++index) {
    const Cost &cost = evaluation.subgraphs[index];
    std::string label =
        std::to_string(index) + ": " + join(schedule[index].ops);
    if (label.size() > kMaxLabel)
      label = label.substr(0, label.rfind(',', kMaxLabel)) + ",...";
    svg.addText(kOpsLeft, label);
    svg.addText(kSizesLeft, toString(schedule[index].granularity));

    double width = kLatencyWidth * getShare(cost.latency, longest);
    svg.addBar(kLatencyLeft, width, kTraffic);
    svg.addBar(kLatencyLeft,
               kLatencyWidth * getShare(cost.computeLimited, longest),
               kCompute);
    svg.addText(kLatencyLeft + width + kGap, toFixed(cost.latency));

    svg.addBar(kMemoryLeft, kMemoryWidth, kFree);
    svg.addBar(kMemoryLeft, kMemoryWidth * getShare(cost.peak, capacity),
               kUsed);
    svg.addText(kMemoryLeft + kMemoryWidth + kGap,
                toPercent(cost.peak, capacity));
    svg.nextRow();
  }
  svg.addText(kOpsLeft, "total " + toFixed(evaluation.total.latency) +
                            ", limited by " + describeLimit(evaluation.total));
  svg.nextRow();
  return svg.finish(kWidth);
}

} // namespace mlir_fuse::tiling
