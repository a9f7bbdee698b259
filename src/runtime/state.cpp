#include "runtime/state.h"

#include <algorithm>

#include "artifact/signature.h"
#include "runtime/inputs.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

using artifact::Port;
using artifact::Signature;

struct Size {
  std::int64_t extent;
  const Port* port;
};

/// The size that the first of `inputs` to have `symbol` gives it. Missing inputs are passed over.
std::optional<Size> size_of_symbol(const Signature& signature, State::Tensors inputs, const artifact::Extent& symbol) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = signature.inputs[index];
    for (std::int64_t axis = 0; axis < inputs[index].rank; ++axis) {
      if (port.shape[axis] == symbol) return Size{inputs[index].shape[axis], &port};
    }
  }
  return std::nullopt;
}

Store zeros_for(const Port& port, const Signature& signature, State::Tensors inputs, Store::Growth growth,
                bool guard_pages) {
  std::vector<std::int64_t> shape;
  for (const artifact::Extent& extent : port.shape) {
    const auto* fixed = std::get_if<std::int64_t>(&extent);
    shape.push_back(fixed != nullptr ? *fixed : size_of_symbol(signature, inputs, extent).value_or(Size()).extent);
  }
  return {port.dtype, std::move(shape), growth, guard_pages};
}

/// Generated code relies on it that extents with one symbol agree.
void check_sizes(const Port& port, const Store& store, const Signature& signature, State::Tensors inputs) {
  for (std::size_t axis = 0; axis < port.shape.size(); ++axis) {
    const auto* symbol = std::get_if<std::string>(&port.shape[axis]);
    const std::optional<Size> size =
        symbol != nullptr ? size_of_symbol(signature, inputs, port.shape[axis]) : std::nullopt;
    if (!size || size->extent == store.shape()[axis]) continue;
    fail(quote(*symbol), " is ", size->extent, " in input ", quote(size->port->name), ", but ", store.shape()[axis],
         " in the state ", quote(port.name), ", which has shape [", join(store.shape()),
         "]\n  reset the state to start afresh with other sizes");
  }
}

}  // namespace

std::vector<Output> State::step(Tensors inputs, const Code& code) {
  const std::vector<artifact::State>& states = signature_.states;
  inputs_.assign(signature_.inputs.size(), kMissingInput);
  for (std::size_t index = 0, given = 0; index < inputs_.size(); ++index) {
    if (!is_state_input(signature_, index)) inputs_[index] = inputs[given++];
  }

  const bool is_first = stores_.empty();
  std::vector<Output> outputs;
  try {
    for (std::size_t i = 0; i < states.size(); ++i) {
      const Port& port = signature_.inputs[states[i].input];
      if (is_first) stores_.push_back(zeros_for(port, signature_, inputs_, states[i].growth, guard_pages_));
      inputs_[states[i].input] = stores_[i].view();
    }
    for (std::size_t i = 0; i < states.size(); ++i)
      check_sizes(signature_.inputs[states[i].input], stores_[i], signature_, inputs_);
    outputs = code(inputs_);
  } catch (...) {
    if (is_first) reset();  // a call that failed must not fix the sizes
    throw;
  }

  for (std::size_t i = 0; i < states.size(); ++i) stores_[i].advance(std::move(outputs[states[i].output]));
  ++steps_;
  std::vector<Output> visible;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (!is_state_output(signature_, index)) visible.push_back(std::move(outputs[index]));
  }
  return visible;
}

std::int64_t State::reserve(std::int64_t input, std::int64_t length) {
  const auto state = std::ranges::find(signature_.states, input, &artifact::State::input);
  Store& store = stores_.at(state - signature_.states.begin());
  const std::int64_t capacity = store.reserve(length);
  inputs_[input] = store.view();
  return capacity;
}

std::vector<abi::Tensor> State::load(Tensors all) {
  check_inputs(signature_, all);
  std::vector<Store> stores;
  for (const artifact::State& state : signature_.states) {
    const abi::Tensor& value = all[state.input];
    stores
        .emplace_back(static_cast<DType>(value.dtype), std::vector(value.shape, value.shape + value.rank), state.growth,
                      guard_pages_)
        .fill(value.data);
  }
  stores_ = std::move(stores);
  steps_ = 0;
  std::vector<abi::Tensor> visible;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (!is_state_input(signature_, index)) visible.push_back(all[index]);
  }
  return visible;
}

std::vector<Output> State::save(std::vector<Output> outputs) const {
  std::vector<Output> all(signature_.outputs.size());
  for (std::size_t i = 0; i < stores_.size(); ++i) all[signature_.states[i].output] = stores_[i].copy();
  for (std::size_t index = 0, given = 0; index < all.size(); ++index) {
    if (!is_state_output(signature_, index)) all[index] = std::move(outputs[given++]);
  }
  return all;
}

}  // namespace kiln::runtime
