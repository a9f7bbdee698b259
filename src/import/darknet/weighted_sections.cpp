// The sections that have weights. A recurrent one takes the batch for the steps of one sequence.
#include "import/darknet/sections.h"
#include "ops/recurrence.h"

namespace kiln::darknet {
namespace {

using namespace network;
using namespace ops;

constexpr double kEpsilon = 1e-5;

/// The weights of a connected or a convolutional layer.
struct Unit {
  Value weights;
  Value bias;
  /// Scales, means and variances, if there is a batch norm.
  Values statistics;

  /// What follows the product.
  Value finish(Value y) const {
    return statistics.empty() ? with_bias(y, bias)
                              : batch_norm(y, statistics[0], bias, statistics[1], statistics[2], kEpsilon);
  }

  /// A connected layer, or a convolution of three by three that keeps its extents.
  Value operator()(Value x) const {
    return finish(weights.rank() == 2 ? dense(x, weights, {}) : conv(x, weights, padded({1, 1}, {1, 1}, {1, 1})));
  }

  Unit within(const Capture& outer) const {
    Unit inner{outer(weights), outer(bias), statistics};
    for (Value& each : inner.statistics) each = outer(each);
    return inner;
  }
};

/// The biases come first. A convolution has its weights last, and a connected layer its statistics.
Unit take_unit(Section& call, const std::string& prefix, const Shape& shape, const Dim& outputs) {
  Unit unit{.bias = call.take(prefix + "biases", {outputs})};
  if (shape.size() == 2) unit.weights = call.take_matrix(prefix + "weights", shape);
  for (const char* role : {"scales", "means", "variances"}) {
    if (call.flag("batch_normalize")) unit.statistics.push_back(call.take(prefix + role, {outputs}));
  }
  if (shape.size() != 2) unit.weights = call.take(prefix + "weights", shape);
  return unit;
}

Unit take_square(Section& call, const std::string& prefix, const Dim& inputs, const Dim& outputs,
                 bool is_convolution = false) {
  return take_unit(call, prefix, is_convolution ? Shape{outputs, inputs, 3, 3} : Shape{outputs, inputs}, outputs);
}

Sliding sliding_of(Section& call, std::int64_t size) {
  const std::int64_t stride = call.integer("stride", 1);
  const std::int64_t dilation = size == 1 ? 1 : call.integer("dilation", 1);
  const std::int64_t given = call.integer("padding", 0);
  const Shape padding(2, Dim(call.flag("pad") ? size / 2 : given) * dilation);
  call.ignore("dilation");
  return {{call.integer("stride_y", stride), call.integer("stride_x", stride)}, {dilation, dilation}, padding, padding};
}

Value convolutional(Section& call) {
  if (call.flag("binary") || call.flag("xnor")) unsupported("binary weights are not supported");
  const Value x = call.image();
  const std::int64_t size = call.integer("size", 1);
  const std::int64_t filters = call.integer("filters", 1);
  const std::int64_t groups = std::max<std::int64_t>(call.integer("groups", 1), 1);
  const Unit unit = take_unit(call, "", {filters, floor_div(x.dim(1), groups), size, size}, filters);
  return call.activated(unit.finish(conv(x, unit.weights, sliding_of(call, size), groups)), "logistic");
}

Value connected(Section& call) {
  const Value x = as_matrix(call.input(0), 1);
  return call.activated(take_square(call, "", x.dim(1), call.integer("output", 1))(x), "logistic");
}

/// Every state starts as zeros. `step` gets a row of each of `sequences`, and the first state that it gives is the
/// result.
Value run_steps(Values sequences, std::size_t states, const Step& step) {
  for (Value& sequence : sequences) sequence = expand_dims(sequence, {1});
  const Value like = sequences[0];
  const Type type{like.dtype(), {like.shape().begin() + 1, like.shape().end()}};
  const Values results = recur({sequences, Values(states, full(like.graph(), type, 0)), {type}},
                               [&](const Capture& outer, const Values& elements, const Values& state) {
                                 Values next = step(outer, elements, state);
                                 next.push_back(next[0]);
                                 return next;
                               });
  return squeeze(results.back(), {1});
}

template <bool is_convolution>
Value rnn(Section& call) {
  const Value x = is_convolution ? call.image() : as_matrix(call.input(0), 1);
  const std::int64_t outputs = call.integer(is_convolution ? "output_filters" : "output", 1);
  const std::int64_t hidden = call.integer(is_convolution ? "hidden_filters" : "hidden", is_convolution ? 1 : outputs);
  const Unit input = take_square(call, "input.", x.dim(1), hidden, is_convolution);
  const Unit self = take_square(call, "self.", hidden, hidden, is_convolution);
  const Unit output = take_square(call, "output.", hidden, outputs, is_convolution);
  const auto activated = [&](Value y) { return call.activated(y, "logistic"); };
  const bool has_shortcut = call.flag("shortcut");
  return activated(
      output(run_steps({activated(input(x))}, 1, [&](const Capture& outer, const Values& row, const Values& state) {
        const Value next = row[0] + activated(self.within(outer)(state[0]));
        return Values{has_shortcut ? next + state[0] : next};
      })));
}

/// The units of all gates for the state come before those for the input, which are applied here.
std::pair<std::vector<Unit>, Values> take_gates(Section& call, std::string_view letters) {
  const Value x = as_matrix(call.input(0), 1);
  const std::int64_t width = call.integer("output", 1);
  std::vector<Unit> units;
  Values products;
  for (const char gate : letters) units.push_back(take_square(call, std::string{'w', gate, '.'}, width, width));
  for (const char gate : letters)
    products.push_back(take_square(call, std::string{'u', gate, '.'}, x.dim(1), width)(x));
  return {units, products};
}

Value gru(Section& call) {
  const auto [units, products] = take_gates(call, "zrh");
  const bool has_tanh = call.flag("tanh");
  return run_steps(products, 1, [&](const Capture& outer, const Values& row, const Values& state) {
    const auto gate = [&](int which, Value last) { return row[which] + units[which].within(outer)(last); };
    const Value update = sigmoid(gate(0, state[0]));
    const Value sums = gate(2, state[0] * sigmoid(gate(1, state[0])));
    return Values{update * state[0] + (1 - update) * (has_tanh ? tanh(sums) : sigmoid(sums))};
  });
}

Value lstm(Section& call) {
  const auto [units, products] = take_gates(call, "ifog");
  return run_steps(products, 2, [&](const Capture& outer, const Values& row, const Values& state) {
    const auto gate = [&](int which) { return row[which] + units[which].within(outer)(state[0]); };
    const Value memory = sigmoid(gate(1)) * state[1] + sigmoid(gate(0)) * tanh(gate(3));
    return Values{sigmoid(gate(2)) * tanh(memory), memory};
  });
}

}  // namespace

Rows weighted_sections() {
  return {{"convolutional", convolutional},
          {"conv", convolutional},
          {"connected", connected},
          {"rnn", rnn<false>},
          {"crnn", rnn<true>},
          {"gru", gru},
          {"lstm", lstm}};
}

}  // namespace kiln::darknet
