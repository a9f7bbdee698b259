#include "passes/common_subexpressions.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "ops/collectives.h"
#include "ops/random.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

bool is_large(const Tensor& tensor) { return tensor.size() > kMostElementsRead; }

std::size_t hash_of(const Attribute& attribute) {
  if (const auto* dim = std::get_if<Dim>(&attribute.value)) return dim->constant_term();
  const auto* tensor = std::get_if<Tensor>(&attribute.value);
  if (!tensor) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(tensor->bytes().data()), tensor->bytes().size());
  return is_large(*tensor) ? std::hash<const void*>()(bytes.data()) : std::hash<std::string_view>()(bytes);
}

std::size_t hash_of(const Node& node, const Values& operands) {
  constexpr std::size_t kOddMultiplier = 1000003;
  std::size_t hash = std::hash<const Op*>()(node.op);
  for (const Value& operand : operands) hash = hash * kOddMultiplier + operand->id;
  for (const auto& [name, attribute] : node.attributes.entries()) hash = hash * kOddMultiplier + hash_of(attribute);
  return hash;
}

bool same_attribute(const Attributes::Map::value_type& a, const Attributes::Map::value_type& b) {
  const auto* x = std::get_if<Tensor>(&a.second.value);
  const auto* y = std::get_if<Tensor>(&b.second.value);
  if (x && y && is_large(*x) && x->bytes().data() != y->bytes().data()) return false;
  return a == b;
}

}  // namespace

Graph merge_common_subexpressions(const Graph& graph) {
  std::unordered_multimap<std::size_t, const Node*> seen;
  return rewrite(graph, merge_common_subexpressions, [&](Rewriter& rewriter, const Node& node) {
    if (ops::is_entropy(node) || ops::is_collective(node)) return rewriter.copy(node).results();
    const Values operands = rewriter.operands(node);
    const std::size_t hash = hash_of(node, operands);
    for (auto [candidate, end] = seen.equal_range(hash); candidate != end; ++candidate) {
      const Node& earlier = *candidate->second;
      if (earlier.op == node.op && earlier.operands == operands && earlier.types == node.types &&
          std::ranges::equal(earlier.attributes.entries(), node.attributes.entries(), same_attribute)) {
        // A check's origins go into its message, and it is the first that fails.
        if (!node.is(Primitive::kCheck)) rewriter.graph().merge_origins(earlier, node.origins);
        return earlier.results();
      }
    }
    return seen.emplace(hash, &rewriter.copy(node))->second->results();
  });
}

}  // namespace kiln::passes
