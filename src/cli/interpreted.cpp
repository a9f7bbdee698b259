#include "cli/interpreted.h"

#include <algorithm>

#include "artifact/signature.h"
#include "driver/driver.h"
#include "reference/interpreter.h"
#include "runtime/inputs.h"

namespace kiln::cli {
namespace {

std::vector<runtime::Output> run_interpreted(const Graph& graph, std::span<const abi::Tensor> inputs) {
  std::vector<Tensor> tensors;
  for (const abi::Tensor& input : inputs) {
    const std::span bytes(static_cast<const std::byte*>(input.data), runtime::bytes_of(input));
    tensors.emplace_back(static_cast<DType>(input.dtype), Ints(input.shape, input.shape + input.rank), bytes, nullptr);
  }
  std::vector<runtime::Output> outputs;
  for (const Tensor& result : interpret(graph, tensors)) {
    runtime::Buffer buffer = runtime::allocate_heap(result.bytes().size());
    std::byte* data = buffer.get();
    std::ranges::copy(result.bytes(), data);
    outputs.push_back({data, result.shape(), std::move(buffer)});
  }
  return outputs;
}

}  // namespace

InterpretedContext::InterpretedContext(const Graph& graph)
    : graph_(graph), whole_(signature_of(graph)), visible_(without_state(whole_)), state_(whole_, false) {}

std::vector<runtime::Output> InterpretedContext::run(std::span<const abi::Tensor> inputs) {
  runtime::check_inputs(visible_, inputs);
  return state_.step(inputs, [&](std::span<const abi::Tensor> all) { return run_interpreted(graph_, all); });
}

}  // namespace kiln::cli
