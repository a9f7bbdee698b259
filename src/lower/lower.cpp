// The two ends of the entry point, where it meets the caller.
#include "lower/lower.h"

#include "abi/abi.h"
#include "lower/entry.h"
#include "lower/failure.h"
#include "support/text.h"

namespace kiln::lower {
namespace {

constexpr std::int64_t kWord = sizeof(std::int64_t);

loop::Register input_field(loop::Builder& builder, std::int64_t input, std::size_t field) {
  return builder.load({}, {builder.inputs(), static_cast<std::int64_t>(input * sizeof(abi::Tensor) + field) / kWord});
}

/// Binds the symbols of the inputs. The runtime has checked all extents but those that are expressions.
Addresses receive_inputs(loop::Builder& builder, const Graph& graph) {
  Addresses addresses;
  std::set<Dim, DimOrder> bound;
  std::vector<std::tuple<const Graph::Input*, Dim, loop::Register>> expressions;
  for (const Graph::Input& input : graph.inputs()) {
    const loop::Register shape = input_field(builder, addresses.size(), offsetof(abi::Tensor, shape));
    addresses.push_back(input_field(builder, addresses.size(), offsetof(abi::Tensor, data)));
    for (std::int64_t axis = 0; axis < input.value.rank(); ++axis) {
      const Dim& extent = input.value.dim(axis);
      if (extent.is_constant() || !bound.insert(extent).second) continue;
      const loop::Register given = builder.load({}, {shape, axis});
      if (extent.atom() && extent.atom()->is_leaf()) {
        builder.bind(extent, given);
      } else {
        expressions.emplace_back(&input, extent, given);
      }
    }
  }
  for (const auto& [input, extent, given] : expressions) {
    const loop::Register expected = builder.value(extent);
    builder.branch(
        builder.apply(Function::kEqual, {given, expected}), [] {},
        [&] {
          emit_failure(builder, {}, cat("input ", quote(input->name), " needs an extent of {}, not {}"),
                       {expected, given});
        });
  }
  return addresses;
}

/// Binds each cache's capacity, and finds where it is once it has that.
void reserve_caches(loop::Builder& builder, const std::vector<Cache>& caches, Addresses& inputs) {
  for (const Cache& cache : caches) {
    builder.bind(cache.capacity, builder.call(loop::Service::kReserve,
                                              {builder.integer(cache.input()), builder.value(cache.length())}));
    inputs[cache.input()] = input_field(builder, cache.input(), offsetof(abi::Tensor, data));
  }
}

}  // namespace

loop::Register store_shape(loop::Builder& builder, const Shape& shape) {
  std::vector<loop::Register> extents;
  for (const Dim& extent : shape) extents.push_back(builder.value(extent));
  return builder.words(extents);
}

loop::Register read_scalar(Entry& entry, DType dtype, loop::Register address) {
  loop::Builder& builder = entry.builder;
  if (!entry.target.gpu) return builder.load({dtype}, {address, 0});
  return builder.apply(Function::kCast,
                       {builder.call(loop::Service::kRead, {address, builder.integer(size_of(dtype))})}, dtype);
}

Lowered lower(const Graph& graph, const Target& target, const Options& options) {
  Entry entry{target, options};
  loop::Builder& builder = entry.builder;
  Aliases aliases;
  for (const Graph::Output& output : graph.outputs()) aliases.push_back(output.alias);
  if (!target.gpu) entry.result.caches = find_caches(graph, options.states);

  Addresses inputs = receive_inputs(builder, graph);
  reserve_caches(builder, entry.result.caches, inputs);
  const Addresses outputs = emit_graph(entry, graph, inputs, aliases, true);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    builder.call(loop::Service::kSetOutput,
                 {builder.integer(i), outputs[i], store_shape(builder, graph.outputs()[i].value.shape())});
  }
  entry.result.program.entry = builder.finish();
  entry.result.weights = entry.weights.weights();
  return std::move(entry.result);
}

}  // namespace kiln::lower
