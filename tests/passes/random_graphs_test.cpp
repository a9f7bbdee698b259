// Each pass against the interpreter, on seeded graphs full of what the passes look for.
#include <set>

#include "ir/printer.h"
#include "ops/ops.h"
#include "passes/axes.h"
#include "passes/channels_last.h"
#include "passes/expect.h"
#include "passes/optimize.h"
#include "passes/orient_contractions.h"
#include "support/random.h"

namespace kiln::passes {
namespace {

/// Float64 throughout, so that rounding stays far below the effect of any mistake.
class RandomGraph {
 public:
  explicit RandomGraph(std::uint64_t seed) : random_(seed) {
    Shape shape(random_.between(1, 4));
    for (Dim& extent : shape) extent = random_.pick<Dim>({1, 2, 2, 3, 4, 6, Dim::symbol("n")});
    values_ = {graph.add_input("x", {DType::kFloat64, shape})};
    for (int steps = random_.between(3, 14); steps > 0; --steps) {
      const Value x = random_.one_in(4) ? random_.pick(values_) : values_.back();
      values_.push_back(x.rank() == 0 ? ops::expand_dims(x, {0}) : step(x));
    }
    graph.add_output("y", values_.back());
    if (random_.one_in(3)) graph.add_output("z", random_.pick(values_));
  }

  Graph graph;

 private:
  Value step(Value x) {
    const std::int64_t axis = random_.between(0, x.rank() - 1);
    switch (random_.between(0, 14)) {
      case 0:
      case 1:
      case 2: return ops::transpose(x, random_.shuffled(all_axes(x.rank())));
      case 3: return reshaped(x, axis);
      case 4: return x.rank() > 4 ? -x : ops::broadcast_to(ops::expand_dims(x, {axis}), with_new_axis(x, axis));
      case 5: return sliced(x, axis);
      case 6: return ops::pad(x, ops::scalar_like(x, random_.between(0, 1)), amounts(x), amounts(x));
      case 7: return ops::concat({x, partner(x)}, axis);
      case 8: return ops::sum(x, {axis}, random_.one_in(2) ? ops::kKeepDims : ops::kDropDims);
      case 9: return contracted(x, axis);
      case 10: return ops::maximum(partner(x), ops::tanh(x));
      case 11: return x / random_.pick<double>({1, 2, 3});
      default:
        return ops::map(random_.pick<Function>({Function::kAdd, Function::kSub, Function::kMul}), {x, partner(x)});
    }
  }

  Value weight(const Shape& shape) {
    return ops::constant(graph, seeded_tensor(DType::kFloat64, to_ints(shape), random_.bits()));
  }

  /// An earlier value or a constant, in the shape of `x`.
  Value partner(Value x) {
    const Value earlier = random_.pick(values_);
    if (earlier.shape() == x.shape()) return earlier;
    Shape shape(x.shape().begin() + random_.between(0, x.rank()), x.shape().end());
    for (Dim& extent : shape) extent = extent.is_constant() && !random_.one_in(3) ? extent : 1;
    return ops::broadcast_to(weight(shape), x.shape());
  }

  Shape with_new_axis(Value x, std::int64_t axis) {
    Shape shape = x.shape();
    shape.insert(shape.begin() + axis, random_.between(1, 3));
    return shape;
  }

  Shape amounts(Value x) {
    Shape amounts(x.rank());
    amounts[random_.between(0, x.rank() - 1)] = random_.between(0, 1);
    return amounts;
  }

  /// Merges `axis` with the next, splits it, or both.
  Value reshaped(Value x, std::int64_t axis) {
    Shape shape = x.shape();
    if (axis + 1 < x.rank() && !random_.one_in(3)) {
      shape[axis] = shape[axis] * shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    }
    const Dim factor = random_.between(1, 3);
    if (const auto rest = exact_div(shape[axis], factor); rest && random_.one_in(2)) {
      shape[axis] = *rest;
      shape.insert(shape.begin() + axis + random_.between(0, 1), factor);
    }
    return ops::reshape(x, shape);
  }

  Value sliced(Value x, std::int64_t axis) {
    const Dim& extent = x.dim(axis);
    if (!extent.is_constant() || extent == 0) return ops::slice_axis(x, axis, extent - 1, extent, -1);
    const std::int64_t start = random_.between(0, extent.value() - 1);
    if (random_.one_in(2)) return ops::slice_axis(x, axis, start, random_.between(0, 9) ? extent - start : 0);
    const Ints indices{start - random_.between(0, 1) * extent.value(), random_.between(0, start)};
    return ops::take(x, ops::constant(graph, Tensor::of_integers(DType::kInt64, {2}, indices)), axis);
  }

  Value contracted(Value x, std::int64_t axis) {
    if (!x.dim(axis).is_constant()) return x * x;
    const std::string labels = ops::letters(0, x.rank());
    const std::string other = random_.shuffled(std::string{labels[axis], 'y', 'z'});
    std::string result = labels + "y";
    result[axis] = 'z';
    Shape shape;
    for (const char label : other) shape.push_back(label == labels[axis] ? x.dim(axis) : random_.between(1, 3));
    const Value product = ops::contract(x, weight(shape), {labels, other, random_.shuffled(result)});
    return random_.one_in(2) ? product : product - partner(product);
  }

  Random random_;
  Values values_;
};

TEST(PassesOnRandomGraphs, KeepTheirValuesThroughEveryStage) {
  for (const std::uint64_t seed : seeds(200)) {
    const RandomGraph random(seed);
    const Graph result = optimize(random.graph, [&](std::string_view stage, const Graph& after) {
      ASSERT_TRUE(equivalent(random.graph, after, 1e-9)) << "seed " << seed << ", after " << stage;
    });
    EXPECT_TRUE(equivalent(random.graph, orient_contractions(result), 1e-9)) << "seed " << seed;
    if (HasFailure()) return;
  }
}

TEST(PassesOnRandomGraphs, NeverGainATransposeByChannelsLast) {
  const auto count = [](const Graph& graph) {
    std::set<std::pair<Value, Ints>> distinct;
    for (const Node* node : on_activations(graph, Primitive::kTranspose)) {
      const Value x = node->operands[0];
      const Ints order = node->attributes.integers("permutation");
      if (moves_elements(x.shape(), order)) distinct.emplace(x, without_unit_axes(order, x.shape()));
    }
    return distinct.size();
  };
  for (const std::uint64_t seed : seeds(500)) {
    const RandomGraph random(seed);
    const Graph after = channels_last(random.graph);
    ASSERT_TRUE(equivalent(random.graph, after, 1e-9)) << "seed " << seed;
    ASSERT_LE(count(after), count(random.graph)) << "seed " << seed << "\n"
                                                 << to_string(random.graph) << to_string(after);
  }
}

}  // namespace
}  // namespace kiln::passes
