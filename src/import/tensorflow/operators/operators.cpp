#include "import/tensorflow/operators/operators.h"

#include <set>

namespace kiln::tensorflow {

const Operator* find_operator(std::string_view name) {
  static const ConverterTable<Operator> table{
      activation_operators,   arithmetic_operators, audio_operators,   detection_operators,     image_operators,
      indexing_operators,     linear_operators,     logic_operators,   normalization_operators, ordering_operators,
      quantization_operators, ragged_operators,     random_operators,  recurrent_operators,     reduction_operators,
      segment_operators,      shape_operators,      slicing_operators, sparse_operators,        windowed_operators,
  };
  return table.find(name);
}

Shape extents_from(Call& call, std::size_t position) { return call.evaluator().extents(call.input(position)); }

Dim extent_from(Call& call, std::size_t position) {
  return call.evaluator().extents(ops::as_scalar(call.input(position)))[0];
}

Ints distinct_axes(Call& call, Value list, std::int64_t rank) {
  std::set<std::int64_t> axes;
  for (const std::int64_t axis : call.static_integers(list, "axes")) axes.insert(normalize_axis(axis, rank));
  return {axes.begin(), axes.end()};
}

std::int64_t output_count(Call& call, std::string_view name, std::int64_t least) {
  // Far more than any model has, and few enough that a damaged number does not exhaust the memory.
  constexpr std::int64_t kMostOutputs = 1 << 16;
  const std::int64_t count = call.integer(name);
  if (count < least || count > kMostOutputs) fail("it cannot have ", count, " outputs");
  return count;
}

}  // namespace kiln::tensorflow
