// Operators that draw random numbers. One with a seed gives, in every run, what TensorFlow gives in its first.
#include "ops/random.h"

#include "import/slicing.h"
#include "import/tensorflow/operators/operators.h"
#include "import/tensorflow/operators/philox.h"
#include "ops/sorting.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

constexpr std::int64_t kPhiloxAlgorithm = 1;
constexpr std::int64_t kDeviceAlgorithm = 3;  // Philox, on a CPU

Value as_unsigned(Graph& graph, const Dim& number) { return cast(dimension(graph, number), DType::kUint64); }

/// The ways in which an operator gets its stream. The inputs that they read follow the shape.
enum Source { kAttributes, kSeeds, kKeyAndCounter };

Philox stream_from_attributes(Call& call) {
  Graph& graph = call.graph();
  const std::int64_t seed = call.integer("seed", 0);
  const std::int64_t second = call.integer("seed2", 0);
  if (seed == 0 && second == 0) {
    const Words fresh = fresh_key(graph);
    return {cast(fresh[0], DType::kUint64), {as_unsigned(graph, 0), cast(fresh[1], DType::kUint64)}};
  }
  // Each iteration of the loops round it has a stream of its own, and the first has TensorFlow's.
  constexpr double kOddSpread = 0x9e37'79b9;
  Value round = as_unsigned(graph, 0);
  for (const Dim& iteration : call.iterations()) round = round * kOddSpread + as_unsigned(graph, iteration);
  return {as_unsigned(graph, seed), {as_unsigned(graph, 0), as_unsigned(graph, second) + round}};
}

Philox stream_from(Call& call, Source source) {
  if (source == kAttributes) return stream_from_attributes(call);
  if (source == kSeeds) return Philox::from_seeds(call.input(1));
  const std::int64_t algorithm = call.static_integer(call.input(3), "algorithm");
  if (algorithm != kPhiloxAlgorithm && algorithm != kDeviceAlgorithm) unsupported("only Philox is supported");
  return {as_scalar(call.input(1)), {select_along(call.input(2), 0, 0), select_along(call.input(2), 0, 1)}};
}

template <Source kSource, Value (Philox::*kDraw)(const Type&) const>
Value draw_floats(Call& call) {
  const Type type{call.dtype("dtype", DType::kFloat32), extents_from(call, 0)};
  return (stream_from(call, kSource).*kDraw)(type);
}

Value draw_bits(Call& call, Source source, DType dtype) {
  const Type type{size_of(dtype) == 8 ? DType::kUint64 : DType::kUint32, extents_from(call, 0)};
  return stream_from(call, source).bits(type);
}

template <Source kSource>
Value draw_any_integers(Call& call) {
  const DType dtype = call.dtype("dtype", DType::kUint64);
  return cast(draw_bits(call, kSource, dtype), dtype);
}

/// The bounds are the last two inputs.
template <Source kSource>
Value draw_integers(Call& call) {
  call.ignore({"dtype", "Tout"});
  const Value high = call.input(call.input_count() - 1);
  const Value low = call.input(call.input_count() - 2);
  const Value bits = draw_bits(call, kSource, low.dtype());
  return low + cast(map(Function::kRem, {bits, cast(high - low, bits.dtype())}), low.dtype());
}

Values key_and_counter(Call& call) {
  const Philox stream = Philox::from_seeds(call.input(0));
  return {flattened(stream.key), concat({flattened(stream.counter[0]), flattened(stream.counter[1])}, 0)};
}

Value algorithm_number(Call& call) { return scalar(call.graph(), DType::kInt32, kPhiloxAlgorithm); }

Values key_counter_and_algorithm(Call& call) {
  Values results = key_and_counter(call);
  results.push_back(algorithm_number(call));
  return results;
}

// These two have TensorFlow's distributions, but not its numbers.
Value draw_classes(Call& call) {
  const Value logits = widened(call.input(0));
  if (logits.rank() != 2) fail("expected logits [batch, class], not ", logits.shape());
  const Value words = stream_from_attributes(call).bits({DType::kUint32, {2}});
  const Words key{select_along(words, 0, 0), select_along(words, 0, 1)};
  return cast(random_categorical(key, logits, extent_from(call, 1)), call.dtype("output_dtype", DType::kInt64));
}

Value shuffle_rows(Call& call) {
  const Philox stream = stream_from_attributes(call);
  const Value x = call.input(0);
  return x.rank() == 0 ? x : gather(x, {sort_positions(stream.bits({DType::kUint64, {x.dim(0)}}), 0, false)});
}

}  // namespace

Operators random_operators() {
  return {
      {"Multinomial", draw_classes},
      {"RandomShuffle", shuffle_rows},
      {"RandomStandardNormal", draw_floats<kAttributes, &Philox::normal>},
      {"RandomUniform", draw_floats<kAttributes, &Philox::uniform>},
      {"RandomUniformInt", draw_integers<kAttributes>},
      {"StatelessRandomGetAlg", algorithm_number},
      {"StatelessRandomGetKeyCounter", key_and_counter},
      {"StatelessRandomGetKeyCounterAlg", key_counter_and_algorithm},
      {"StatelessRandomNormal", draw_floats<kSeeds, &Philox::normal>},
      {"StatelessRandomNormalV2", draw_floats<kKeyAndCounter, &Philox::normal>},
      {"StatelessRandomUniform", draw_floats<kSeeds, &Philox::uniform>},
      {"StatelessRandomUniformFullInt", draw_any_integers<kSeeds>},
      {"StatelessRandomUniformFullIntV2", draw_any_integers<kKeyAndCounter>},
      {"StatelessRandomUniformInt", draw_integers<kSeeds>},
      {"StatelessRandomUniformIntV2", draw_integers<kKeyAndCounter>},
      {"StatelessRandomUniformV2", draw_floats<kKeyAndCounter, &Philox::uniform>},
      {"StatelessTruncatedNormal", draw_floats<kSeeds, &Philox::truncated_normal>},
      {"StatelessTruncatedNormalV2", draw_floats<kKeyAndCounter, &Philox::truncated_normal>},
      {"TruncatedNormal", draw_floats<kAttributes, &Philox::truncated_normal>},
  };
}

}  // namespace kiln::tensorflow
