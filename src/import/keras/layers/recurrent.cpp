// Recurrent layers: what they do round their cells, and the two directions of Bidirectional.
#include "import/keras/layers/cells.h"
#include "import/keras/layers/layers.h"
#include "ops/rearranging.h"

namespace kiln::keras {
namespace {

using namespace ops;

/// Keras 2 has them after the sequences in the first argument.
Flows given_states(Call& call) {
  const Flows operands = call.operands();
  const Flows named = call.flows_in(call.argument(1, {"initial_state"}));
  return operands.size() > 1 ? Flows(operands.begin() + 1, operands.end()) : named;
}

/// Keras 3 hands a layer the mask of its input only if it is given no other tensor.
Value heeded_mask(Call& call) {
  const bool is_lost = !call.is_keras2() && !call.has("mask") && !given_states(call).empty();
  return is_lost ? Value() : call.operands()[0].mask();
}

/// A masked step repeats the output before it. Before the first step that is not masked, that is zero.
Value masked_outputs(Call& call, const Run& run, const Steps& steps) {
  const bool zeroes_all = call.flag("zero_output_for_mask");
  const bool whole = call.flag("return_sequences");
  if (!steps.mask) return whole ? run.outputs : run.last_output;
  if (whole) {
    return masked(run.outputs,
                  zeroes_all ? steps.mask : cumulative(Function::kOr, steps.mask, 0, {.reverse = steps.reverse}));
  }
  const Value last_step = slice_axis(steps.mask, 0, steps.reverse ? 0 : steps.mask.dim(0) - 1, 1);
  return masked(run.last_output, reduce(Function::kOr, zeroes_all ? last_step : steps.mask, {0}));
}

Run run_from_states(Call& call, Cell cell, Steps& steps) {
  const Flows given = given_states(call);
  const bool stateful = call.flag("stateful");
  if (stateful && !given.empty()) unsupported("a stateful layer with an initial state is not supported");
  std::size_t count = 0;
  steps.initial_state = [&](Values states) {
    for (Value& state : states) {
      if (stateful) {
        state = call.kept_state(count, state.type());
      } else if (count < given.size()) {
        const Value start = cast(given[count].value(), state.dtype());
        state = require_shape(start, state.shape(), {"an initial state is ", start.shape(), ", not ", state.shape()});
      }
      ++count;
    }
    return states;
  };
  Run run = cell(call, steps);
  if (!given.empty() && given.size() != count) fail("it has ", count, " states, but is given ", given.size());
  if (stateful) call.keep_states(run.states);
  return run;
}

template <Cell Step>
Flows recurrent(Call& call) {
  call.ignore({"unroll", "input_length", "input_dim"});
  const Flow sequences = call.operands()[0];
  const std::int64_t time = call.flag("time_major") ? 0 : 1;
  const Value mask = heeded_mask(call);
  Steps steps{move_axis(sequences.value(), time, 0), mask ? move_axis(mask, time, 0) : mask, call.flag("go_backwards")};
  const Run run = run_from_states(call, Step, steps);

  Value y = cast(masked_outputs(call, run, steps), call.float_type());
  Flows results{y};
  if (call.flag("return_sequences")) {
    // Outputs come in the order of the steps, though their mask does not.
    y = move_axis(steps.reverse ? flip(y, {0}) : y, 0, time);
    results = {{y, call.version() < kSequencesLoseMasks ? sequences.mask() : Value()}};
  }
  if (call.flag("return_state")) results.insert(results.end(), run.states.begin(), run.states.end());
  return results;
}

Flows run_direction(Call& call, const Layer& layer, bool backwards, std::span<const Flow> states) {
  const Value mask = heeded_mask(call);
  Arguments arguments{
      .named = {{"go_backwards", backwards}, {"zero_output_for_mask", is_set(layer.config, "return_sequences")}}};
  Datum::List initial;
  for (const Flow& state : states) initial.push_back(arguments.placeholder(state));
  arguments.positional = {arguments.placeholder(call.operands()[0].value()), initial};
  if (mask) arguments.named.emplace_back("mask", arguments.placeholder(mask));
  return call.apply(layer, std::move(arguments));
}

Flows bidirectional(Call& call) {
  const Layer& first = call.part("forward_layer");
  call.ignore("layer");
  const Flows states = given_states(call);
  const std::size_t half = states.size() / 2;
  const bool swapped = is_set(first.config, "go_backwards");
  const Flows forward = run_direction(call, first, swapped, std::span(states).first(half));
  const Flows backward = run_direction(call, call.part("backward_layer"), !swapped, std::span(states).subspan(half));

  const bool whole = is_set(first.config, "return_sequences");
  const Value a = cast(forward[0].value(), call.float_type());
  Value b = cast(backward[0].value(), call.float_type());
  if (whole) b = flip(b, {is_set(first.config, "time_major") ? 0 : 1});
  const Value mask = whole && call.version() < kSequencesLoseMasks ? call.operands()[0].mask() : Value();
  Flows results{{a, mask}, {b, mask}};
  if (call.has("merge_mode")) {
    const auto merge = call.choice<Value (*)(Value, Value)>(
        "merge_mode", {{"concat", [](Value x, Value y) { return concat({x, y}, -1); }},
                       {"sum", [](Value x, Value y) { return x + y; }},
                       {"mul", [](Value x, Value y) { return x * y; }},
                       {"ave", [](Value x, Value y) { return (x + y) * 0.5; }}});
    results = {{merge(a, b), mask}};
  }
  for (const Flows& side : {forward, backward}) results.insert(results.end(), side.begin() + 1, side.end());
  return results;
}

Variables cell_variables(const Datum& config) {
  return {{"kernel"}, {"recurrent_kernel"}, {"bias", is_set(config, "use_bias", true)}};
}

Variables variables_of_own_cell(const Datum& config) {
  Variables variables = cell_variables(config);
  for (Variable& variable : variables) variable.owner = "cell";
  return variables;
}

Value lone_cell(Call&) { unsupported("a cell is supported only within an RNN layer"); }

}  // namespace

LayerClasses recurrent_layers() {
  return {
      {"Bidirectional", bidirectional},
      {"ConvLSTM1D", recurrent<convolutional_cell>, variables_of_own_cell},
      {"ConvLSTM2D", recurrent<convolutional_cell>, variables_of_own_cell},
      {"ConvLSTM3D", recurrent<convolutional_cell>, variables_of_own_cell},
      {"GRU", recurrent<gru_cell>, variables_of_own_cell},
      {"GRUCell", lone_cell, cell_variables},
      {"LSTM", recurrent<lstm_cell>, variables_of_own_cell},
      {"LSTMCell", lone_cell, cell_variables},
      {"RNN", recurrent<inner_cells>},
      {"SimpleRNN", recurrent<simple_cell>, variables_of_own_cell},
      {"SimpleRNNCell", lone_cell, cell_variables},
      {"StackedRNNCells", lone_cell},
  };
}

}  // namespace kiln::keras
