#include "quantize/weights.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <utility>

#include "ops/arithmetic.h"
#include "ops/ops.h"
#include "ops/quantization.h"
#include "reference/interpreter.h"
#include "support/error.h"

namespace kiln::quantize {
namespace {

using namespace ops;

/// The axes whose elements go into one result, the longest last. Of a table, those of a row.
Ints summed_axes(const Layer& layer) {
  const Value weight = layer.weight();
  if (layer.node->is(Primitive::kGather)) return axes_between(std::ssize(layer.node->operands) - 1, weight.rank());
  const Einsum spec = Einsum::of(*layer.node);
  Ints axes = axes_between(0, weight.rank());
  std::erase_if(axes, [&](std::int64_t axis) {
    return spec.result.find((layer.weight_side == 0 ? spec.left : spec.right)[axis]) != std::string::npos;
  });
  std::ranges::sort(axes, {}, [&](std::int64_t axis) { return std::pair(weight.dim(axis).value(), axis); });
  return axes;
}

/// Gives the scale. The zero point is 0. With four bits every code counts, so the extreme gets the one that has no
/// opposite.
float round_block(std::span<const float> numbers, Storage storage, std::byte* codes) {
  const float most = storage == Storage::kInt8 ? 127 : storage == Storage::kInt7 ? 63 : 7;
  const float least = storage == Storage::kInt4 ? -most - 1 : -most;
  const float extreme = std::ranges::max(numbers, {}, [](float x) { return std::abs(x); });
  const float wanted = storage == Storage::kInt4 ? extreme / least : std::abs(extreme) / most;
  const float scale = std::abs(wanted) < FLT_MIN ? 1 : wanted;
  const int mask = storage == Storage::kInt4 ? 0xF : 0xFF;
  for (const float x : numbers) {
    if (!std::isfinite(x)) fail("its weight is not finite");
    *codes++ = static_cast<std::byte>(std::lrint(std::clamp(x / scale, least, most)) & mask);
  }
  return scale;
}

Value as_integers(Value weight, const Ints& summed, const LayerRecipe& recipe) {
  Ints order = axes_between(0, weight.rank());
  std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(summed, axis) > 0; });
  order.insert(order.end(), summed.begin(), summed.end());
  const Value arranged = transpose(weight, order);
  const Tensor values = evaluate(cast(arranged, DType::kFloat32));

  const bool has_blocks = recipe.block_size > 0 && !summed.empty();
  Ints counts = values.shape();
  std::int64_t row_size = 1;
  for (auto count = counts.end() - (has_blocks ? 1 : std::ssize(summed)); count != counts.end(); ++count)
    row_size *= std::exchange(*count, 1);
  const std::int64_t block = has_blocks ? recipe.block_size : row_size;
  if (has_blocks) counts.back() = ceil_div(row_size, block).value();

  std::vector<std::byte> bytes(values.size());
  std::vector<double> scales;
  std::vector<float> row(row_size);
  for (std::int64_t start = 0; start < values.size(); start += row_size) {
    std::memcpy(row.data(), values.bytes().data() + start * sizeof(float), row_size * sizeof(float));
    for (std::int64_t first = 0; first < row_size; first += block) {
      scales.push_back(round_block(std::span(row).subspan(first, std::min(block, row_size - first)), recipe.weights,
                                   &bytes[start + first]));
    }
  }
  Graph& graph = weight.graph();
  const Value codes = constant(
      graph, {recipe.weights == Storage::kInt4 ? DType::kInt4 : DType::kInt8, values.shape(), std::move(bytes)});
  const Value scale = constant(graph, Tensor::of_floats(DType::kFloat32, counts, scales));
  return transpose(dequantize(codes, has_blocks ? spread(scale, codes, -1, block) : scale, {}, weight.dtype()),
                   inverse_permutation(order));
}

}  // namespace

Value rounded_weight(const Layer& layer, Value weight, const LayerRecipe& recipe) {
  if (product(weight.shape()) == 0) return weight;
  if (recipe.weights != Storage::kFloat16 && recipe.weights != Storage::kBfloat16)
    return as_integers(weight, summed_axes(layer), recipe);
  const DType narrow = recipe.weights == Storage::kFloat16 ? DType::kFloat16 : DType::kBfloat16;
  const double largest = evaluate(reduce(Function::kMax, abs(weight), axes_between(0, weight.rank()))).float_at(0);
  if (!(largest <= greatest_finite(narrow))) fail("its weight is beyond the range of ", narrow);
  return cast(cast(weight, narrow), weight.dtype());
}

}  // namespace kiln::quantize
