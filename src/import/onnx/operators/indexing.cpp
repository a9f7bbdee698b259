// Operators whose indices are data.
#include "import/onnx/operators/operators.h"
#include "import/slicing.h"
#include "ops/lookups.h"
#include "ops/scatter_mean.h"

namespace kiln::onnx {
namespace {

using namespace ops;

std::optional<Function> combiner(Call& call) {
  using enum Function;
  return call.choice<std::optional<Function>>(
      "reduction", {{"none", std::nullopt}, {"add", kAdd}, {"mul", kMul}, {"min", kMin}, {"max", kMax}});
}

Value scatter_at(Call& call, const Values& indices) {
  if (call.text("reduction", "none") == "mean") return scatter_mean(call.input(0), call.input(2), indices);
  return scatter(call.input(0), call.input(2), indices, combiner(call));
}

Value gather_elements(Call& call) {
  return gather(call.input(0), element_indices(call.input(0), call.input(1), call.integer("axis", 0)));
}
Value gather_tuples(Call& call) {
  return gather(call.input(0), tuple_indices(call.input(0), call.input(1), call.integer("batch_dims", 0)));
}

Value scatter_elements(Call& call) {
  return scatter_at(call, element_indices(call.input(0), call.input(1), call.integer("axis", 0)));
}

Value scatter_tuples(Call& call) { return scatter_at(call, tuple_indices(call.input(0), call.input(1), 0)); }

Value compress(Call& call) {
  const Value x = call.has("axis") ? call.input(0) : flattened(call.input(0));
  return take(x, compact(call.input(1)), call.integer("axis", 0));
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Compress", compress},
      {"Gather",
       [](Call& call) { return take_at(call.evaluator(), call.input(0), call.input(1), call.integer("axis", 0)); }},
      {"GatherElements", gather_elements},
      {"GatherND", gather_tuples},
      {"NonZero", [](Call& call) { return nonzero(call.input(0)); }},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_tuples},
  };
}

}  // namespace kiln::onnx
