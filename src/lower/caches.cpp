#include "lower/caches.h"

#include <algorithm>

#include "ir/uses.h"
#include "lower/access.h"

namespace kiln::lower {
namespace {

std::vector<const Node*> users_of(Value value) {
  std::vector<const Node*> users;
  for (const Node* node : value.graph().nodes())
    users.insert(users.end(), std::ranges::count(node->operands, value), node);
  return users;
}

/// Regions and routines take dense tensors.
bool is_needed_dense(Value value) {
  return std::ranges::any_of(users_of(value), [](const Node* user) {
    return user->is(Primitive::kIf) || user->is(Primitive::kWhile) || user->is(Primitive::kExternal) ||
           user->is(Primitive::kCompact);
  });
}

/// Room is made before the first step, so the inputs' shapes must tell how much.
bool is_early(const Graph& graph, const Dim& length) {
  return std::ranges::none_of(graph.nodes(), [&](const Node* node) {
    return std::ranges::any_of(node->defined_symbols(), [&](const Dim& symbol) { return mentions(length, symbol); });
  });
}

std::optional<Cache> find_cache(const Graph& graph, int output, Value past) {
  const Value present = graph.outputs()[output].value;
  const Value joined = present->is(Primitive::kScatter) ? present->operands[0] : present;
  if (!joined->is(Primitive::kConcat) || joined->operands[0] != past) return std::nullopt;
  Cache cache{output, {past, joined}, joined->attributes.integer("axis")};
  if (present != joined) {
    const std::vector<int> uses = count_uses(graph);
    if (uses[past->id] != 1 || uses[joined->id] != 1) return std::nullopt;
    cache.versions.push_back(present);
  }
  if (present.type() == past.type() || !is_early(graph, cache.length()) ||
      std::ranges::any_of(cache.versions, is_needed_dense)) {
    return std::nullopt;
  }
  return cache;
}

/// Whether `element`, behind views and maps, moves along the cache's axis as `variable` grows.
bool runs_along(Element element, const Dim& variable, const Cache& cache, const std::set<Value>& views) {
  if (!views.contains(element.value)) return false;
  while (element.value->op->is_view() || element.value->is(Primitive::kMap)) {
    if (element.value->op->is_view()) {
      element = through_view(element);
    } else {
      element.value = *std::ranges::find_if(element.value->operands, [&](Value x) { return views.contains(x); });
    }
  }
  return mentions(element.index[cache.axis], variable);
}

bool has_vectors_along_axis(const Graph& graph, const Cache& cache, const std::vector<Known>& known) {
  const std::set<Value> views = cache_views(graph, {cache}, known);
  return std::ranges::any_of(graph.nodes(), [&](const Node* node) {
    const auto is_view = [&](Value operand) { return views.contains(operand); };
    if (!node->is(Primitive::kContract) || std::ranges::none_of(node->operands, is_view)) return false;
    const Factors factors = node->factors();
    const std::int64_t column = column_axis(factors.parallel);
    for (std::size_t i = 0; column >= 0 && i < node->operands.size(); ++i) {
      if (runs_along({node->operands[i], factors.operands[i]}, factors.variable(column), cache, views)) return true;
    }
    return false;
  });
}

}  // namespace

Type Cache::buffer_type() const {
  Type type = versions[0].type();
  type.shape[axis] = capacity;
  if (stored_last) std::rotate(type.shape.begin() + axis, type.shape.begin() + axis + 1, type.shape.end());
  return type;
}

Shape Cache::strides() const {
  Shape strides = dense_strides(buffer_type().shape);
  if (stored_last) std::rotate(strides.begin() + axis, strides.end() - 1, strides.end());
  return strides;
}

std::vector<Cache> find_caches(const Graph& graph, const std::map<int, int>& states) {
  if (states.empty()) return {};
  const std::vector<Known> known = classify(graph, true);
  std::vector<Cache> caches;
  for (const auto& [output, input] : states) {
    std::optional<Cache> cache = find_cache(graph, output, graph.inputs()[input].value);
    if (!cache) continue;
    cache->capacity = graph.sibling().fresh_symbol("capacity");
    cache->stored_last = has_vectors_along_axis(graph, *cache, known);
    caches.push_back(std::move(*cache));
  }
  return caches;
}

std::set<Value> cache_views(const Graph& graph, const std::vector<Cache>& caches, const std::vector<Known>& known) {
  std::set<Value> views;
  for (const Cache& cache : caches) views.insert(cache.versions.begin(), cache.versions.end());
  for (const Node* node : graph.nodes()) {
    if (!node->op->is_view() && !node->is(Primitive::kMap)) continue;
    Values varying = node->operands;
    std::erase_if(varying, [&](Value operand) { return known[operand->id] == Known::kByFormula; });
    if (varying.size() == 1 && views.contains(varying[0])) views.insert(node->result());
  }
  return views;
}

}  // namespace kiln::lower
