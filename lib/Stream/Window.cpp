// Turns queued ops into a key and a call's arguments.

#include "Stream/Window.h"
#include "Runtime/Layout.h"

#include <bit>

namespace mlir_fuse::detail {

constexpr uint32_t kUnneeded = UINT32_MAX;
/// Marks a scalar slot in a key, where a tensor has its number.
constexpr uint32_t kScalarSlot = 1U << 31;
/// Results of this size are taken to fit.
constexpr size_t kSafeBytes = 1 << 20;

uint32_t Window::getSymbol(int64_t size) const {
  if (size < kFirstSymbol)
    return size;
  return kFirstSymbol + (std::ranges::find(sizes, size) - sizes.begin());
}

uint32_t Window::getNumber(const Node &node) const {
  if (node.isPending())
    return inputs.size() + steps[node.position];
  return std::ranges::find(inputs, &node, &Input::node) - inputs.begin();
}

void Window::findOps(std::span<const Operation> queued) {
  steps.assign(queued.size(), kUnneeded);
  auto need = [&](const Node *node) {
    if (node && node->isPending())
      steps[node->position] = 0;
  };
  std::ranges::for_each(outputs, need);
  for (size_t i = queued.size(); i-- > 0;)
    if (steps[i] != kUnneeded)
      std::ranges::for_each(queued[i].operands, need, &Value::node);
  for (size_t i = 0; i < queued.size(); ++i)
    if (steps[i] != kUnneeded) {
      steps[i] = ops.size();
      ops.push_back(&queued[i]);
    }
}

void Window::noteUse(Node &node) {
  if (node.isPending())
    return;
  uint32_t number = getNumber(node);
  if (number == inputs.size())
    inputs.push_back({&node});
  ++inputs[number].uses;
}

bool Window::canDonate(const Input &input) const {
  const Node &node = *input.node;
  return node.hasOnly(input.uses) && node.memory.buffer.isUnique() &&
         node.memory.data == node.memory.buffer.getData() &&
         isPlain(node.asArgument()) &&
         std::ranges::any_of(outputs, [&](const Node *output) {
           return output->dtype == node.dtype && output->shape == node.shape;
         });
}

/// A window that fails after it has overwritten an input cannot be run again
/// for its other results. So it overwrites none if it needs far more memory
/// than that would save.
void Window::chooseDonors() {
  size_t saved = 0, needed = 0;
  for (Input &input : inputs) {
    input.donated = canDonate(input);
    saved += input.donated ? input.node->getBytes() : 0;
  }
  for (const Node *output : outputs)
    needed += output->getBytes();
  if (needed > 4 * saved + kSafeBytes)
    for (Input &input : inputs)
      input.donated = false;
}

void Window::writeSizes(const Dims &values) {
  for (int64_t size : values) {
    key.push_back(getSymbol(size));
    if (key.back() == kFirstSymbol + sizes.size())
      sizes.push_back(size);
  }
}

/// The signature has the length of each list, so no key is two windows'.
void Window::write(const Operation &op) {
  auto writeWide = [&](uint64_t bits) {
    key.push_back(bits);
    key.push_back(bits >> 32);
  };
  key.push_back(op.getSignature());
  for (const Value &operand : op.operands)
    key.push_back(operand.node
                      ? getNumber(*operand.node)
                      : kScalarSlot | static_cast<uint32_t>(operand.dtype));
  if (op.form == Operation::Form::Named &&
      getOpInfo(op.kind).family != OpFamily::Elementwise)
    writeWide(std::bit_cast<uint64_t>(op.parameter));
  std::ranges::for_each(op.literals, writeWide);
  writeSizes(op.offsets);
  writeSizes(op.result->shape);
}

void Window::bindArguments() {
  auto addScalar = [&](DType dtype, const void *value) {
    arguments.push_back(
        {.dtype = dtype, .data = const_cast<void *>(value), .scalar = true});
  };
  for (const Input &input : inputs)
    arguments.push_back(input.node->asArgument());
  for (const int64_t &size : std::span(sizes).subspan(inputSymbols))
    addScalar(DType::I64, &size);
  static_assert(std::endian::native == std::endian::little);
  for (const Operation *op : ops)
    for (const Value &operand : op->operands)
      if (!operand.node)
        addScalar(operand.dtype, &operand.bits);
}

void Window::build(std::span<const Operation> queued,
                   std::span<Node *const> results, bool mayDonate, bool fuses) {
  outputs = results;
  fusion = fuses;
  ops.clear();
  inputs.clear();
  sizes.clear();
  arguments.clear();

  findOps(queued);
  for (const Operation *op : ops)
    for (const Value &operand : op->operands)
      if (operand.node)
        noteUse(*operand.node);
  for (Node *output : outputs)
    noteUse(*output);
  if (mayDonate)
    chooseDonors();

  key.assign({fusion, static_cast<uint32_t>(inputs.size()),
              static_cast<uint32_t>(ops.size())});
  for (const Input &input : inputs) {
    key.push_back(static_cast<uint32_t>(input.node->dtype) |
                  input.donated << 4 | input.node->shape.size() << 5);
    writeSizes(input.node->shape);
  }
  inputSymbols = sizes.size();
  for (const Operation *op : ops)
    write(*op);
  for (const Node *output : outputs)
    key.push_back(getNumber(*output));
  bindArguments();
}

} // namespace mlir_fuse::detail
