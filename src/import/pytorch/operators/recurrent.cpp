// Recurrent layers, and their single steps.
#include <span>
#include <utility>
#include "import/pytorch/operators/operators.h"
#include "ops/recurrent_cells.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

struct Cell {
  /// PyTorch's gates, in the order of Kiln's.
  Ints gates;
  /// Gives the outputs, and then the last state.
  Values (*run)(Value x, const Values& state, const RecurrentLayer& layer);
};

const Cell kTanhCell{
    {0}, [](Value x, const Values& state, const RecurrentLayer& layer) { return rnn(x, state[0], layer, ops::tanh); }};
const Cell kReluCell{
    {0}, [](Value x, const Values& state, const RecurrentLayer& layer) { return rnn(x, state[0], layer, relu); }};
const Cell kGruCell{{1, 0, 2}, [](Value x, const Values& state, const RecurrentLayer& layer) {
                      return gru(x, state[0], layer, {sigmoid, ops::tanh, true});
                    }};
const Cell kLstmCell{{0, 3, 1, 2}, [](Value x, const Values& state, const RecurrentLayer& layer) {
                       if (state.size() != 2) fail("an LSTM has two tensors of state, not ", state.size());
                       return lstm(x, state[0], state[1], layer, {sigmoid, ops::tanh, ops::tanh});
                     }};

/// From the weights of the input and of the state, and then their biases, if there are any.
RecurrentLayer layer_of(Call& call, const Cell& cell, std::span<const Value> parameters) {
  Values own;
  for (const Value& given : parameters) {
    const Dim width = floor_div(given.dim(0), std::ssize(cell.gates));
    Values gates;
    for (const std::int64_t gate : cell.gates) gates.push_back(slice_axis(given, 0, width * gate, width));
    own.push_back(cast(concat(gates, 0), call.working_type()));
  }
  own.resize(4, full(call.graph(), {call.working_type(), {own[0].dim(0)}}, 0));
  return {own[0], own[1], own[2], own[3]};
}

Values initial_state(Call& call) {
  Values state = call.attribute("hx").is(Datum::Kind::kList) ? call.tensors("hx") : Values{call.tensor("hx")};
  for (Value& x : state) x = cast(x, call.working_type());
  return state;
}

template <const Cell& kCell>
Values stacked_layers(Call& call) {
  if (call.has("batch_sizes")) unsupported("a packed sequence is not supported; pass the padded one");
  const bool is_training = call.flag("train");
  if (call.real("dropout") != 0 && is_training)
    unsupported("its dropout is not supported; call model.eval() before exporting");
  const Values parameters = call.tensors("params");
  const std::size_t each = call.flag("has_biases") ? 4 : 2;
  const std::size_t directions = call.flag("bidirectional") ? 2 : 1;
  if (parameters.size() != (call.size("num_layers") * std::int64_t(each * directions)).value())
    unsupported("proj_size is not supported");
  const Values initial = initial_state(call);
  Value x = call.flag("batch_first") ? move_axis(call.operand(), 0, 1) : call.operand();
  Values outputs;
  std::vector<Values> last(initial.size());
  for (std::int64_t i = 0; i * each < parameters.size(); ++i) {
    RecurrentLayer layer = layer_of(call, kCell, std::span(parameters).subspan(i * each, each));
    layer.reverse = i % directions == 1;
    Values state;
    for (const Value& all : initial) state.push_back(squeeze(slice_axis(all, 0, i, 1), {0}));
    const Values results = kCell.run(x, state, layer);
    for (std::size_t part = 1; part < std::min(results.size(), last.size() + 1); ++part)
      last[part - 1].push_back(expand_dims(results[part], {0}));
    outputs.push_back(results[0]);
    if (outputs.size() == directions) x = concat(std::exchange(outputs, {}), 2);
  }
  Values results{call.flag("batch_first") ? move_axis(x, 0, 1) : x};
  for (const Values& parts : last) results.push_back(concat(parts, 0));
  return results;
}

template <const Cell& kCell>
Values single_step(Call& call) {
  Values parameters{call.tensor("w_ih"), call.tensor("w_hh")};
  if (call.has("b_ih")) parameters.insert(parameters.end(), {call.tensor("b_ih"), call.tensor("b_hh")});
  const Values results =
      kCell.run(expand_dims(call.operand(), {0}), initial_state(call), layer_of(call, kCell, parameters));
  return {results.begin() + 1, results.end()};
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"gru", stacked_layers<kGruCell>},       {"gru_cell", single_step<kGruCell>},
      {"lstm", stacked_layers<kLstmCell>},     {"lstm_cell", single_step<kLstmCell>},
      {"rnn_relu", stacked_layers<kReluCell>}, {"rnn_relu_cell", single_step<kReluCell>},
      {"rnn_tanh", stacked_layers<kTanhCell>}, {"rnn_tanh_cell", single_step<kTanhCell>},
  };
}

}  // namespace kiln::pytorch
