#include "passes/loop_rows.h"

#include <algorithm>

#include "ir/estimates.h"
#include "passes/queries.h"

namespace kiln::passes {
namespace {

/// A step with more elements than this makes good use of its weights already, and the loop may be there to save memory.
constexpr double kLargestRow = 1 << 16;

/// The size that an integer scalar is, if it plainly is one.
std::optional<Dim> as_dim(Value x) {
  while (x->is(Function::kCast)) x = x->operands[0];
  if (x->is(Primitive::kDimension)) return x->attributes.dim("value");
  const Tensor* constant = small_constant(x);
  return constant && constant->size() == 1 ? std::optional<Dim>(constant->integer_at(0)) : std::nullopt;
}

/// Whether it cannot fail, and does not count on a check in the body to keep it within its operands.
bool is_safe_anywhere(const Node& node) {
  if (node.op->is_view() && is_static(node.operands[0].shape()) && node.mentioned_symbols().empty()) return true;
  switch (node.op->primitive) {
    case Primitive::kReshape: return product(node.operands[0].shape()) == product(node.result().shape());
    case Primitive::kBroadcast: {
      const Shape& shape = node.operands[0].shape();
      const auto fits = [](const Dim& own, const Dim& wanted) { return own == 1 || own == wanted; };
      return std::equal(shape.rbegin(), shape.rend(), node.result().shape().rbegin(), fits);
    }
    case Primitive::kTranspose:
    case Primitive::kMap:
    case Primitive::kContract:
    case Primitive::kConstant:
    case Primitive::kDimension: return true;
    default: return false;
  }
}

}  // namespace

LoopRows::LoopRows(const Node& loop) : loop_(loop), body_(loop.attributes.region("body")) {
  for (const Dim& symbol : loop.defined_symbols()) symbols_[symbol.atom()->name] = Change::kWithData;
  change_.resize(body_.nodes().size());
  for (std::size_t i = 0; i < body_.inputs().size(); ++i) change_[body_.inputs()[i].value->id] = change_of_input(i);
  for (const Node* node : body_.nodes()) {
    if (node->is(Primitive::kParameter)) continue;
    change_[node->id] = change_of(*node);
    for (const Dim& symbol : node->defined_symbols()) {
      symbols_[symbol.atom()->name] = std::max(change_[node->id], Change::kWithCounters);
    }
  }
  // A loop that data may stop, or that counts to less than a table's length, would waste what was computed for it.
  if (change_[body_.outputs()[0].value->id] == Change::kWithData) return;
  const Shape lengths = limits();
  for (const Node* node : body_.nodes()) {
    const bool may_batch = is_safe_anywhere(*node) && !node->is(Primitive::kSlice) && !node->is(Primitive::kWindow);
    const std::optional<Row> found = may_batch ? row_computed(*node) : row_taken(*node);
    if (!found || std::ranges::count(lengths, found->rows) == 0) continue;
    const Shape& shape = node->result().shape();
    const bool keeps_shape =
        std::ranges::all_of(shape, [&](const Dim& dim) { return change_of(dim) == Change::kNone; });
    if (keeps_shape && modest(product(shape)) <= kLargestRow) rows_.emplace(node->result(), *found);
  }
}

const Row* LoopRows::row(Value x) const {
  const auto found = rows_.find(x);
  return found == rows_.end() ? nullptr : &found->second;
}

LoopRows::Change LoopRows::change_of_input(std::size_t position) const {
  if (position >= loop_.types.size()) return Change::kNone;
  const Value present = body_.inputs()[position].value;
  const Value next = body_.outputs()[position + 1].value;
  if (next == present && present.type() == loop_.operands[position + 1].type()) return Change::kNone;
  const bool counts = present.rank() == 0 && is_integer(present.dtype()) && next->is(Function::kAdd) &&
                      next->operands[0] == present && as_dim(next->operands[1]) == Dim(1);
  return counts ? Change::kWithCounters : Change::kWithData;
}

LoopRows::Change LoopRows::change_of(const Dim& dim) const {
  Change change = Change::kNone;
  for_each_leaf(dim, [&](const Atom& leaf) {
    if (symbols_.contains(leaf.name)) change = std::max(change, symbols_.at(leaf.name));
  });
  return change;
}

LoopRows::Change LoopRows::change_of(const Node& node) const {
  Change change = is_safe_anywhere(node) || node.is(Primitive::kBind) ? Change::kNone : Change::kWithData;
  for (const Value& operand : node.operands) change = std::max(change, change_[operand->id]);
  for (const std::string& name : node.mentioned_symbols()) {
    if (symbols_.contains(name)) change = std::max(change, symbols_.at(name));
  }
  return change;
}

/// What the loop's condition says that a counter stays below.
Shape LoopRows::limits() const {
  Shape limits;
  std::set<Value> conjuncts{body_.outputs()[0].value};
  while (!conjuncts.empty()) {
    const Node& node = conjuncts.extract(std::prev(conjuncts.end())).value().node();
    if (node.is(Function::kAnd)) conjuncts.insert(node.operands.begin(), node.operands.end());
    if (!node.is(Function::kLess) || !is_fixed(node.operands[1])) continue;
    const auto input = std::ranges::find(body_.inputs(), node.operands[1], &Graph::Input::value);
    const Value limit =
        input == body_.inputs().end() ? node.operands[1] : loop_.operands[input - body_.inputs().begin() + 1];
    if (const std::optional<Dim> dim = as_dim(limit)) limits.push_back(*dim);
  }
  return limits;
}

std::optional<std::int64_t> LoopRows::moving_axis(const Node& slice) const {
  const Shape& starts = slice.attributes.dims("starts");
  std::optional<std::int64_t> moving;
  for (std::int64_t axis = 0; axis < std::ssize(starts); ++axis) {
    if (starts[axis] == 0 && slice.result().dim(axis) == slice.operands[0].dim(axis)) continue;
    if (moving || change_of(starts[axis]) != Change::kWithCounters || slice.result().dim(axis) != 1)
      return std::nullopt;
    moving = axis;
  }
  return moving;
}

std::optional<Row> LoopRows::row_taken(const Node& node) const {
  if (node.operands.empty() || !is_fixed(node.operands[0])) return std::nullopt;
  const Value table = node.operands[0];
  if (node.is(Primitive::kGather) && node.operands.size() == 2) {
    const Value index = node.operands[1];
    if (index.rank() == 0 && change_[index->id] == Change::kWithCounters) return Row{index, table.dim(0)};
  }
  const std::optional<std::int64_t> axis = node.is(Primitive::kSlice) ? moving_axis(node) : std::nullopt;
  return axis ? std::optional(Row{node.attributes.dims("starts")[*axis], table.dim(*axis)}) : std::nullopt;
}

std::optional<Row> LoopRows::row_computed(const Node& node) const {
  std::optional<Row> result;
  for (const Value& operand : node.operands) {
    if (is_fixed(operand)) continue;
    const Row* own = row(operand);
    if (!own || (result && (own->position != result->position || own->rows != result->rows))) return std::nullopt;
    result = {own->position, own->rows,
              own->is_costly || node.is(Primitive::kContract) || (result && result->is_costly)};
  }
  return result;
}

}  // namespace kiln::passes
