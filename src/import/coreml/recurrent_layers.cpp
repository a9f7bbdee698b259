// The recurrent layers. Their tensors are [sequence, batch, features, 1, 1], and a state is a sequence of one.
#include "import/coreml/layers.h"
#include "ops/recurrence.h"
#include "ops/recurrent_cells.h"

namespace kiln::coreml {
namespace {

using namespace network;
using namespace ops;

Value sequence_of(Call& call) { return merge_axes(of_rank(call.input(0), 5), 2, 4); }

/// Zeros, if it is not given.
Value first_state(Call& call, std::size_t position) {
  const Shape shape{sequence_of(call).dim(1), call.integer("outputs")};
  const Value given = call.optional_input(position);
  return given ? reshape(given, shape) : full(call.graph(), {DType::kFloat32, shape}, 0);
}

/// The weights of some gates, one after another. Each gate is a letter, which ends the names of its fields.
RecurrentLayer gates_of(Call& call, const Datum& fields, std::string_view gates, bool has_bias,
                        const std::string& prefix = "") {
  const Dim width = call.integer("outputs");
  const auto joined = [&](const std::string& kind, const Shape& shape) {
    Values parts;
    for (const char gate : gates) {
      call.ignore(kind + gate);
      parts.push_back(kind == "bias_" && !has_bias
                          ? full(call.graph(), {DType::kFloat32, shape}, 0)
                          : weights_of(call, fields[kind + gate], shape, prefix + kind + gate));
    }
    return concat(parts, 0);
  };
  const Value bias = joined("bias_", {width});
  return {joined("input_", {width, call.integer("inputs")}), joined("state_", {width, width}), bias,
          full(call.graph(), bias.type(), 0)};
}

Activation activation_of(Call& call, const char* name, std::size_t which) {
  return [&call, kind = call.attribute(name).at(which)](Value x) { return activated(call, kind, x); };
}

/// A reversed layer reads its input backwards, and gives its steps in the order in which it took them.
Value input_of(Call& call) { return call.flag("is_reversed") ? flip(sequence_of(call), {0}) : sequence_of(call); }

/// `results` are every step, and then the last states.
Values outputs_of(Values results, bool gives_sequence) {
  if (!gives_sequence) results[0] = results[1];
  for (Value& result : results) result = expand_dims(with_rank(result, 3), {3, 4});
  return results;
}

Values simple(Call& call) {
  const RecurrentLayer layer = gates_of(call, call.layer().attributes, "h", call.flag("has_bias"));
  return outputs_of(rnn(input_of(call), first_state(call, 1), layer, activation_of(call, "activations", 0)),
                    call.flag("gives_sequence"));
}

Values gated(Call& call) {
  const RecurrentLayer layer = gates_of(call, call.layer().attributes, "zrh", call.flag("has_bias"));
  const GruCell cell{activation_of(call, "activations", 0), activation_of(call, "activations", 1)};
  return outputs_of(gru(input_of(call), first_state(call, 1), layer, cell), call.flag("gives_sequence"));
}

/// Unlike other frameworks' it clips its memory, by default at 50.
Values lstm_direction(Call& call, int direction) {
  const Datum& options = call.attribute("options");
  const Datum& fields = call.attribute("directions").at(direction);
  const auto is_set = [&](const char* name) { return !options[name].is_null(); };
  if (is_set("has_peepholes") || is_set("is_coupled")) unsupported("peepholes and coupled gates are not supported");
  const RecurrentLayer layer = gates_of(call, fields, "ifzo", is_set("has_bias"), direction == 0 ? "" : "backward.");
  const auto apply = [&](int which, Value x) {
    return activation_of(call, direction == 0 ? "activations" : "backward_activations", which)(x);
  };
  const double limit = is_set("clip") ? options["clip"].real() : 50;
  const Values first{first_state(call, 1 + 2 * direction), first_state(call, 2 + 2 * direction)};
  const Values results =
      recur({{dense(input_of(call), layer.input_weights, layer.input_bias)}, first, {first[0].type()}, direction == 1},
            [&](const Capture& outer, const Values& row, const Values& state) {
              const Values gates = split_evenly(row[0] + dense(state[0], outer(layer.recurrent_weights), {}), 1, 4);
              const Value forget = apply(0, affine(gates[1], 1, is_set("has_forget_bias") ? 1 : 0));
              const Value memory = clamp(forget * state[1] + apply(0, gates[0]) * apply(1, gates[2]), -limit, limit);
              const Value hidden = apply(0, gates[3]) * apply(2, memory);
              return Values{hidden, memory, hidden};
            });
  return outputs_of({results[2], results[0], results[1]}, is_set("gives_sequence"));
}

Values bidirectional(Call& call) {
  const Values forward = lstm_direction(call, 0);
  const Values backward = lstm_direction(call, 1);
  return {concat({forward[0], backward[0]}, 2), forward[1], forward[2], backward[1], backward[2]};
}

}  // namespace

Rows recurrent_layers() {
  return {{"simpleRecurrent", simple},
          {"gru", gated},
          {"uniDirectionalLSTM", [](Call& call) { return lstm_direction(call, 0); }},
          {"biDirectionalLSTM", bidirectional}};
}

}  // namespace kiln::coreml
