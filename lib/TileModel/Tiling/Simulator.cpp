// Runs a job graph over a grid, multiplying out what repeats.

#include "TileModel/Tiling/Simulator.h"

#include "TileModel/Tiling/Support.h"

#include <numeric>

namespace mlir_fuse::tiling {

void Cost::add(const Cost &other, double times) {
  latency += other.latency * times;
  computeLimited += other.computeLimited * times;
  compute += other.compute * times;
  moved += other.moved * times;
  steps += other.steps * times;
  peak = std::max(peak, other.peak);
}

/// The number of tiles in a line that overlap some result. They come first.
static int64_t countActiveTiles(const Group &group, Granularity size,
                                bool byColumns, int64_t line) {
  int64_t count = 0;
  for (auto [height, width] : group.resultShapes) {
    if (byColumns && line * size.width < width)
      count = std::max(count, ceilDiv(height, size.height));
    if (!byColumns && line * size.height < height)
      count = std::max(count, ceilDiv(width, size.width));
  }
  return count;
}

static bool runsBackwards(Walk walk, int64_t line) {
  return walk.turn != Walk::Restart && line % 2 == 1;
}

static bool visitsEdgeSecond(Walk walk, int64_t tiles) {
  return walk.turn == Walk::BeforeEdge && tiles > 2;
}

TileOrder getTileOrder(const Group &group, Granularity granularity, Walk walk) {
  if (!walk.byColumns && walk.turn == Walk::Restart)
    return std::nullopt;
  auto [rows, columns] = group.getGrid(granularity);
  std::vector<int64_t> order, tiles(walk.byColumns ? rows : columns);
  for (int64_t line = 0; line < (walk.byColumns ? columns : rows); ++line) {
    std::iota(tiles.begin(), tiles.end(), 0);
    int64_t count = countActiveTiles(group, granularity, walk.byColumns, line);
    auto end = tiles.begin() + count;
    if (visitsEdgeSecond(walk, count))
      std::rotate(tiles.begin() + 1, end - 1, end);
    if (runsBackwards(walk, line))
      std::reverse(tiles.begin(), end);
    for (int64_t tile : tiles)
      order.push_back(walk.byColumns ? tile * columns + line
                                     : line * columns + tile);
  }
  return order;
}

Simulator::Simulator(const JobGraph &graph)
    : graph(graph), isWanted(graph.nodes.size()) {
  for (const Node &node : graph.nodes) {
    if (!node.isRoot)
      continue;
    rootJobs.push_back(&node);
    heights.push_back(node.shape.height);
    widths.push_back(node.shape.width);
    if (node.kind == Node::MatMul)
      depths.push_back(node.reduction);
  }
  for (auto *lengths : {&heights, &widths, &depths})
    sortUnique(*lengths);
}

/// The first index is set apart, and so are those where an axis gets clipped
/// and where it has ended.
static void findCuts(const std::vector<int64_t> &lengths, int64_t size,
                     std::vector<int64_t> &cuts) {
  cuts.assign(1, 1);
  for (int64_t length : lengths)
    cuts.insert(cuts.end(),
                {std::max<int64_t>(length / size, 1), ceilDiv(length, size)});
  sortUnique(cuts);
}

void Simulator::reset(Granularity granularity) {
  size = granularity;
  findCuts(heights, size.height, rowCuts);
  findCuts(widths, size.width, columnCuts);
  findCuts(depths, size.depth, stepCuts);
  present.assign(graph.nodes.size(), false);
  lastTileInLine = -1;
  overflow.reset();
}

/// Sums `body` over `count` items, whose cost and effect must depend on nothing
/// but the state that they find.
template <typename Body>
Cost Simulator::repeat(Level level, int64_t count, Body body) {
  Cost total;
  for (int64_t index = 0; index < count && !overflow; ++index) {
    bool hasMore = index + 1 < count;
    if (hasMore)
      saved[level] = present;
    Cost cost = body(index);
    if (hasMore && saved[level] == present) {
      total.add(cost, count - index);
      break;
    }
    total.add(cost);
  }
  return total;
}

Outcome Simulator::run(Granularity granularity, Walk walk) {
  reset(granularity);
  int64_t period = walk.turn == Walk::Restart ? 1 : 2;
  Cost total;
  int64_t line = 0;
  for (int64_t cut : walk.byColumns ? columnCuts : rowCuts) {
    // The first of these lines may follow one of another length.
    total.add(visitLine(walk, line++));
    int64_t periods = (cut - line) / period;
    total.add(repeat(kLines, periods, [&](int64_t index) {
      Cost cost = visitLine(walk, line + index * period);
      if (period == 2)
        cost.add(visitLine(walk, line + index * period + 1));
      return cost;
    }));
    line += periods * period;
    if (line < cut)
      total.add(visitLine(walk, line++));
  }
  return {total, overflow};
}

Outcome Simulator::run(Granularity granularity,
                       const std::vector<int64_t> &order) {
  reset(granularity);
  Cost total;
  Tile last = {-1, -1};
  for (int64_t index : order) {
    Tile tile = {index / columnCuts.back(), index % columnCuts.back()};
    Cost cost = visitTile(tile, (tile.row != last.row ? kRow : 0) |
                                    (tile.column != last.column ? kColumn : 0));
    total.add(cost);
    if (cost.steps > 0)
      last = tile;
  }
  return {total, overflow};
}

Cost Simulator::visitLine(Walk walk, int64_t line) {
  int64_t count = countActiveTiles(graph.group, size, walk.byColumns, line);
  runs.clear();
  int64_t begin = 0, end = count - visitsEdgeSecond(walk, count);
  for (int64_t cut : walk.byColumns ? rowCuts : columnCuts)
    if (begin < end)
      runs.push_back({std::exchange(begin, cut), std::min(cut, end)});
  if (end < count)
    runs.insert(runs.begin() + 1, {end, count});
  bool backwards = runsBackwards(walk, line);
  if (backwards)
    std::reverse(runs.begin(), runs.end());

  uint8_t along = walk.byColumns ? kRow : kColumn;
  auto visit = [&](Run run, int64_t offset, uint8_t changed) {
    int64_t index = backwards ? run.end - 1 - offset : run.begin + offset;
    if (index != std::exchange(lastTileInLine, index))
      changed |= along;
    return visitTile(walk.byColumns ? Tile{index, line} : Tile{line, index},
                     changed);
  };
  Cost total = visit(runs.front(), 0, (kRow | kColumn) & ~along);
  int64_t done = 1;
  for (Run run : runs) {
    total.add(repeat(kTiles, run.end - run.begin - done, [&](int64_t offset) {
      return visit(run, done + offset, along);
    }));
    done = 0;
    lastTileInLine = backwards ? run.begin : run.end - 1;
  }
  return total;
}

Cost Simulator::visitTile(Tile tile, uint8_t changed) {
  int64_t depth = -1;
  for (const Node *job : rootJobs) {
    int64_t height = job->shape.height - tile.row * size.height;
    int64_t width = job->shape.width - tile.column * size.width;
    if (height <= 0 || width <= 0)
      continue;
    depth = std::max(depth, job->reduction);
    if (graph.group.roles[job->tensor] == Role::Written)
      tile.written +=
          std::min(height, size.height) * std::min(width, size.width);
  }
  if (depth < 0 || overflow)
    return {};
  tile.steps = depth > size.depth ? ceilDiv(depth, size.depth) : 1;

  Cost total;
  int64_t step = 0, last = tile.steps - 1;
  for (int64_t cut : stepCuts) {
    int64_t count = std::min(cut, last) - step;
    total.add(repeat(kSteps, count, [&](int64_t offset) {
      return visitStep(tile, step + offset, changed);
    }));
    step += count;
  }
  total.add(visitStep(tile, last, changed));
  return total;
}

Cost Simulator::visitStep(const Tile &tile, int64_t step, uint8_t changed) {
  // A node with a step span never repeats: its tile has two steps or more.
  changed = step == 0 ? changed | kStep : kStep;
  bool isLast = step == tile.steps - 1;
  int64_t top = tile.row * size.height, left = tile.column * size.width;
  int64_t done = step * size.depth;
  auto getLength = [&](Span span, int64_t axis, int64_t tileStart,
                       int64_t tileSize) {
    if (span == Span::Tile)
      return std::min(tileSize, axis - tileStart);
    return span == Span::Step ? std::min(size.depth, axis - done) : axis;
  };

  double compute = 0;
  int64_t moved = isLast ? tile.written : 0;
  int64_t workingSet = graph.group.reserved + tile.written;
  for (int index = graph.nodes.size() - 1; index >= 0; --index) {
    const Node &node = graph.nodes[index];
    bool isRead = std::exchange(isWanted[index], false);
    bool isDue = node.isRoot && top < node.shape.height &&
                 left < node.shape.width &&
                 (node.kind == Node::MatMul ? done < node.reduction : isLast);
    bool isKept = present[index] && !(node.varies & changed);
    present[index] = isRead || isDue || (isKept && node.kind == Node::Pinned);
    if (!present[index])
      continue;

    if (!node.isJob()) {
      int64_t elements =
          getLength(node.spans.rows, node.shape.height, top, size.height) *
          getLength(node.spans.columns, node.shape.width, left, size.width);
      workingSet += elements;
      moved += isKept ? 0 : elements;
    } else if (!isKept) {
      compute +=
          node.time *
          (node.stepAxis ? std::min(size.depth, node.stepAxis - done) : 1);
      bool wantsFeeders = isRead || node.kind == Node::MatMul;
      for (int input : node.inputs)
        if (input >= 0 && (wantsFeeders || !graph.nodes[input].isJob()))
          isWanted[input] = true;
    }
  }
  if (workingSet > graph.group.machine.capacity && !overflow)
    overflow = {tile.row * columnCuts.back() + tile.column, step, workingSet};
  return getStepCost(graph.group.machine, compute, moved, workingSet);
}

} // namespace mlir_fuse::tiling
