#include "import/keras/layers/cells.h"

#include <algorithm>

#include "import/keras/layers/named_activations.h"
#include "import/keras/layers/spatial.h"
#include "ops/recurrence.h"

namespace kiln::keras {
namespace {

using namespace ops;

/// The order of the gates in Keras.
enum Gate { kInputGate, kForgetGate, kCandidateGate, kOutputGate, kLstmGates };
constexpr int kGruGates = 3;

void pass_over_training(Call& call) {
  call.ignore({"implementation", "unit_forget_bias", "use_bias", "enable_caching_device"});
  const double dropout = call.real("dropout", 0);
  if (call.real("recurrent_dropout", 0) > 0 || dropout > 0) expect_inference(call, "is random");
}

Value gate_of(Value gates, Gate gate) {
  const Dim width = floor_div(gates.dim(-1), kLstmGates);
  return slice_axis(gates, -1, width * gate, width);
}

/// What the cells of ops/recurrent_cells.h take.
struct DenseCell {
  Value inputs;
  Values states;
  RecurrentLayer layer;
};

/// `arrange` puts the gates, which lie along the last axis, into the order of those cells.
DenseCell dense_cell(Call& call, const Steps& steps, int gates, int states,
                     const Activation& arrange = std::identity()) {
  pass_over_training(call);
  const Value x = cast(steps.inputs, call.float_type());
  if (x.rank() != 3 || (steps.mask && steps.mask.rank() != 2))
    fail("expected sequences of vectors, with a mask of steps");
  const Dim units = call.integer("units");
  const Dim width = units * gates;
  const auto matrix = [&](const char* name, const Dim& rows) {
    return transpose(arrange(call.weight(name, {rows, width})), {1, 0});
  };
  const Value zeros = full(call.graph(), {x.dtype(), {width}}, 0);
  RecurrentLayer layer{matrix("kernel", x.dim(2)), matrix("recurrent_kernel", units), zeros, zeros};
  if (!call.flag("reset_after")) {
    if (const Value bias = call.weight("bias", {width})) layer.input_bias = arrange(bias);
  } else if (const Value biases = call.weight("bias", {2, width})) {
    layer.input_bias = flattened(slice_axis(biases, 0, 0, 1));
    layer.recurrent_bias = flattened(slice_axis(biases, 0, 1, 1));
  }
  layer.reverse = steps.reverse;
  layer.mask = steps.mask;
  return {x, steps.initial_state(Values(states, full(call.graph(), {x.dtype(), {x.dim(1), units}}, 0))), layer};
}

Run run_of(const Values& results) { return {results[0], results[1], {results.begin() + 1, results.end()}}; }

Run run_part(Call& call, const Layer& part, const Steps& steps) {
  constexpr std::pair<std::string_view, Cell> kCells[] = {
      {"GRUCell", gru_cell}, {"LSTMCell", lstm_cell}, {"SimpleRNNCell", simple_cell}, {"StackedRNNCells", inner_cells}};
  Run run;
  call.inspect(part, [&](Call& inner) {
    const auto* found = std::ranges::find(kCells, part.type, &std::pair<std::string_view, Cell>::first);
    if (found == std::end(kCells)) unsupported("it is not a recurrent cell");
    run = found->second(inner, steps);
  });
  return run;
}

}  // namespace

Run simple_cell(Call& call, const Steps& steps) {
  const auto [x, states, layer] = dense_cell(call, steps, 1, 1);
  return run_of(rnn(x, states[0], layer, activation_of(call)));
}

Run gru_cell(Call& call, const Steps& steps) {
  const auto [x, states, layer] = dense_cell(call, steps, kGruGates, 1);
  const GruCell cell{activation_of(call, "recurrent_activation"), activation_of(call), call.flag("reset_after")};
  return run_of(gru(x, states[0], layer, cell));
}

Run lstm_cell(Call& call, const Steps& steps) {
  const auto [x, states, layer] = dense_cell(call, steps, kLstmGates, 2, [](Value gates) {
    Values parts;
    for (const Gate gate : {kInputGate, kOutputGate, kForgetGate, kCandidateGate})
      parts.push_back(gate_of(gates, gate));
    return concat(parts, -1);
  });
  const Activation activation = activation_of(call);
  return run_of(
      lstm(x, states[0], states[1], layer, {activation_of(call, "recurrent_activation"), activation, activation}));
}

Run convolutional_cell(Call& call, const Steps& steps) {
  pass_over_training(call);
  const Value x = cast(steps.inputs, call.float_type());
  expect_rank(x, 4);
  const std::int64_t rank = x.rank() - 3;
  const Dim filters = call.integer("filters");

  // The inputs of all steps are convolved at once.
  Shape shape(x.shape().begin() + 1, x.shape().end());
  shape[0] = x.dim(0) * x.dim(1);
  Value images = reshape(x, shape);
  if (call.is_channels_first()) images = move_axis(images, 1, -1);
  const Value kernel = spatial_kernel(call, "kernel", rank, images.dim(-1), filters * kLstmGates);
  const Value convolved = channels_last::conv(images, kernel, sweep_of(call, call.per_axis("kernel_size", rank)));
  shape = convolved.shape();
  shape[0] = x.dim(1);
  shape.insert(shape.begin(), x.dim(0));
  Values sequences{reshape(plus_bias(convolved, call.weight("bias", {shape.back()})), shape)};
  if (steps.mask) sequences.push_back(steps.mask);

  shape.erase(shape.begin());
  shape.back() = filters;
  const Value zeros = image_output(call, full(call.graph(), {x.dtype(), shape}, 0));
  const Value recurrent_kernel = spatial_kernel(call, "recurrent_kernel", rank, filters, filters * kLstmGates);
  const Activation gate = activation_of(call, "recurrent_activation");
  const Activation activation = activation_of(call);
  const auto step = [&](const Capture& outer, const Values& elements, const Values& state) {
    const Value hidden = call.is_channels_first() ? move_axis(state[0], 1, -1) : state[0];
    const Value gates = channels_last::conv(hidden, outer(recurrent_kernel), {.same = true}) + elements[0];
    const auto part = [&](Gate which) { return image_output(call, gate_of(gates, which)); };
    const Value kept = gate(part(kForgetGate)) * state[1];
    const Value memory = gate(part(kInputGate)) * activation(part(kCandidateGate)) + kept;
    Values next{gate(part(kOutputGate)) * activation(memory), memory};
    for (int i = 0; steps.mask && i < next.size(); ++i)
      next[i] = where(spread_mask(elements[1], memory), next[i], state[i]);
    return Values{next[0], next[1], next[0]};
  };
  const Values results = recur({sequences, steps.initial_state({zeros, zeros}), {zeros.type()}, steps.reverse}, step);
  return {results[2], results[0], {results[0], results[1]}};
}

/// No cell of a stack depends on those above it, so each can take the whole sequence in turn.
Run inner_cells(Call& call, const Steps& steps) {
  call.ignore({"cell", "cells"});
  if (call.layer().parts.empty()) fail("it has no cell");
  Run all{steps.inputs};
  for (const Layer& part : call.layer().parts) {
    const Run run = run_part(call, part, {all.outputs, steps.mask, steps.reverse, steps.initial_state});
    all = {run.outputs, run.last_output, all.states};
    all.states.insert(all.states.end(), run.states.begin(), run.states.end());
  }
  return all;
}

}  // namespace kiln::keras
