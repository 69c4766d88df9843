// The part of a kernel's iteration space that an update changes, and how to run
// the kernel over that part alone.

#include "Transforms/Host/Boxes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse::kernel {

//===- Offsets that are data ----------------------------------------------===//

/// Matches `position - start < size`, unsigned, which is how the importers test
/// whether an update at such an offset covers a position.
static std::optional<Window> matchWindow(const IndexedKernel &kernel,
                                         Value test) {
  auto compare = test.getDefiningOp<arith::CmpIOp>();
  if (!compare || compare.getPredicate() != arith::CmpIPredicate::ult ||
      !compare.getLhs().getType().isIndex())
    return std::nullopt;
  auto offset = compare.getLhs().getDefiningOp<arith::SubIOp>();
  auto cast =
      offset ? offset.getLhs().getDefiningOp<arith::IndexCastOp>() : nullptr;
  auto position = cast ? cast.getIn().getDefiningOp<PositionOp>() : nullptr;
  int64_t size = getConstantIntValue(compare.getRhs()).value_or(0);
  if (!position || !position.getWith().empty() || size <= 0)
    return std::nullopt;
  const Atom *axis = kernel.indicesOf(position).front().getAtom();
  if (!axis || axis->kind != Atom::Kind::Axis ||
      size >= kernel.host.estimate(axis->limit) ||
      kernel.getVariation().lookup(offset.getRhs().getDefiningOp()))
    return std::nullopt;
  return Window{axis->number, offset.getRhs(), size};
}

SmallVector<Window> findWindows(const IndexedKernel &kernel, Value mask) {
  SmallVector<Window> windows;
  SetVector<Value> tests;
  tests.insert(mask);
  for (size_t next = 0; next < tests.size(); ++next) {
    if (auto both = tests[next].getDefiningOp<arith::AndIOp>())
      tests.insert_range(both.getOperands());
    else if (std::optional<Window> window = matchWindow(kernel, tests[next]);
             window && llvm::none_of(windows, [&](const Window &other) {
               return other.axis == window->axis;
             }))
      windows.push_back(*window);
  }
  return windows;
}

/// The windows of `box` along axes that no condition narrows already.
static SmallVector<Window> windowsOf(const IndexedKernel &kernel,
                                     const Box &box) {
  if (!box.mask)
    return {};
  return llvm::filter_to_vector(
      findWindows(kernel, box.mask->getResult(0)), [&](const Window &window) {
        return (box.narrowable & axisBit(window.axis)) &&
               llvm::none_of(box.conditions, [&](Index condition) {
                 return condition.dependsOn(kernel.axis(window.axis));
               });
      });
}

/// Moves all that computes `value` to the top of the body, in its order.
static void hoist(Value value, Block &body) {
  SetVector<Operation *> needed;
  if (Operation *op = value.getDefiningOp())
    needed.insert(op);
  for (size_t next = 0; next < needed.size(); ++next)
    needed[next]->walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (operand.getParentBlock() == &body && operand.getDefiningOp())
          needed.insert(operand.getDefiningOp());
    });
  SmallVector<Operation *> ordered = needed.takeVector();
  llvm::sort(ordered,
             [](Operation *a, Operation *b) { return b->isBeforeInBlock(a); });
  for (Operation *op : ordered)
    op->moveBefore(&body.front());
}

/// Adds the start of `window`, at most `most`, to its axis in every index.
static void slide(IndexedKernel &kernel, const Window &window, Index most) {
  Block &body = kernel.getBody();
  hoist(window.start, body);
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getOp().getContext());
  b.setInsertionPointAfterValue(window.start);
  Type type = b.getI64Type();
  Value start = arith::IndexCastOp::create(b, type, window.start);
  start = arith::MaxSIOp::create(b, start,
                                 arith::ConstantIntOp::create(b, type, 0));
  start = arith::MinSIOp::create(b, start,
                                 kernel.evaluate<PositionOp>(b, type, most));
  Index axis = kernel.axis(window.axis);
  for (Operation &op : body) {
    Indices indices = kernel.indicesOf(&op);
    if (llvm::none_of(indices,
                      [&](Index index) { return index.dependsOn(axis); }))
      continue;
    IndexedOp indexed = *IndexedOp::get(&op);
    Substitution moved;
    moved.set(axis, axis + kernel.subscript(indexed.with.size()));
    indexed.setMap(kernel.toMap(moved(indices)));
    llvm::TypeSwitch<Operation *>(&op)
        .Case<LoadOp, StoreOp, PositionOp, WithinOp>(
            [&](auto known) { known.getWithMutable().append(start); });
  }
}

//===- The axes of a box --------------------------------------------------===//

/// Whether axis `axis` of the box may be narrowed. Those past the kernel's come
/// from splitting one that may.
static bool isNarrowable(const Box &box, unsigned axis) {
  return axis >= box.positions.size() || (box.narrowable & axisBit(axis));
}

/// Splits an axis that `condition` divides, as a reshape to more axes does.
static bool splitAxis(Box &box, Index condition) {
  const Atom *found = nullptr;
  condition.walk([&](const Atom &atom) {
    const Atom *axis = atom.dividend ? atom.dividend.getAtom() : nullptr;
    if (axis && axis->kind == Atom::Kind::Axis &&
        atom.limit.getConstant() > 1 && isNarrowable(box, axis->number) &&
        axis->limit.mod(atom.limit).is(0))
      found = &atom;
  });
  if (!found || box.wholes.size() == maxAxes)
    return false;
  IndexSpace &space = condition.getSpace();
  const Atom *axis = found->dividend.getAtom();
  box.wholes[axis->number] = axis->limit.floorDiv(found->limit);
  Index inner = space.axis(box.wholes.size(), found->limit);
  box.wholes.push_back(found->limit);
  Substitution split;
  split.set(axis->self,
            space.axis(axis->number, box.wholes[axis->number]) * found->limit +
                inner);
  box.positions = split(box.positions);
  return true;
}

/// Joins two axes that `condition` counts as one, as a reshape to fewer does.
static bool joinAxes(Box &box, Index condition) {
  SmallVector<std::pair<const Atom *, int64_t>> axes;
  for (const Term &term : condition.getTerms())
    if (term.atoms.size() == 1 && term.atoms[0]->kind == Atom::Kind::Axis &&
        isNarrowable(box, term.atoms[0]->number))
      axes.emplace_back(term.atoms[0], term.factor);
  IndexSpace &space = condition.getSpace();
  for (auto [outer, outerFactor] : axes) {
    for (auto [inner, innerFactor] : axes) {
      if (outer == inner || !(inner->limit * innerFactor).is(outerFactor))
        continue;
      box.wholes[outer->number] = space.constant(1);
      box.wholes[inner->number] = outer->limit * inner->limit;
      Index joined = space.axis(inner->number, box.wholes[inner->number]);
      Substitution join;
      join.set(outer->self, joined.floorDiv(inner->limit));
      join.set(inner->self, joined.mod(inner->limit));
      box.positions = join(box.positions);
      return true;
    }
  }
  return false;
}

static Indices inOwnAxes(const IndexedKernel &kernel, const Box &box) {
  Substitution own;
  for (auto [axis, position] : llvm::enumerate(box.positions))
    own.set(kernel.axis(axis), position);
  return own(box.conditions);
}

/// An axis is narrowed by conditions `axis - first >= 0` and `last - axis >=
/// 0`.
void measure(const IndexedKernel &kernel, Box &box, AxisSet narrowable) {
  box.narrowable = narrowable;
  box.wholes = kernel.getExtents();
  for (unsigned axis : llvm::seq(box.wholes.size()))
    box.positions.push_back(kernel.axis(axis));
  for (auto *regroup : {splitAxis, joinAxes})
    while (llvm::any_of(inOwnAxes(kernel, box), [&](Index condition) {
      return regroup(box, condition);
    }))
      ;

  Indices conditions = inOwnAxes(kernel, box);
  for (auto [axis, whole] : llvm::enumerate(box.wholes)) {
    Index first = whole * 0, last = whole - 1,
          variable = kernel.getSpace().axis(axis, whole);
    for (Index condition : conditions) {
      if (!isNarrowable(box, axis) || !variable.varies())
        break;
      if (!(variable - condition).varies())
        first = variable - condition;
      if (!(variable + condition).varies())
        last = variable + condition;
    }
    box.starts.push_back(first);
    box.extents.push_back(last - first + 1);
  }
  for (const Window &window : windowsOf(kernel, box))
    box.extents[window.axis] = kernel.getSpace().constant(window.size);
}

double estimateShare(const IndexedKernel &kernel, const Box &box) {
  double share = 1;
  for (auto [own, all] : llvm::zip(box.extents, box.wholes))
    share *=
        std::clamp<double>(static_cast<double>(kernel.host.estimate(own)) /
                               std::max<double>(kernel.host.estimate(all), 1),
                           0, 1);
  return share;
}

//===- Running over a box -------------------------------------------------===//

/// `index`, moved into the range from 0 to `most`.
static Index clamp(IndexedKernel &kernel, Index index, Index most) {
  bool isAbove = index.isNonNegative(),
       isBelow = (most - index).isNonNegative();
  if (isAbove && isBelow)
    return index;
  Value value = kernel.buildOnHost(index), zero = kernel.buildOnHost(index * 0),
        limit = kernel.buildOnHost(most);
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel.getOp());
  if (!isAbove)
    value = b.createOrFold<arith::MaxSIOp>(value, zero);
  return kernel.host.valueOf(b.createOrFold<arith::MinSIOp>(value, limit));
}

Box fitInside(IndexedKernel &kernel, Box box) {
  for (auto [start, extent, whole] :
       llvm::zip(box.starts, box.extents, box.wholes)) {
    extent = clamp(kernel, extent, whole);
    start = clamp(kernel, start, whole - extent);
  }
  return box;
}

static void dropTrueTests(IndexedKernel &kernel) {
  for (WithinOp within : kernel.getBody().getOps<WithinOp>()) {
    if (!llvm::all_of(kernel.indicesOf(within),
                      std::mem_fn(&Index::isNonNegative)))
      continue;
    for (Operation *user : llvm::to_vector(within->getUsers()))
      if (auto load = dyn_cast<LoadOp>(user))
        load.getMaskMutable().clear();
      else if (auto select = dyn_cast<arith::SelectOp>(user);
               select && select.getCondition() == within)
        select.replaceAllUsesWith(select.getTrueValue());
  }
}

void restrictTo(IndexedKernel &kernel, const Box &box) {
  for (const Window &window : windowsOf(kernel, box))
    slide(kernel, window, box.wholes[window.axis] - box.extents[window.axis]);

  StoreOp store = *kernel.getBody().getOps<StoreOp>().begin();
  AxisSet over = toAxisSet(store.getOver());
  for (size_t axis : llvm::seq(box.positions.size(), box.wholes.size()))
    over |= axisBit(axis);
  AxisSet used = over;
  for (auto [op, axes] : kernel.getVariation())
    used |= axes;
  for (ReduceOp reduce : kernel.getBody().getOps<ReduceOp>())
    used |= toAxisSet(reduce.getOver());

  IndexSpace &space = kernel.getSpace();
  Indices extents = box.extents;
  Substitution shift, moved;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    if (!(used & axisBit(axis)))
      extent = space.constant(1);
    shift.set(space.axis(axis, box.wholes[axis]),
              space.axis(axis, extent) + box.starts[axis]);
  }
  for (auto [axis, position] : llvm::enumerate(box.positions))
    moved.set(kernel.axis(axis), shift(position));
  kernel.substitute(moved, extents);
  if (extents.size() > box.positions.size())
    store.setOver(toAxisList(over));
  dropTrueTests(kernel);
  kernel.prune();
}

} // namespace mlir::fuse::kernel
