// Finds a group's iteration space, and the indexing map of each tensor in it.
//
// One tensor gives the axes. Its map is propagated along the ops that pair
// elements one to one: maps, transposes, flips and reshapes. A tensor that this
// does not reach is laid over some axes in row-major order, if its number of
// elements fits.
//
// In a nested space, maps also pass from a broadcast to its source, and from a
// reduction's result to its input, which brings new axes.

#include "Analysis/IterationSpace.h"

#include "llvm/ADT/SmallPtrSet.h"

#include <deque>

namespace mlir::fuse {

bool costsNothing(Operation *op) {
  auto primitive = dyn_cast<PrimitiveOpInterface>(op);
  return primitive && primitive.isRematerializable();
}

Indices IterationSpace::select(AxisSet set) const {
  return llvm::map_to_vector<4>(toAxisList(set),
                                [&](int64_t axis) { return axes[axis]; });
}

Indices IterationSpace::extents(AxisSet set) const {
  return llvm::map_to_vector<4>(
      select(set), [](Index axis) { return axis.getAtom()->limit; });
}

AxisSet IterationSpace::axesIn(ArrayRef<Index> indices) const {
  AxisSet set = 0;
  for (Index index : indices)
    index.walk([&](const Atom &atom) {
      if (atom.kind == Atom::Kind::Axis && atom.number < axes.size())
        set |= axisBit(atom.number);
    });
  return set;
}

std::pair<Indices, Indices> splitByAxes(ReduceOp reduce,
                                        ArrayRef<Index> indices) {
  Indices kept, reduced;
  for (auto [axis, index] : llvm::enumerate(indices))
    (llvm::is_contained(reduce.getAxes(), static_cast<int64_t>(axis)) ? reduced
                                                                      : kept)
        .push_back(index);
  return {kept, reduced};
}

bool reducesAnything(Operation *op, Extents &extents) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce)
    return false;
  Indices shape = extents.shapeOf(reduce.getOperand(0));
  return llvm::any_of(reduce.getAxes(),
                      [&](int64_t axis) { return !shape[axis].is(1); });
}

static Indices reshapePosition(ArrayRef<Index> position, Value from, Value to,
                               Extents &extents) {
  IndexSpace &space = extents.getSpace();
  return space.delinearize(space.linearize(position, extents.shapeOf(from)),
                           extents.shapeOf(to));
}

Indices sourcePosition(Operation *op, ArrayRef<Index> position,
                       Extents &extents) {
  auto view = dyn_cast<ViewOp>(op);
  if (!view)
    return reshapePosition(position, op->getResult(0), op->getOperand(0),
                           extents);
  return extents.getSpace().fromAffine(view.getMap(), position,
                                       extents.valuesOf(view.getSymbols()));
}

Indices positionInBase(PutOp put, Index index, ArrayRef<Index> position,
                       Extents &extents) {
  Indices dimensions = {index};
  llvm::append_range(dimensions, position);
  return extents.getSpace().fromAffine(put.getMap(), dimensions,
                                       extents.valuesOf(put.getSymbols()));
}

bool exceedsIndexBudget(ArrayRef<Index> position) {
  constexpr uint64_t maxAtoms = 160;
  // This leaves room to multiply by a stride.
  constexpr uint64_t maxFactor = uint64_t{1} << 36;
  uint64_t atoms = 0;
  for (Index index : position) {
    const Polynomial &polynomial = *index.getPolynomial();
    atoms = llvm::SaturatingAdd(atoms, polynomial.numAtoms);
    if (polynomial.overflows ||
        (polynomial.largestFactor > maxFactor && index.varies()))
      return true;
  }
  return atoms > maxAtoms;
}

namespace {

class Placer {
public:
  Placer(const Candidate &candidate, Extents &extents)
      : candidate(candidate), extents(extents), space(extents.getSpace()) {}

  llvm::Expected<IterationSpace> run(Operation *lead);
  llvm::Expected<IterationSpace> runNested(Value anchor);

private:
  /// A source axis of a view is a result axis, maybe backwards, or has one
  /// element.
  struct Pairing {
    std::optional<unsigned> resultAxis;
    bool flipped = false;
  };

  void collectOps();
  void spread();
  void spreadThrough(Operation *op);
  void spreadThroughView(Operation *op);
  void spreadThroughBroadcast(ViewOp view);
  std::optional<SmallVector<Pairing>> pairAxes(ViewOp view,
                                               bool mayRepeat = false);
  Indices addAxes(ArrayRef<Index> shape);
  void placeByResult(ReduceOp reduce);
  void place(Value tensor, const IndexingMap &placement);
  bool placeReduction(ReduceOp reduce, ArrayRef<Index> position);
  bool guessReduction(ReduceOp reduce);
  bool guessOutput(Value output);
  Index count(AxisSet set) { return space.product(domain.extents(set)); }
  Indices spreadOver(AxisSet set, ArrayRef<Index> shape) {
    return space.delinearize(
        space.linearize(domain.select(set), domain.extents(set)), shape);
  }

  const Candidate &candidate;
  Extents &extents;
  IndexSpace &space;
  IterationSpace domain;
  SmallVector<Operation *> ops;
  DenseMap<Value, const IndexingMap *> placed;
  std::deque<IndexingMap> placements;
  bool reducesRows = false;
  /// The axes that reductions have brought, in the order in which they came.
  SmallVector<AxisSet> brought;
};

void Placer::collectOps() {
  SmallPtrSet<Operation *, 16> seen;
  for (Operation *member : candidate.members) {
    for (Value operand : member->getOperands()) {
      size_t first = ops.size();
      for (Operation *op = operand.getDefiningOp();
           isView(op) && candidate.isFree(op) && seen.insert(op).second;
           op = op->getOperand(0).getDefiningOp())
        ops.push_back(op);
      std::reverse(ops.begin() + first, ops.end());
    }
    ops.push_back(member);
  }
  placed.reserve(2 * ops.size());
}

void Placer::place(Value tensor, const IndexingMap &placement) {
  if (exceedsIndexBudget(placement.position))
    return;
  if (auto [entry, isNew] = placed.try_emplace(tensor); isNew)
    entry->second = &placements.emplace_back(placement);
}

std::optional<SmallVector<Placer::Pairing>> Placer::pairAxes(ViewOp view,
                                                             bool mayRepeat) {
  Indices shape = extents.shapeOf(view), own;
  for (auto [axis, extent] : llvm::enumerate(shape))
    own.push_back(space.axis(axis, extent));
  SmallVector<Pairing> pairings;
  Indices unpaired = own;
  for (auto [index, extent] : llvm::zip(sourcePosition(view, own, extents),
                                        extents.shapeOf(view.getSource()))) {
    Pairing &pairing = pairings.emplace_back();
    if (extent.is(1))
      continue;
    // A fixed index would match the 0 that marks an axis as paired.
    if (!index.varies())
      return std::nullopt;
    pairing.flipped = !llvm::is_contained(unpaired, index);
    auto *axis =
        llvm::find(unpaired, pairing.flipped ? extent - 1 - index : index);
    if (axis == unpaired.end() || shape[axis - unpaired.begin()] != extent)
      return std::nullopt;
    pairing.resultAxis = axis - unpaired.begin();
    *axis = space.constant(0);
  }
  if (!mayRepeat && llvm::any_of(unpaired, std::mem_fn(&Index::varies)))
    return std::nullopt;
  return pairings;
}

/// The source has one element for each point of the axes that remain, unless
/// those also occur where it is repeated.
void Placer::spreadThroughBroadcast(ViewOp view) {
  std::optional<SmallVector<Pairing>> pairings =
      pairAxes(view, /*mayRepeat=*/true);
  if (!pairings || !placed.contains(view))
    return;
  Indices repeated = placed.at(view)->position;
  Indices position = sourcePosition(view, repeated, extents);
  for (Pairing pairing : *pairings)
    if (pairing.resultAxis)
      repeated[*pairing.resultAxis] = space.constant(0);
  if (AxisSet over = domain.axesIn(position); !(over & domain.axesIn(repeated)))
    place(view.getSource(), {position, over});
}

void Placer::spreadThroughView(Operation *op) {
  Value source = op->getOperand(0), result = op->getResult(0);
  if (placed.contains(source) == placed.contains(result))
    return;
  auto view = dyn_cast<ViewOp>(op);
  std::optional<SmallVector<Pairing>> pairings;
  if (view && !(pairings = pairAxes(view))) {
    if (domain.isNested)
      spreadThroughBroadcast(view);
    return;
  }
  if (placed.contains(result)) {
    const IndexingMap &known = *placed.at(result);
    return place(source,
                 {sourcePosition(op, known.position, extents), known.over});
  }
  const IndexingMap &known = *placed.at(source);
  if (!view)
    return place(
        result,
        {reshapePosition(known.position, source, result, extents), known.over});
  Indices shape = extents.shapeOf(result);
  Indices position(shape.size(), space.constant(0));
  for (auto [pairing, index] : llvm::zip(*pairings, known.position))
    if (std::optional<unsigned> axis = pairing.resultAxis)
      position[*axis] = pairing.flipped ? shape[*axis] - 1 - index : index;
  place(result, {position, known.over});
}

bool Placer::placeReduction(ReduceOp reduce, ArrayRef<Index> position) {
  auto [kept, reduced] = splitByAxes(reduce, position);
  AxisSet over = domain.axesIn(reduced), rest = domain.axesIn(kept);
  if (over & rest ||
      (!domain.isNested && ((over != domain.inner && over != domain.rows()) ||
                            (over | rest) != domain.all())))
    return false;
  if (!reduce.getIdentityAttr()) {
    Indices shape =
        splitByAxes(reduce, extents.shapeOf(reduce.getOperand(0))).second;
    if (over != domain.inner || reduced != spreadOver(over, shape))
      return false;
  }
  reducesRows |= over != domain.inner;
  domain.reductions[reduce] = {Indices(position), over};
  for (Value input : reduce.getInputs())
    place(input, {Indices(position), over | rest});
  for (Value tensor :
       llvm::concat<Value>(reduce.getInits(), reduce.getResults()))
    place(tensor, {kept, rest});
  return true;
}

void Placer::spreadThrough(Operation *op) {
  if (isView(op))
    return spreadThroughView(op);
  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    auto input = placed.find(reduce.getOperand(0));
    if (input != placed.end() &&
        (domain.isNested || input->second->over == domain.all()) &&
        !domain.reductions.contains(op) && reducesAnything(op, extents))
      placeReduction(reduce, input->second->position);
    return;
  }
  SmallVector<Value, 8> alike(op->getResults());
  if (auto put = dyn_cast<PutOp>(op))
    alike = {put.getUpdates(), put.getIndices()};
  else
    for (OpOperand &operand : op->getOpOperands())
      if (cast<PrimitiveOpInterface>(op).isElementwise(operand))
        alike.push_back(operand.get());
  auto *known =
      llvm::find_if(alike, [&](Value value) { return placed.contains(value); });
  if (known == alike.end())
    return;
  const IndexingMap *placement = placed.at(*known);
  for (Value value : alike)
    placed.try_emplace(value, placement);
}

void Placer::spread() {
  for (size_t before = 0; before != placed.size();) {
    before = placed.size();
    for (Operation *op : llvm::reverse(ops))
      spreadThrough(op);
    // A map places all of its values at once, and then has no more to give.
    llvm::erase_if(ops, [&](Operation *op) {
      spreadThrough(op);
      return isa<MapOp>(op) && placed.contains(op->getResult(0));
    });
  }
}

bool Placer::guessReduction(ReduceOp reduce) {
  Indices shape = extents.shapeOf(reduce.getOperand(0));
  auto [keptShape, reducedShape] = splitByAxes(reduce, shape);
  for (AxisSet over : {domain.inner, domain.rows()}) {
    AxisSet rest = domain.all() & ~over;
    if (space.product(reducedShape) != count(over) ||
        space.product(keptShape) != count(rest))
      continue;
    Indices position = spreadOver(rest, keptShape);
    for (auto [axis, index] :
         llvm::zip(reduce.getAxes(), spreadOver(over, reducedShape)))
      position.insert(position.begin() + axis, index);
    if (placeReduction(reduce, position))
      return true;
  }
  return false;
}

bool Placer::guessOutput(Value output) {
  Indices shape = extents.shapeOf(output);
  SmallVector<AxisSet> choices = {domain.all(), domain.rows()};
  if (reducesRows)
    choices.push_back(domain.inner);
  for (AxisSet over : choices)
    if (space.product(shape) == count(over)) {
      place(output, {spreadOver(over, shape), over});
      return placed.contains(output);
    }
  return false;
}

/// Adds an axis for each extent but 1, and returns the position that they span.
Indices Placer::addAxes(ArrayRef<Index> shape) {
  Indices position;
  for (Index extent : shape) {
    position.push_back(space.axis(domain.axes.size(), extent));
    if (!extent.is(1))
      domain.axes.push_back(position.back());
  }
  return position;
}

/// Shares the axes of an earlier reduction of the same length, if the result
/// does not lie along them.
void Placer::placeByResult(ReduceOp reduce) {
  Value result = *llvm::find_if(
      reduce.getResults(), [&](Value each) { return placed.contains(each); });
  Indices position = placed.at(result)->position;
  Indices shape =
      splitByAxes(reduce, extents.shapeOf(reduce.getOperand(0))).second;
  auto *shared = llvm::find_if(brought, [&](AxisSet set) {
    return !(set & domain.axesIn(position)) &&
           count(set) == space.product(shape);
  });
  bool isNew = shared == brought.end();
  Indices reduced = isNew ? addAxes(shape) : spreadOver(*shared, shape);
  if (isNew)
    brought.push_back(domain.axesIn(reduced));
  for (auto [axis, index] : llvm::zip(reduce.getAxes(), reduced))
    position.insert(position.begin() + axis, index);
  placeReduction(reduce, position);
}

llvm::Expected<IterationSpace> Placer::runNested(Value anchor) {
  domain.isNested = true;
  Indices position = addAxes(extents.shapeOf(anchor));
  AxisSet own = domain.all();
  place(anchor, {position, own});
  collectOps();
  auto isPlaced = [&](Value value) { return placed.contains(value); };
  auto pending = llvm::filter_to_vector(
      llvm::reverse(candidate.members),
      [&](Operation *op) { return reducesAnything(op, extents); });
  while (domain.axes.size() < maxAxes / 2) {
    spread();
    llvm::erase_if(
        pending, [&](Operation *op) { return domain.reductions.contains(op); });
    auto *next = llvm::find_if(pending, [&](Operation *op) {
      return llvm::any_of(op->getResults(), isPlaced);
    });
    if (next != pending.end()) {
      placeByResult(cast<ReduceOp>(*next));
      if (!domain.reductions.contains(*next))
        break;
      continue;
    }
    const auto *output = llvm::find_if_not(candidate.outputs, isPlaced);
    if (output == candidate.outputs.end())
      break;
    if (extents.countOf(*output) == count(own))
      place(*output, {spreadOver(own, extents.shapeOf(*output)), own});
    if (!isPlaced(*output))
      return llvm::createStringError(
          "a result that must be stored has a shape of its own");
  }
  if (!pending.empty() || !llvm::all_of(candidate.outputs, isPlaced))
    return llvm::createStringError(
        "a reduction is not needed along plain axes");
  if (count(domain.all()).is(0))
    return llvm::createStringError("a tensor is empty");
  for (Value output : candidate.outputs)
    domain.outputs.push_back(*placed.at(output));
  return std::move(domain);
}

llvm::Expected<IterationSpace> Placer::run(Operation *lead) {
  // A put has a point for each update.
  auto outputs =
      llvm::map_to_vector(candidate.outputs, [](Value output) -> Value {
        auto put = output.getDefiningOp<PutOp>();
        return put ? put.getUpdates() : output;
      });
  // Axes merge at no cost, and an index that splits one needs a division.
  auto rankOf = [&](Value output) {
    return std::pair(extents.estimate(extents.countOf(output)),
                     llvm::count_if(extents.shapeOf(output), [](Index extent) {
                       return !extent.is(1);
                     }));
  };
  Value anchor = lead ? lead->getOperand(0)
                      : *llvm::max_element(outputs, [&](Value a, Value b) {
                          return rankOf(a) < rankOf(b);
                        });
  Indices position = addAxes(extents.shapeOf(anchor));
  auto reduce = dyn_cast_if_present<ReduceOp>(lead);
  if (lead)
    domain.inner = domain.axesIn(
        reduce
            ? splitByAxes(reduce, position).second
            : Indices{position[cast<PrimitiveOpInterface>(lead).getRowAxis()]});
  if (count(domain.all()).is(0) && candidate.members.size() > 1)
    return llvm::createStringError("a tensor is empty");
  place(anchor, {position, domain.all()});
  if (reduce)
    placeReduction(reduce, position);
  if (lead || candidate.outputs.size() > 1)
    collectOps();
  spread();

  for (Operation *op : candidate.members) {
    if (!reducesAnything(op, extents) || domain.reductions.contains(op))
      continue;
    if (!guessReduction(cast<ReduceOp>(op)))
      return llvm::createStringError(
          "the reductions run along neither the same rows nor their columns");
    spread();
  }
  for (Value output : outputs) {
    if (!placed.contains(output)) {
      if (!guessOutput(output))
        return llvm::createStringError(
            "a result that must be stored has a shape of its own");
      spread();
    }
    domain.outputs.push_back(*placed.at(output));
  }
  return std::move(domain);
}

} // namespace

llvm::Expected<IterationSpace> findIterationSpace(const Candidate &candidate,
                                                  Operation *lead,
                                                  Extents &extents) {
  return Placer(candidate, extents).run(lead);
}

llvm::Expected<IterationSpace> findNestedSpace(const Candidate &candidate,
                                               Value anchor, Extents &extents) {
  return Placer(candidate, extents).runNested(anchor);
}

} // namespace mlir::fuse
