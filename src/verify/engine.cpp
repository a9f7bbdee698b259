#include "verify/engine.h"

#include <algorithm>

#include "artifact/writer.h"
#include "support/error.h"
#include "verify/difference.h"

namespace kiln::verification {

artifact::Artifact compile_in_memory(const Graph& graph, const CompileOptions& options) {
  const std::string name = "the compiled model";
  const OutputFile file = OutputFile::in_memory(name);
  artifact::write(compile(graph, options), file);
  return artifact::read(file.descriptor(), name);
}

Tensors run_on_copies(runtime::Context& context, const Tensors& inputs, runtime::Trace* trace) {
  std::vector<std::vector<std::byte>> copies;
  std::vector<abi::Tensor> arguments;
  for (const Tensor& input : inputs) {
    std::byte* data = copies.emplace_back(input.bytes().begin(), input.bytes().end()).data();
    arguments.push_back({data, input.shape().data(), std::ssize(input.shape()), static_cast<int>(input.dtype())});
  }
  Tensors outputs;
  for (const runtime::Output& output : context.state().save(context.run(context.state().load(arguments), trace))) {
    const DType dtype = context.model().artifact().signature.outputs[outputs.size()].dtype;
    const auto* data = static_cast<const std::byte*>(output.data);
    const std::int64_t bytes = product(to_shape(output.shape)).value() * size_of(dtype);
    outputs.emplace_back(dtype, output.shape, std::vector(data, data + bytes));
  }
  return outputs;
}

Engine load_engine(artifact::Artifact artifact, int threads) {
  const auto model = std::make_shared<const runtime::Model>(std::move(artifact));
  const auto context = std::make_shared<runtime::Context>(model, threads);
  return [context](const Tensors& inputs) { return run_on_copies(*context, inputs); };
}

Engine compile_engine(const Graph& graph, const CompileOptions& options, int threads) {
  return load_engine(compile_in_memory(graph, options), threads);
}

bool gives(const Engine& engine, const Tensors& inputs, const Tensors& expected) try {
  return std::ranges::equal(engine(inputs), expected,
                            [](const Tensor& a, const Tensor& b) { return !difference(a, b); });
} catch (const Error&) {
  return false;
}

}  // namespace kiln::verification
