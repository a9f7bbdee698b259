#include "import/pytorch/storage.h"

#include <algorithm>

#include "ops/ops.h"
#include "support/error.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using Chain = std::vector<const Node*>;

/// The nodes that lead from `x` to `view`, the last one first.
Chain chain_between(Value x, Value view) {
  Chain chain;
  for (; view != x; view = view->operands[0]) {
    if (view->operands.empty()) bug("a view does not come from its storage");
    chain.push_back(&view.node());
  }
  return chain;
}

Value replay(const Chain& chain, Value x) {
  for (auto node = chain.rbegin(); node != chain.rend(); ++node) {
    Values operands = (*node)->operands;
    operands[0] = x;
    x = x.graph().add(*(*node)->op, operands, (*node)->attributes).result();
  }
  return x;
}

/// The one axis that a slice takes a run of neighbours from, if that is all that it does.
std::optional<std::int64_t> cropped_axis(const Node& slice) {
  const Value x = slice.operands[0];
  Ints axes;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (slice.attributes.dims("steps")[axis] != 1) return std::nullopt;
    if (slice.attributes.dims("starts")[axis] != 0 || slice.result().dim(axis) != x.dim(axis)) axes.push_back(axis);
  }
  return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
}

bool can_be_undone(const Node* node) {
  return node->is(Primitive::kReshape) || node->is(Primitive::kTranspose) || node->is(Function::kBitcast) ||
         (node->is(Primitive::kSlice) && cropped_axis(*node));
}

/// The operand of `node` that gives `result`, and is otherwise as it was.
Value undo(const Node& node, Value result) {
  const Value x = node.operands[0];
  if (node.is(Primitive::kReshape)) return reshape(result, x.shape());
  if (node.is(Primitive::kTranspose))
    return transpose(result, inverse_permutation(node.attributes.integers("permutation")));
  if (node.is(Function::kBitcast)) return bitcast(result, x.dtype());
  const std::int64_t axis = *cropped_axis(node);
  // An empty slice may start beyond the end.
  const Dim start = min(node.attributes.dims("starts")[axis], x.dim(axis));
  const Dim end = start + result.dim(axis);
  Values parts{result};
  if (start != 0) parts.insert(parts.begin(), slice_axis(x, axis, 0, start));
  if (end != x.dim(axis)) parts.push_back(slice_axis(x, axis, end, x.dim(axis) - end));
  return concat(parts, axis);
}

}  // namespace

Value with_view_replaced(Value x, Value view, Value updates) {
  updates = broadcast_to(cast(updates, view.dtype()), view.shape());
  const Chain chain = chain_between(x, view);
  if (std::ranges::all_of(chain, can_be_undone)) {
    for (const Node* node : chain) updates = undo(*node, updates);
    return updates;
  }
  // The same view of each element's position says where the updates go.
  const auto only_picks = [](const Node* node) { return node->op->is_view() || node->is(Primitive::kGather); };
  if (!std::ranges::all_of(chain, only_picks))
    unsupported("it writes through a view that does more than pick elements");
  const Dim size = product(x.shape());
  const Value positions = replay(chain, reshape(iota(x.graph(), size), x.shape()));
  return reshape(scatter(reshape(x, {size}), updates, {positions}), x.shape());
}

Value strided(Value memory, const Shape& shape, const Shape& strides, const Dim& offset) {
  if (shape.size() != strides.size()) fail("the strides ", strides, " do not suit the shape ", shape);
  Value positions = dimension(memory.graph(), offset);
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    positions = positions + coordinate(memory.graph(), shape, axis) * dimension(memory.graph(), strides[axis]);
  }
  return gather(memory, {positions});
}

Item complex_item(const Complex& z) { return List{z.real.dtype(), {z.real, z.imaginary}}; }

Value real_tensor(const Item& item) {
  if (is_complex(item)) unsupported("a complex tensor cannot be passed in or out; use torch.view_as_real");
  return std::get<Value>(item.content);
}

Variable::Variable(const Item& item, std::optional<Ints> order) : item_(item) {
  if (!is_complex(item)) source_ = std::get<Value>(item.content);
  if (!source_ || (order && order->size() != source_.rank())) order.reset();
  storage_ = std::make_shared<Storage>(Storage{source_, std::move(order)});
}

Variable Variable::view(Value x) const {
  Variable result = *this;
  result.item_ = x;
  return result;
}

Item Variable::read() {
  if (source_ != storage_->content) {
    item_ = replay(chain_between(source_, std::get<Value>(item_.content)), storage_->content);
    source_ = storage_->content;
  }
  return item_;
}

void Variable::write(Value x) {
  if (!source_) unsupported("it writes to a complex tensor; use the form that does not work in place");
  if (storage_->has_strangers) {
    unsupported("it writes to a tensor that may share its memory with another; clone() the tensor first, or use the ",
                "form that does not work in place");
  }
  storage_->content = with_view_replaced(storage_->content, std::get<Value>(read().content), x);
}

const Ints& Variable::order() const {
  if (!storage_->order) unsupported("it depends on how its operand lies in memory, which is not known");
  return *storage_->order;
}

Value Variable::memory() const {
  const Ints& axes = order();
  return reshape(transpose(storage_->content, axes), {product(storage_->content.shape())});
}

Dim Variable::address(Index index) {
  const Ints& axes = order();
  const Value x = real_tensor(read());
  for (const Node* node : chain_between(source_, x)) {
    if (!node->op->is_view()) unsupported("it depends on the strides of a diagonal or of as_strided");
    index = node->factors().index(0, index);
  }
  return flatten(permuted(index, axes), permuted(source_.shape(), axes));
}

}  // namespace kiln::pytorch
