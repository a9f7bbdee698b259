#include "runtime/inputs.h"

#include <algorithm>

#include "artifact/signature.h"
#include "runtime/sequences.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

using artifact::Port;
using artifact::Signature;

std::string input_names(const Signature& signature) {
  std::vector<std::string> names;
  names.reserve(signature.inputs.size());
  for (const Port& port : signature.inputs) names.push_back(quote(port.name));
  return names.empty() ? "the model has no inputs" : cat("the model's inputs are ", join(names));
}

[[noreturn]] void wrong_shape(const Port& port, const abi::Tensor& input, const std::string& reason) {
  fail("input ", quote(port.name), " has shape [", join(std::span(input.shape, input.rank)),
       "], but the model expects ", type_of(port), "\n  ", reason);
}

void check_shape(const Port& port, const abi::Tensor& input) {
  if (input.rank != std::ssize(port.shape)) {
    wrong_shape(port, input, cat("its rank is ", input.rank, ", not ", port.shape.size()));
  }
  std::int64_t bytes = size_of(port.dtype);
  for (std::int64_t axis = 0; axis < input.rank; ++axis) {
    const std::int64_t extent = input.shape[axis];
    const auto* fixed = std::get_if<std::int64_t>(&port.shape[axis]);
    if (fixed != nullptr && extent != *fixed) {
      wrong_shape(port, input, cat("dimension ", axis, " is ", extent, ", not ", *fixed));
    }
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) {
      wrong_shape(port, input, cat("dimension ", axis, " is out of range"));
    }
  }
}

void check_input(const Port& port, const abi::Tensor& input) {
  if (input.dtype != static_cast<std::int64_t>(port.dtype)) {
    const bool known = input.dtype >= 0 && input.dtype < kDTypeCount;
    wrong_type(port, known ? to_string(static_cast<DType>(input.dtype)) : cat("number ", input.dtype));
  }
  check_shape(port, input);
  if (input.data == nullptr && bytes_of(input) != 0) fail("input ", quote(port.name), " has no data");
  if (reinterpret_cast<std::uintptr_t>(input.data) % size_of(port.dtype) != 0) {
    fail("the data of input ", quote(port.name), " is not aligned to its ", size_of(port.dtype), "-byte elements");
  }
}

void check_symbols(const Signature& signature, std::span<const abi::Tensor> inputs) {
  struct Binding {
    std::string_view symbol;
    std::int64_t extent;
    const Port* port;
  };
  std::vector<Binding> bindings;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = signature.inputs[index];
    for (std::size_t axis = 0; axis < port.shape.size(); ++axis) {
      const auto* symbol = std::get_if<std::string>(&port.shape[axis]);
      if (symbol == nullptr) continue;
      const std::int64_t extent = inputs[index].shape[axis];
      const auto bound = std::ranges::find(bindings, *symbol, &Binding::symbol);
      if (bound == bindings.end()) {
        bindings.push_back({*symbol, extent, &port});
      } else if (bound->extent != extent) {
        wrong_shape(
            port, inputs[index],
            cat(quote(*symbol), " is ", extent, " here, but ", bound->extent, " in input ", quote(bound->port->name)));
      }
    }
  }
}

bool overlap(const abi::Tensor& a, const abi::Tensor& b) {
  const auto a_begin = reinterpret_cast<std::uintptr_t>(a.data);
  const auto b_begin = reinterpret_cast<std::uintptr_t>(b.data);
  return std::max(a_begin, b_begin) < std::min(a_begin + bytes_of(a), b_begin + bytes_of(b));
}

void check_overlaps(const Signature& signature, std::span<const abi::Tensor> inputs) {
  for (const Port& output : signature.outputs) {
    if (!output.alias) continue;
    for (std::int64_t other = 0; other < std::ssize(inputs); ++other) {
      if (other == *output.alias || !overlap(inputs[other], inputs[*output.alias])) continue;
      fail("input ", quote(signature.inputs[*output.alias].name), " is updated in place, but shares memory with input ",
           quote(signature.inputs[other].name), "; pass a copy");
    }
  }
}

}  // namespace

std::size_t input_index(const Signature& signature, std::string_view name) {
  const auto port = std::ranges::find(signature.inputs, name, &Port::name);
  if (port == signature.inputs.end()) unknown_input(signature, name);
  return port - signature.inputs.begin();
}

bool is_overwritten(const Signature& signature, std::size_t index) {
  return std::ranges::any_of(signature.outputs, [=](const Port& output) { return output.alias == index; });
}

void refuse_state(const Signature& whole, std::string_view name) {
  for (const artifact::State& state : whole.states) {
    if (whole.inputs[state.input].name == name)
      fail(quote(name), " is state, which the model keeps itself, so a run does not take it");
  }
}

void unknown_input(const Signature& signature, std::string_view name) {
  fail("there is no input ", quote(name), "; ", input_names(signature));
}

void wrong_count(const Signature& signature, std::size_t count) {
  fail("wrong number of inputs: ", count, " instead of ", signature.inputs.size(), "; ", input_names(signature));
}

void missing_input(const Signature& signature, std::size_t index) {
  fail("input ", quote(signature.inputs.at(index).name), " is missing; ", input_names(signature));
}

void wrong_type(const Port& port, std::string_view found) {
  fail("input ", quote(port.name), " has type ", found, ", but the model expects ", type_of(port));
}

void check_inputs(const Signature& signature, std::span<const abi::Tensor> inputs) {
  if (inputs.size() != signature.inputs.size()) wrong_count(signature, inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].rank == kMissing) missing_input(signature, index);
    check_input(signature.inputs[index], inputs[index]);
  }
  check_symbols(signature, inputs);
  check_sequences(signature, inputs);
  check_overlaps(signature, inputs);
}

std::int64_t bytes_of(const abi::Tensor& tensor) {
  std::int64_t bytes = size_of(static_cast<DType>(tensor.dtype));
  for (const std::int64_t extent : std::span(tensor.shape, tensor.rank)) bytes *= extent;
  return bytes;
}

}  // namespace kiln::runtime
