// Recurrent layers, and their single steps.
#include "import/pytorch/operators/operators.h"
#include "ops/recurrent_stack.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

Values initial_state(Call& call) {
  return call.attribute("hx").is(Datum::Kind::kList) ? call.tensors("hx") : Values{call.tensor("hx")};
}

template <StackCell kCell>
Values stacked_layers(Call& call) {
  if (call.has("batch_sizes")) unsupported("a packed sequence is not supported; pass the padded one");
  const double rate = call.real("dropout");
  const Values parameters = call.tensors("params");
  const Values initial = initial_state(call);
  const bool has_biases = call.flag("has_biases");
  // With proj_size the hidden state is narrower than the memory, and each layer has one more matrix.
  const bool projects = initial.front().dim(-1) != initial.back().dim(-1);
  const std::size_t each = (has_biases ? 4 : 2) + projects;
  RecurrentStack layers{
      .cell = kCell, .bidirectional = call.flag("bidirectional"), .dropout = call.flag("train") ? rate : 0};
  const std::size_t directions = layers.bidirectional ? 2 : 1;
  if (parameters.size() != (call.size("num_layers") * std::int64_t(each * directions)).value())
    fail("its ", parameters.size(), " weights do not suit its layers");
  for (auto own = parameters.begin(); own != parameters.end(); own += each) {
    layers.weights.push_back(has_biases ? StackWeights{own[0], own[1], own[2], own[3]} : StackWeights{own[0], own[1]});
    if (projects) layers.weights.back().projection = *(own + each - 1);
  }
  const std::int64_t time = call.flag("batch_first") ? 1 : 0;
  const Value x = move_axis(call.operand(), time, 0);
  Values results = run_stack(x, initial, layers);
  results[0] = move_axis(results[0], 0, time);
  return results;
}

template <StackCell kCell>
Values single_step(Call& call) {
  const StackWeights weights{call.tensor("w_ih"), call.tensor("w_hh"), call.optional_tensor("b_ih"),
                             call.optional_tensor("b_hh")};
  Values state = initial_state(call);
  for (Value& x : state) x = expand_dims(x, {0});
  const Values results = run_stack(expand_dims(call.operand(), {0}), state, {kCell, {weights}});
  for (std::size_t i = 0; i < state.size(); ++i) state[i] = squeeze(results[i + 1], {0});
  return state;
}

}  // namespace

Operators recurrent_operators() {
  using enum StackCell;
  return {
      {"gru", stacked_layers<kGru>},       {"gru_cell", single_step<kGru>},       {"lstm", stacked_layers<kLstm>},
      {"lstm_cell", single_step<kLstm>},   {"rnn_relu", stacked_layers<kRelu>},   {"rnn_relu_cell", single_step<kRelu>},
      {"rnn_tanh", stacked_layers<kTanh>}, {"rnn_tanh_cell", single_step<kTanh>},
  };
}

}  // namespace kiln::pytorch
