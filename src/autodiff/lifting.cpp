#include "autodiff/lifting.h"

#include <algorithm>
#include <map>

#include "autodiff/loop_counter.h"
#include "import/slicing.h"
#include "ops/map.h"
#include "ops/rearranging.h"
#include "ops/reinterpret.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "reference/interpreter.h"
#include "support/error.h"

namespace kiln::autodiff {
namespace {

using namespace ops;
using passes::for_each_node;

/// Regions get the outer values that they need as further operands.
struct Lifter {
  using Outer = std::map<std::string, Value>;

  /// The name of the outer value that a node is to be made from, if any.
  std::function<std::optional<std::string>(const Node&)> source_of;
  std::function<Value(Value outer)> make = [](Value outer) { return outer; };
  /// What an outer value is within the body of a loop.
  std::function<Value(Value outer, const Node& loop)> in_loop = [](Value outer, const Node&) { return outer; };

  Graph lift(const Graph& graph, const std::function<Value(Graph&, const std::string&)>& provide) const {
    Outer outer;
    return lift(graph, outer, provide);
  }

 private:
  Graph lift(const Graph& graph, Outer& outer, const std::function<Value(Graph&, const std::string&)>& provide) const {
    return passes::rewrite(graph, passes::copy_of, [&](passes::Rewriter& rewriter, const Node& node) {
      const auto get = [&](const std::string& name) {
        if (!outer.contains(name)) outer[name] = provide(rewriter.graph(), name);
        return outer.at(name);
      };
      if (const std::optional<std::string> name = source_of(node)) return Values{make(get(*name))};
      std::set<std::string> needed;
      for (const Graph* region : passes::regions_of(node)) {
        for_each_node(*region, [&](const Node& inner) {
          if (const std::optional<std::string> name = source_of(inner)) needed.insert(*name);
        });
      }
      Outer given;
      for (const std::string& name : needed) given[name] = get(name);
      return given.empty() ? rewriter.copy(node).results() : with_operands(rewriter, node, given);
    });
  }

  Values with_operands(passes::Rewriter& rewriter, const Node& node, const Outer& given) const {
    Node wider = node;
    for (const auto& [key, attribute] : node.attributes.entries()) {
      if (const auto* region = std::get_if<Region>(&attribute.value))
        wider.attributes.set(key, std::make_shared<const Graph>(lift_region(**region, node, given)));
    }
    Values operands = rewriter.operands(node);
    for (const auto& [name, value] : given) operands.push_back(value);
    return rewriter.graph().add_like(wider, operands).results();
  }

  Graph lift_region(const Graph& region, const Node& node, const Outer& given) const {
    Graph wider = passes::copy_of(region);
    std::map<std::string, std::size_t> positions;
    for (const auto& [name, value] : given) {
      positions[name] = wider.inputs().size();
      wider.add_input(cat("in", wider.inputs().size()), value.type());
    }
    return lift(wider, [&](Graph& inside, const std::string& name) {
      const Value input = inside.inputs()[positions.at(name)].value;
      return node.is(Primitive::kWhile) ? in_loop(input, node) : input;
    });
  }
};

Words words_of(Value pair) { return {select_along(pair, 0, 0), select_along(pair, 0, 1)}; }
Value pair_of(const Words& words) { return stack({words[0], words[1]}, 0); }

/// Threefry's numbers for neighbouring keys are unrelated, so places only count up.
Value key_of_place(Value key, std::int64_t place) {
  return key + constant(key.graph(), Tensor::of_integers(DType::kUint32, {2}, Ints{place, 0}));
}

Value key_of_iteration(Value key, Value iteration) {
  const Words parent = words_of(key);
  const Value low = cast(iteration, DType::kUint32);
  // No tensor is so long that its numbers have this counter.
  return pair_of(threefry(parent, {low, scalar_like(low, UINT32_MAX)}));
}

const void* memory_of(Value weight) {
  while (!weight->operands.empty()) weight = weight->operands[0];
  return weight->attributes.tensor("value").bytes().data();
}

bool are_same(Value a, Value b) {
  if (a.type() != b.type()) return false;
  const Tensor first = evaluate(a);
  const Tensor second = evaluate(b);
  return first.bytes().data() == second.bytes().data() || first == second;
}

}  // namespace

Graph lift_weights(const Graph& graph, const std::set<std::string>& names,
                   const std::function<Value(Graph&, const Weight&)>& provide) {
  std::map<std::string, Weight> weights;
  for (const Weight& weight : weights_of(graph)) weights.emplace(weight.name.name, weight);
  const auto source_of = [&](const Node& node) {
    const std::optional<WeightName> name = weight_name(node);
    return name && names.contains(name->name) ? std::optional(name->name) : std::nullopt;
  };
  for_each_node(graph, [&](const Node& node) {
    const std::optional<std::string> name = source_of(node);
    if (name && node.result() != weights.at(*name).value && !are_same(node.result(), weights.at(*name).value))
      fail("two different weights have the name ", quote(*name),
           "\n  give each model a name of its own before it is saved: in PyTorch, as the attribute of a module round "
           "it");
  });
  return passes::remove_dead_code(Lifter{source_of}.lift(
      graph, [&](Graph& outermost, const std::string& name) { return provide(outermost, weights.at(name)); }));
}

Graph lift_same_weights(const Graph& graph, const std::vector<Weight>& weights,
                        const std::function<Value(Graph&, const Weight&)>& provide) {
  std::map<std::string, Weight> by_name;
  for (const Weight& weight : weights) by_name.emplace(weight.name.name, weight);
  const auto source_of = [&](const Node& node) {
    const std::optional<WeightName> name = weight_name(node);
    const auto own = name ? by_name.find(name->name) : by_name.end();
    const bool is_same = own != by_name.end() && memory_of(node.result()) == memory_of(own->second.value);
    return is_same ? std::optional(name->name) : std::nullopt;
  };
  return Lifter{source_of}.lift(
      graph, [&](Graph& outermost, const std::string& name) { return provide(outermost, by_name.at(name)); });
}

Graph lift_entropy(const Graph& graph, const std::function<Words(Graph&)>& provide) {
  std::int64_t places = 0;
  const Lifter lifter{
      [](const Node& node) { return is_entropy(node) ? std::optional<std::string>("key") : std::nullopt; },
      [&](Value key) { return key_of_place(key, places++); },
      [](Value key, const Node& loop) {
        expect_counter(loop);
        return key_of_iteration(key, key.graph().inputs()[0].value);
      }};
  return lifter.lift(graph, [&](Graph& outermost, const std::string&) { return pair_of(provide(outermost)); });
}

}  // namespace kiln::autodiff
