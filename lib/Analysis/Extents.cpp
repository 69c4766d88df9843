// The sizes of a block's tensors as indices, with the equalities between them.

#include "Analysis/Extents.h"

#include "Dialect/Kernel/KernelOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::fuse {

/// What an unknown size is taken to be, for costs and schedules.
constexpr int64_t nominalSize = 1024;

/// Narrower integers wrap sooner than indices do.
static bool isIndexLike(Type type) {
  return type.isIndex() || type.isSignlessInteger(64);
}

Attribute getSignatureAttr(Value value, StringRef name) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return {};
  auto function =
      dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  return function ? function.getArgAttr(argument.getArgNumber(), name)
                  : Attribute();
}

template <typename Attr>
static Attr signatureAttr(Value value, StringRef name) {
  return dyn_cast_if_present<Attr>(getSignatureAttr(value, name));
}

Index Extents::leaf(Value value, int64_t axis, bool mayBeNegative) {
  Index &symbol = symbols[{value, axis}];
  if (!symbol) {
    symbol = space.symbol(leaves.size(), mayBeNegative);
    leaves.emplace_back(value, axis);
  }
  return refresh(symbol);
}

Index Extents::deriveValue(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return space.constant(*constant);
  Operation *op = value.getDefiningOp();
  if (auto dim = dyn_cast_if_present<tensor::DimOp>(op)) {
    std::optional<int64_t> axis = dim.getConstantIndex();
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    if (axis && type && *axis >= 0 && *axis < type.getRank())
      return shapeOf(dim.getSource())[*axis];
  }
  if (op && isIndexLike(value.getType()) &&
      llvm::all_of(op->getOperandTypes(), isIndexLike)) {
    auto operand = [&](unsigned i) { return valueOf(op->getOperand(i)); };
    if (isa<arith::IndexCastOp, arith::IndexCastUIOp>(op))
      return operand(0);
    if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op)) {
      Index a = operand(0), b = operand(1);
      // Long products would grow without limit when multiplied out.
      constexpr size_t maxTerms = 16;
      if (a.getTerms().size() * b.getTerms().size() <= maxTerms) {
        Index result = isa<arith::AddIOp>(op)   ? a + b
                       : isa<arith::SubIOp>(op) ? a - b
                                                : a * b;
        // The host's integers wrap, and an index does not.
        if (!result.overflows())
          return result;
      }
    }
  }
  bool isSize = false;
  if (auto layout = dyn_cast_if_present<kernel::StridesOp>(op))
    isSize = !llvm::is_contained(layout.getStrides(), value);
  else if (isa_and_present<arith::SelectOp, arith::MinSIOp, arith::MaxSIOp,
                           arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp,
                           arith::CeilDivSIOp>(op))
    isSize = llvm::all_of(op->getOperands().take_back(2), [&](Value operand) {
      return valueOf(operand).isNonNegative();
    });
  return leaf(value, notATensor, !isSize);
}

Index Extents::valueOf(Value value) {
  Index index = values.lookup(value);
  if (!index) {
    index = deriveValue(value);
    values[value] = index;
  }
  return refresh(index);
}

Indices Extents::valuesOf(ValueRange range) {
  return llvm::map_to_vector<4>(range,
                                [&](Value value) { return valueOf(value); });
}

/// The tensors from whose shapes that of `tensor` follows.
static SmallVector<Value> shapeSources(Value tensor) {
  auto result = dyn_cast<OpResult>(tensor);
  if (!result)
    return {};
  using Sources = SmallVector<Value>;
  return TypeSwitch<Operation *, Sources>(result.getOwner())
      .Case([](ConcatOp op) { return Sources(op.getInputs()); })
      .Case([](PrimitiveOpInterface op) {
        OpOperand *source = op.getShapeSource();
        return source ? Sources{source->get()} : Sources();
      })
      .Case<StreamOp, TraceOp>([&](auto op) {
        return Sources{
            op.getBody()->back().getOperand(result.getResultNumber())};
      })
      .Case([&](DestinationStyleOpInterface op) {
        return Sources{op.getTiedOpOperand(result)->get()};
      })
      .Default(Sources());
}

Indices Extents::withSizes(Value tensor, ValueRange sizes) {
  Indices shape;
  auto next = sizes.begin();
  for (int64_t extent : cast<ShapedType>(tensor.getType()).getShape())
    shape.push_back(ShapedType::isDynamic(extent) ? valueOf(*next++)
                                                  : space.constant(extent));
  return shape;
}

Indices Extents::inferShape(PrimitiveOpInterface op) {
  Indices source = shapeOf(op.getShapeSource()->get()), shape;
  int64_t rank = cast<ShapedType>(op->getResult(0).getType()).getRank();
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (int64_t along = op.getSourceAxis(axis); along != kNoAxis) {
      shape.push_back(source[along]);
      continue;
    }
    Index total = space.constant(0);
    for (Value input : cast<ConcatOp>(*op).getInputs())
      total = total + shapeOf(input)[axis];
    shape.push_back(total);
  }
  return shape;
}

Indices Extents::deriveShape(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  SmallVector<Value> sources = shapeSources(tensor);
  auto primitive = dyn_cast_if_present<PrimitiveOpInterface>(op);
  if (primitive && sources.empty())
    return withSizes(tensor, primitive.getSizeOperands());
  if (isa_and_present<tensor::EmptyOp>(op))
    return withSizes(tensor, op->getOperands());

  ArrayRef<int64_t> declared = cast<ShapedType>(tensor.getType()).getShape();
  Indices shape = primitive         ? inferShape(primitive)
                  : sources.empty() ? Indices(declared.size())
                                    : shapeOf(sources.front());
  for (auto [axis, extent] : llvm::enumerate(declared))
    if (ShapedType::isStatic(extent))
      shape[axis] = space.constant(extent);
    else if (!shape[axis])
      shape[axis] = leaf(tensor, axis, /*mayBeNegative=*/false);
  return shape;
}

Indices Extents::shapeOf(Value tensor) {
  auto isStatic = [](Value value) {
    return cast<ShapedType>(value.getType()).hasStaticShape();
  };
  if (auto known = staticShapes.find(tensor.getType());
      known != staticShapes.end())
    return known->second;
  if (auto known = shapes.find(tensor); known != shapes.end())
    return equalities(known->second);
  if (isStatic(tensor))
    return staticShapes[tensor.getType()] = withSizes(tensor, {});
  // Chains are too long for the call stack.
  for (SmallVector<Value> pending = {tensor}; !pending.empty();) {
    Value next = pending.back();
    for (Value source : shapeSources(next))
      if (!isStatic(source) && !shapes.contains(source))
        pending.push_back(source);
    if (pending.back() != next)
      continue;
    Indices shape = deriveShape(next);
    shapes[pending.pop_back_val()] = std::move(shape);
  }
  return equalities(shapes.at(tensor));
}

/// Solves `a = b` for a stride, since sizes have a known sign, or else for the
/// youngest symbol that it can be solved for.
void Extents::equate(Index a, Index b) {
  Index difference = a - b;
  SmallVector<Term> order;
  for (const Term &term : llvm::reverse(difference.getTerms())) {
    Value source = term.atoms.size() == 1 ? sourceOf(*term.atoms[0]) : Value();
    bool isStride = source && source.getDefiningOp<kernel::StridesOp>();
    order.insert(isStride ? order.begin() : order.end(), term);
  }
  // Union by size: solving for a symbol rewrites every solution that holds it.
  // Arguments are all there from the start, so either may stand for the other.
  auto weigh = [&](const Term &term) -> std::optional<size_t> {
    if (term.atoms.size() != 1 || term.atoms[0]->kind != Atom::Kind::Symbol)
      return std::nullopt;
    auto [value, axis] = leaves[term.atoms[0]->number];
    if (axis == notATensor || !isa<BlockArgument>(value))
      return std::nullopt;
    return dependents[term.atoms[0]].size();
  };
  if (order.size() == 2 && weigh(order[1]) && weigh(order[0]) > weigh(order[1]))
    std::swap(order[0], order[1]);
  for (const Term &term : order) {
    if (term.atoms.size() != 1 || (term.factor != 1 && term.factor != -1))
      continue;
    const Atom *symbol = term.atoms.front();
    Index value = symbol->self - difference * term.factor;
    if (symbol->kind != Atom::Kind::Symbol || value.dependsOn(symbol->self))
      continue;
    ArrayRef<Term> terms = value.getTerms();
    if (!symbol->mayBeNegative && terms.size() == 1 && terms[0].factor > 0 &&
        terms[0].atoms.size() == 1)
      space.assumeNonNegative(*terms[0].atoms.front());
    SmallVector<Index, 1> changed = std::exchange(dependents[symbol], {});
    changed.push_back(symbol->self);
    for (Index known :
         llvm::SmallSetVector<Index, 4>(llvm::from_range, changed)) {
      equalities.set(known, substitute(refresh(known), symbol->self, value));
      value.walk([&](const Atom &atom) {
        if (atom.kind == Atom::Kind::Symbol)
          dependents[&atom].push_back(known);
      });
    }
    return;
  }
}

void Extents::learn(Value condition) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>()) {
    learn(both.getLhs());
    return learn(both.getRhs());
  }
  auto compare = condition.getDefiningOp<arith::CmpIOp>();
  if (!compare || !isIndexLike(compare.getLhs().getType()))
    return;
  Index lhs = valueOf(compare.getLhs()), rhs = valueOf(compare.getRhs());
  if (compare.getPredicate() == arith::CmpIPredicate::eq)
    equate(lhs, rhs);
  if (compare.getPredicate() == arith::CmpIPredicate::sge && rhs.is(0) &&
      lhs.getAtom())
    space.assumeNonNegative(*lhs.getAtom());
}

void Extents::visit(Operation *op) {
  if (auto assertion = dyn_cast<cf::AssertOp>(op))
    learn(assertion.getArg());
  for (Value result : op->getResults())
    if (isIndexLike(result.getType()))
      valueOf(result);
    else if (isa<RankedTensorType>(result.getType()) && isPrimitive(op))
      shapeOf(result);
}

void Extents::forget(Operation *op) {
  op->walk([&](Operation *inner) {
    for (Value result : inner->getResults()) {
      values.erase(result);
      shapes.erase(result);
    }
  });
}

std::optional<int64_t> Extents::exampleOfLeaf(const Atom &symbol) {
  auto [value, axis] = leaves[symbol.number];
  if (auto example =
          signatureAttr<DenseI64ArrayAttr>(value, signature::example))
    return example[std::max<int64_t>(axis, 0)];
  Operation *op = value.getDefiningOp();
  if (!op || axis != notATensor)
    return std::nullopt;

  if (auto layout = dyn_cast<kernel::StridesOp>(op)) {
    auto strides = signatureAttr<DenseI64ArrayAttr>(layout.getSource(),
                                                    signature::exampleStrides);
    auto lead = signatureAttr<IntegerAttr>(layout.getSource(),
                                           signature::exampleMisalignment);
    if (!strides)
      return std::nullopt;
    if (value == layout.getLead())
      return lead ? lead.getInt() : 0;
    if (value != layout.getSpan())
      return strides[llvm::find(layout.getStrides(), value) -
                     layout.getStrides().begin()];
    int64_t span = 0;
    for (auto [extent, stride] :
         llvm::zip(shapeOf(layout.getSource()), strides.asArrayRef()))
      span += std::max<int64_t>(estimate(extent) - 1, 0) * std::abs(stride);
    return span;
  }

  SmallVector<Attribute> operands;
  for (Value operand : op->getOperands()) {
    std::optional<int64_t> example;
    if (!isBodyOp(op) || !operand.getType().isIntOrIndex() ||
        !(example = exampleOf(valueOf(operand))))
      return std::nullopt;
    operands.push_back(IntegerAttr::get(operand.getType(), *example));
  }
  SmallVector<OpFoldResult> folded;
  if (operands.empty() || failed(op->fold(operands, folded)) ||
      folded.size() != 1)
    return std::nullopt;
  if (auto same = dyn_cast<Value>(folded.front()))
    return exampleOf(valueOf(same));
  return getConstantIntValue(folded.front());
}

std::optional<int64_t> Extents::exampleOf(Index index) {
  return index.evaluate([&](const Atom &symbol) {
    if (auto known = examples.find(&symbol); known != examples.end())
      return known->second;
    // A symbol may be computed from a size that was solved in terms of it.
    Substitution learned = std::exchange(equalities, {});
    examples[&symbol] = std::nullopt;
    std::optional<int64_t> example = exampleOfLeaf(symbol);
    equalities = std::move(learned);
    return examples[&symbol] = example;
  });
}

int64_t Extents::estimate(Index index) {
  std::optional<int64_t> value =
      index.evaluate([&](const Atom &symbol) -> std::optional<int64_t> {
        return exampleOf(symbol.self).value_or(nominalSize);
      });
  return value.value_or(std::numeric_limits<int64_t>::max());
}

Value buildOnHost(OpBuilder &builder, Location loc, Index index,
                  function_ref<Value(const Atom &)> symbol) {
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(builder, loc, value);
  };
  auto buildAtom = [&](const Atom &atom) -> Value {
    if (!atom.dividend)
      return symbol(atom);
    Value dividend = buildOnHost(builder, loc, atom.dividend, symbol);
    Value divisor = buildOnHost(builder, loc, atom.limit, symbol);
    if (!atom.limit.getConstant())
      divisor = arith::MaxSIOp::create(builder, loc, divisor, constant(1));
    Value quotient =
        arith::FloorDivSIOp::create(builder, loc, dividend, divisor);
    if (atom.kind == Atom::Kind::Quotient)
      return quotient;
    return arith::SubIOp::create(
        builder, loc, dividend,
        arith::MulIOp::create(builder, loc, quotient, divisor));
  };
  Value total;
  for (const Term &term : index.getTerms()) {
    Value product;
    if (term.factor != 1 || term.atoms.empty())
      product = constant(term.factor);
    for (const Atom *atom : term.atoms) {
      Value factor = buildAtom(*atom);
      product = product ? arith::MulIOp::create(builder, loc, factor, product)
                        : factor;
    }
    total =
        total ? arith::AddIOp::create(builder, loc, total, product) : product;
  }
  return total ? total : constant(0);
}

Value Extents::sourceOf(const Atom &symbol) const {
  if (symbol.kind != Atom::Kind::Symbol)
    return {};
  auto [value, axis] = leaves[symbol.number];
  return axis == notATensor ? value : Value();
}

Value Extents::build(OpBuilder &builder, Location loc, Index index) {
  if (Value known = built.lookup(index))
    return known;
  Value value;
  if (const Atom *atom = index.getAtom(); atom && !atom->dividend) {
    auto [source, axis] = leaves[atom->number];
    value = axis == notATensor
                ? getValueOrCreateCastToIndexLike(
                      builder, loc, builder.getIndexType(), source)
                : tensor::DimOp::create(builder, loc, source, axis);
  } else {
    value = buildOnHost(builder, loc, index, [&](const Atom &symbol) {
      return build(builder, loc, symbol.self);
    });
  }
  return built[index] = value;
}

SmallVector<Value> Extents::buildSizes(OpBuilder &builder, Location loc,
                                       Value tensor) {
  SmallVector<Value> sizes;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(tensor)))
    if (cast<ShapedType>(tensor.getType()).isDynamicDim(axis))
      sizes.push_back(build(builder, loc, extent));
  return sizes;
}

} // namespace mlir::fuse
