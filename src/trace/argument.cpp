#include "trace/argument.h"

#include <algorithm>
#include <span>

#include "support/text.h"

namespace kiln::trace {
namespace {

/// A longer list is data, and would bury an error's cause.
constexpr std::size_t kMostItemsShown = 8;

std::string spell(None /*none*/) { return "None"; }
std::string spell(Ellipsis /*ellipsis*/) { return "..."; }
std::string spell(bool truth) { return truth ? "True" : "False"; }
std::string spell(std::int64_t number) { return cat(number); }
std::string spell(double number) { return float_to_string(number); }
std::string spell(const std::string& text) { return quote(text); }
std::string spell(const Tensor& array) { return cat(array.dtype(), array.shape()); }
std::string spell(const Callback& /*function*/) { return "function"; }

std::string spell(const Traced& x) {
  return x.weak && x.value->is(Primitive::kDimension) ? cat(x.value->attributes.dim("value")) : cat(x.type());
}

std::string spell(const Group& group) {
  std::vector<std::string> items;
  for (std::size_t i = 0; i < std::min(group.items.size(), kMostItemsShown); ++i) {
    const bool left_out = group.kind == Group::Kind::kSlice && group.items[i].as<None>();
    items.push_back(cat(group.keys.empty() ? "" : quote(group.keys[i]) + ": ", left_out ? "" : cat(group.items[i])));
  }
  if (items.size() < group.items.size()) items.emplace_back("...");
  if (group.kind == Group::Kind::kSlice) return join(std::span(items).first(items.back().empty() ? 2 : 3), ":");
  if (group.kind == Group::Kind::kTuple) return cat("(", join(items), items.size() == 1 ? ",)" : ")");
  return group.kind == Group::Kind::kList ? cat(items) : cat("{", join(items), "}");
}

/// Null for a leaf.
const Group* branches_of(const Argument& tree) {
  const Group* group = tree.as<Group>();
  return group && group->kind != Group::Kind::kSlice ? group : nullptr;
}

void replace_leaves(Argument& tree, Arguments::const_iterator& next) {
  if (branches_of(tree)) {
    for (Argument& item : std::get<Group>(tree.content).items) replace_leaves(item, next);
  } else if (!tree.as<None>()) {
    tree = *next++;
  }
}

}  // namespace

const Arguments* Argument::sequence() const {
  const Group* group = branches_of(*this);
  return group && group->kind != Group::Kind::kDict ? &group->items : nullptr;
}

std::string to_string(const Argument& argument) {
  return std::visit([](const auto& content) { return spell(content); }, argument.content);
}

Argument tuple_of(const Values& tensors) { return {Group{Group::Kind::kTuple, {tensors.begin(), tensors.end()}}}; }

Arguments leaves_of(const Argument& tree) {
  const Group* group = branches_of(tree);
  if (!group) return tree.as<None>() ? Arguments() : Arguments(1, tree);
  Arguments leaves;
  for (const Argument& item : group->items) std::ranges::move(leaves_of(item), std::back_inserter(leaves));
  return leaves;
}

Argument with_leaves(const Argument& tree, const Values& leaves) {
  return with_leaves(tree, Arguments(leaves.begin(), leaves.end()));
}

Argument with_leaves(const Argument& tree, const Arguments& leaves) {
  Argument result = tree;
  auto next = leaves.begin();
  replace_leaves(result, next);
  return result;
}

bool have_one_structure(const Argument& a, const Argument& b) {
  const Group* first = branches_of(a);
  const Group* second = branches_of(b);
  if (!first || !second) return first == second && !a.as<None>() == !b.as<None>();
  return first->keys == second->keys && std::ranges::equal(first->items, second->items, have_one_structure);
}

}  // namespace kiln::trace
