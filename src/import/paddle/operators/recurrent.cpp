// The recurrent layers, which are one operator.
#include "import/paddle/operators/operators.h"
#include "ops/recurrent_stack.h"
#include "ops/requirements.h"

namespace kiln::paddle {
namespace {

using namespace ops;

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
  using enum StackCell;
  call.ignore({"dropout_prob", "seed", "input_size", "hidden_size"});
  call.ignore_input(4);
  const auto cell =
      call.choice<StackCell>("mode", {{"RNN_TANH", kTanh}, {"RNN_RELU", kRelu}, {"GRU", kGru}, {"LSTM", kLstm}});
  const Value x = widened(of_rank(call.input(0), 3));
  RecurrentStack layers{.cell = cell, .bidirectional = call.flag("is_bidirec"), .lengths = lengths_of(call, x)};
  const Values weights = call.tensors(2);
  if (Dim(call.integer("num_layers", 1)) * (layers.bidirectional ? 8 : 4) != std::ssize(weights)) {
    fail("its ", weights.size(), " weights do not suit its layers");
  }
  const std::size_t half = weights.size() / 2;
  for (std::size_t i = 0; i < half; i += 2) {
    layers.weights.push_back({weights[i], weights[i + 1], weights[half + i], weights[half + i + 1]});
  }
  Values results = run_stack(x, call.tensors(1), layers);
  for (Value& result : results) result = cast(result, call.input(0).dtype());
  return {results[0], {}, List{results[0].dtype(), {results.begin() + 1, results.end()}}};
}

}  // namespace

Operators recurrent_operators() { return {{"rnn", recurrent_layers}}; }

}  // namespace kiln::paddle
