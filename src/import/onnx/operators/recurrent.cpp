// Recurrent layers.
#include "import/onnx/operators/named_activations.h"
#include "import/onnx/operators/operators.h"
#include "ops/requirements.h"

namespace kiln::onnx {
namespace {

using namespace ops;

enum class Direction { kForward, kReverse, kBoth };

/// What the three operators share: their inputs, split by direction, and their outputs, joined again.
class Layers {
 public:
  Layers(Call& call, int gates, const std::vector<std::string>& default_activations)
      : call_(call),
        gates_(gates),
        direction_(call.choice<Direction>(
            "direction",
            {{"forward", Direction::kForward}, {"reverse", Direction::kReverse}, {"bidirectional", Direction::kBoth}})),
        batch_first_(call.flag("layout")),
        x_(swap_layout(widened(of_rank_three(0)))),
        hidden_(call.has("hidden_size") ? call.integer("hidden_size") : of_rank_three(2).dim(2)),
        lengths_(read_lengths()) {
    if (call.opset() < 7) call.ignore("output_sequence");
    read_activations(default_activations);
  }

  int count() const { return direction_ == Direction::kBoth ? 2 : 1; }
  Value x() const { return x_; }
  const Dim& hidden() const { return hidden_; }
  const Activation& activation(int direction, int position) const { return activations_[direction][position]; }

  /// With the node's bound on its operand.
  Activation clipped(int direction, int position) const {
    if (!call_.has("clip")) return activation(direction, position);
    const double limit = call_.real("clip");
    return [inner = activation(direction, position), limit](Value x) { return inner(clamp(x, -limit, limit)); };
  }

  /// One direction's part of an input. It is zero if the input is absent.
  Value part(std::size_t position, int direction, const Shape& shape, bool has_layout = false) const {
    const Value given = call_.optional_input(position);
    if (!given) return full(call_.graph(), {x_.dtype(), shape}, 0);
    const bool swapped = has_layout && batch_first_;
    Shape whole = shape;
    whole.insert(whole.begin() + (swapped ? 1 : 0), count());
    const Value checked = require_shape(
        widened(given), whole, {cat("its input ", position, " must have the shape "), whole, ", not ", given.shape()});
    return squeeze(slice_axis(swapped ? swap_layout(checked) : checked, 0, direction, 1), {0});
  }

  Value state(std::size_t position, int direction) const {
    return part(position, direction, {x_.dim(1), hidden_}, true);
  }

  RecurrentLayer layer(int direction) const {
    of_rank_three(1);
    of_rank_three(2);
    const Dim rows = hidden_ * gates_;
    const Value bias = part(3, direction, {rows * 2});
    return {.input_weights = part(1, direction, {rows, x_.dim(2)}),
            .recurrent_weights = part(2, direction, {rows, hidden_}),
            .input_bias = slice_axis(bias, 0, 0, rows),
            .recurrent_bias = slice_axis(bias, 0, rows, rows),
            .lengths = lengths_,
            .reverse = direction == 1 || direction_ == Direction::kReverse};
  }

  /// The node's outputs, from those of each direction.
  Values join(const std::function<Values(int direction)>& run) const {
    std::vector<Values> parts;
    for (int direction = 0; direction < count(); ++direction) {
      const Values results = run(direction);
      parts.resize(results.size());
      for (std::size_t i = 0; i < results.size(); ++i) parts[i].push_back(expand_dims(results[i], {-3}));
    }
    const Value y = concat(parts[0], 1);
    Values outputs{batch_first_ ? move_axis(y, 2, 0) : y};
    for (std::size_t i = 1; i < parts.size(); ++i) outputs.push_back(swap_layout(last_state(concat(parts[i], 0))));
    for (Value& output : outputs) output = cast(output, call_.input(0).dtype());
    return outputs;
  }

 private:
  Value of_rank_three(std::size_t position) const {
    const Value x = call_.input(position);
    if (x.rank() != 3) fail("its input ", position, " must have three axes, not ", x.shape());
    return x;
  }

  Value swap_layout(Value x) const { return batch_first_ ? move_axis(x, 0, 1) : x; }

  /// A sequence of no steps has no last output, and ONNX Runtime gives zeros for it.
  Value last_state(Value state) const {
    if (!lengths_) return state;
    const Value is_empty = equal(expand_dims(lengths_, {1}), scalar_like(lengths_, 0));
    return where(is_empty, scalar_like(state, 0), state);
  }

  Value read_lengths() const {
    const Value given = call_.optional_input(4);
    if (!given) return {};
    const Value lengths = require_shape(cast(given, DType::kInt64), {x_.dim(1)},
                                        {"expected ", x_.dim(1), " sequence lengths, not ", given.shape()});
    require_within(lengths, 0, x_.dim(0), "sequence length");
    return lengths;
  }

  void read_activations(const std::vector<std::string>& defaults) {
    std::vector<std::string> names = call_.texts("activations");
    if (names.empty()) {
      for (int direction = 0; direction < count(); ++direction)
        names.insert(names.end(), defaults.begin(), defaults.end());
    }
    // A list may serve both directions where there is only one, as RNN's default does.
    if (names.size() != count() * defaults.size() && names.size() != 2 * defaults.size()) {
      fail("expected ", count() * defaults.size(), " activations, not ", names.size());
    }
    ActivationParameters parameters{call_.reals("activation_alpha"), call_.reals("activation_beta")};
    activations_.resize(2);
    for (std::size_t i = 0; i < names.size(); ++i) {
      activations_[i / defaults.size()].push_back(named_activation(names[i], parameters));
    }
  }

  Call& call_;
  int gates_;
  Direction direction_;
  bool batch_first_;
  Value x_;
  Dim hidden_;
  Value lengths_;
  std::vector<std::vector<Activation>> activations_;
};

Values simple_layer(Call& call) {
  const Layers layers(call, 1, {"Tanh"});
  return layers.join([&](int direction) {
    const Value hidden = layers.state(5, direction);
    return rnn(layers.x(), hidden, layers.layer(direction), layers.clipped(direction, 0));
  });
}

Values gru_layer(Call& call) {
  const Layers layers(call, 3, {"Sigmoid", "Tanh"});
  return layers.join([&](int direction) {
    const Value hidden = layers.state(5, direction);
    const GruCell cell{layers.clipped(direction, 0), layers.clipped(direction, 1), call.flag("linear_before_reset")};
    return gru(layers.x(), hidden, layers.layer(direction), cell);
  });
}

Values lstm_layer(Call& call) {
  const Layers layers(call, 4, {"Sigmoid", "Tanh", "Tanh"});
  return layers.join([&](int direction) {
    const Value hidden = layers.state(5, direction);
    const Value memory = layers.state(6, direction);
    // As in ONNX Runtime, the bound is on the gates and not on the memory.
    const LstmCell cell{
        .gate = layers.clipped(direction, 0),
        .candidate = layers.clipped(direction, 1),
        .output = layers.activation(direction, 2),
        .peepholes = call.optional_input(7) ? layers.part(7, direction, {layers.hidden() * 3}) : Value(),
        .coupled = call.flag("input_forget")};
    return lstm(layers.x(), hidden, memory, layers.layer(direction), cell);
  });
}

}  // namespace

Operators recurrent_operators() { return {{"GRU", gru_layer}, {"LSTM", lstm_layer}, {"RNN", simple_layer}}; }

}  // namespace kiln::onnx
