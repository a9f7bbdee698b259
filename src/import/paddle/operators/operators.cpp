#include "import/paddle/operators/operators.h"

#include <algorithm>

namespace kiln::paddle {
namespace {

bool has_channels_last(Call& call) {
  return call.choice<bool>("data_format", {{"NCHW", false},
                                           {"NCDHW", false},
                                           {"NCL", false},
                                           {"NCW", false},
                                           {"NC", false},
                                           {"AnyLayout", false},
                                           {"NHWC", true},
                                           {"NDHWC", true},
                                           {"NLC", true},
                                           {"NWC", true}});
}

}  // namespace

const Operator* find_operator(std::string_view name) {
  static const ConverterTable<Operator> table{
      activation_operators,   array_operators,     binary_operators,        box_operators,      control_operators,
      convolution_operators,  decoding_operators,  image_operators,         indexing_operators, interpolation_operators,
      joining_operators,      linear_operators,    normalization_operators, ordering_operators, pooling_operators,
      quantization_operators, recurrent_operators, reduction_operators,     region_operators,   shape_operators,
      slicing_operators,      source_operators,    suppression_operators,   unary_operators};
  return table.find(name);
}

Items several(const Values& tensors) {
  if (tensors.empty()) fail("it has no tensors");
  return {List{tensors[0].dtype(), tensors}};
}

void expect_inference(Call& call) {
  if (!call.flag("is_test", true)) unsupported("it is in training mode: call eval() on the layer before saving it");
}

Value channels_first(Call& call) {
  const Value x = call.input(0);
  ops::expect_rank(x, 2);
  return has_channels_last(call) ? ops::move_axis(x, -1, 1) : x;
}

Value in_data_format(Call& call, Value y) { return has_channels_last(call) ? ops::move_axis(y, 1, -1) : y; }

ops::Sliding sliding_of(Call& call, Value x, const Shape& sizes) {
  enum class Padding { kExplicit, kSame, kValid };
  const std::size_t rank = sizes.size();
  const Ints ones(rank, 1);
  ops::Sliding sliding{call.integers("strides", ones), call.integers("dilations", ones), Shape(rank), Shape(rank)};
  const Ints paddings = call.integers("paddings", Ints(rank));
  if (rank + 2 != x.rank() || sliding.strides.size() != rank || sliding.dilations.size() != rank) {
    fail("a window of ", sizes, " with the strides ", sliding.strides, " does not suit ", x.shape());
  }
  if (std::ranges::any_of(sliding.strides, [](std::int64_t stride) { return stride < 1; })) {
    fail("the strides ", sliding.strides, " must be positive");
  }
  const auto padding = call.choice<Padding>(
      "padding_algorithm", {{"EXPLICIT", Padding::kExplicit}, {"SAME", Padding::kSame}, {"VALID", Padding::kValid}});
  if (padding == Padding::kSame) {
    sliding.dilations = ones;  // Paddle drops them
    ops::pad_same(sliding, x, sizes);
  }
  if (padding != Padding::kExplicit) return sliding;
  if (paddings.size() != rank && paddings.size() != 2 * rank)
    fail("the paddings ", paddings, " do not suit ", x.shape());
  const bool in_pairs = paddings.size() > rank;
  for (std::size_t i = 0; i < rank; ++i) {
    sliding.before[i] = paddings[in_pairs ? 2 * i : i];
    sliding.after[i] = paddings[in_pairs ? 2 * i + 1 : i];
  }
  return sliding;
}

Value vector_of(Graph& graph, DType dtype, const std::vector<double>& elements) {
  return ops::constant(graph, Tensor::of_floats(dtype, {std::ssize(elements)}, elements));
}

Value of_rank(Value x, std::int64_t rank) {
  if (x.rank() != rank) fail("expected a tensor with ", rank, " axes, not ", x.shape());
  return x;
}

}  // namespace kiln::paddle
