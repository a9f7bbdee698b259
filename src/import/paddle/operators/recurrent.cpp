// The recurrent layers, which are one operator.
#include "import/paddle/operators/operators.h"
#include "import/slicing.h"
#include "ops/recurrent_cells.h"
#include "ops/requirements.h"

namespace kiln::paddle {
namespace {

using namespace ops;

enum class Cell { kTanh, kRelu, kGru, kLstm };

/// For each gate in the order of ops/recurrent_cells.h, its place in Paddle's.
Ints gate_order(Cell cell) {
  return cell == Cell::kLstm ? Ints{0, 3, 1, 2} : cell == Cell::kGru ? Ints{1, 0, 2} : Ints{0};
}

/// Checks weights or a bias, and reorders its gates. `shape` is that of one gate.
Value regated(Value x, Cell cell, Shape shape) {
  const Ints order = gate_order(cell);
  const Shape widths(order.size(), shape[0]);
  shape[0] = shape[0] * std::ssize(order);
  x = require_shape(widened(x), shape, {"expected weights of the shape ", shape, ", not ", x.shape()});
  return concat(permuted(split_along(x, 0, widths), order), 0);
}

/// The hidden state of every step, and then the last states.
Values run_direction(Cell cell, Value x, const Values& states, const RecurrentLayer& layer) {
  const Activation squash = [](Value y) { return tanh(y); };
  switch (cell) {
    case Cell::kLstm: return lstm(x, states[0], states[1], layer, {sigmoid, squash, squash});
    case Cell::kGru: return gru(x, states[0], layer, {sigmoid, squash, true});
    default: return rnn(x, states[0], layer, cell == Cell::kRelu ? relu : squash);
  }
}

Value lengths_of(Call& call, Value x) {
  const Value given = call.optional_input(3);
  if (!given) return {};
  const Value lengths =
      require_shape(cast(given, DType::kInt64), {x.dim(1)}, {"expected ", x.dim(1), " lengths, not ", given.shape()});
  require_within(lengths, 0, x.dim(0), "sequence length");
  return lengths;
}

/// The weights are a pair for each direction of each layer, and then the biases likewise.
Items recurrent_layers(Call& call) {
  call.ignore({"dropout_prob", "seed", "input_size"});
  call.ignore_input(4);
  const auto cell = call.choice<Cell>(
      "mode", {{"RNN_TANH", Cell::kTanh}, {"RNN_RELU", Cell::kRelu}, {"GRU", Cell::kGru}, {"LSTM", Cell::kLstm}});
  const DType dtype = call.input(0).dtype();
  Value x = widened(of_rank(call.input(0), 3));
  const Values initial = call.tensors(1);
  const Values weights = call.tensors(2);
  const Value lengths = lengths_of(call, x);
  const Dim hidden = call.integer("hidden_size");
  const std::int64_t directions = call.flag("is_bidirec") ? 2 : 1;
  const Dim count = Dim(call.integer("num_layers", 1)) * directions;
  if (count * 4 != std::ssize(weights) || initial.size() != (cell == Cell::kLstm ? 2 : 1)) {
    fail("its ", weights.size(), " weights and ", initial.size(), " states do not suit its layers");
  }

  const Shape state_shape{count, x.dim(1), hidden};
  const std::span biases = std::span(weights).last(weights.size() / 2);
  std::vector<Values> last(initial.size());
  Values outputs;
  for (std::int64_t i = 0; i < count.value(); ++i) {
    Values states;
    for (const Value& all : initial) {
      const Message mismatch{"expected a state of the shape ", state_shape, ", not ", all.shape()};
      states.push_back(select_along(require_shape(widened(all), state_shape, mismatch), 0, i));
    }
    const RecurrentLayer layer{regated(weights[2 * i], cell, {hidden, x.dim(2)}),
                               regated(weights[2 * i + 1], cell, {hidden, hidden}),
                               regated(biases[2 * i], cell, {hidden}),
                               regated(biases[2 * i + 1], cell, {hidden}),
                               lengths,
                               i % directions == 1};
    const Values results = run_direction(cell, x, states, layer);
    for (std::size_t j = 0; j < last.size(); ++j) last[j].push_back(expand_dims(results[j + 1], {0}));
    outputs.push_back(results[0]);
    if (std::ssize(outputs) == directions) x = concat(std::exchange(outputs, {}), 2);
  }
  List states{dtype};
  for (const Values& parts : last) states.tensors.push_back(cast(concat(parts, 0), dtype));
  return {cast(x, dtype), {}, states};
}

}  // namespace

Operators recurrent_operators() { return {{"rnn", recurrent_layers}}; }

}  // namespace kiln::paddle
