// Layers that move, repeat, add or drop elements.
#include "import/keras/layers/spatial.h"
#include "import/shaping.h"

namespace kiln::keras {
namespace {

using namespace ops;

Value flatten_layer(Call& call) {
  Value x = call.operand().value();
  if (call.is_channels_first() && x.rank() > 1) x = move_axis(x, 1, -1);
  expect_rank(x, 1);
  return reshape(x, {x.dim(0), product({x.shape().begin() + 1, x.shape().end()})});
}

Value reshape_layer(Call& call) {
  const Value x = call.operand().value();
  Shape shape = to_shape(call.integers("target_shape"));
  shape.insert(shape.begin(), x.dim(0));
  return reshape_to(x, shape);
}

Value permute_layer(Call& call) {
  Ints permutation = call.integers("dims");
  permutation.insert(permutation.begin(), 0);
  return transpose(call.operand().value(), permutation);
}

Value repeat_vector(Call& call) {
  return repeat(expand_dims(call.operand().value(), {1}), 1, call.per_axis("n", 1)[0]);
}

/// `Sign` is 1 to pad and -1 to crop.
template <int Rank, int Sign>
Value border_layer(Call& call) {
  const Value x = image_input(call, Rank);
  const Datum& amounts = call.attribute(Sign > 0 ? "padding" : "cropping");
  Shape before(x.rank());
  Shape after(x.rank());
  for (int axis = 0; axis < Rank; ++axis) {
    const Datum& ends = Rank == 1 ? amounts : amounts.at(axis);
    before[axis + 1] = Dim(ends.at(0).integer()) * Sign;
    after[axis + 1] = Dim(ends.at(1).integer()) * Sign;
  }
  return image_output(call, pad_or_crop(x, scalar_like(x, 0), before, after));
}

template <int Rank>
Value up_sampling(Call& call) {
  Value x = image_input(call, Rank);
  const Ints factors = call.per_axis("size", Rank);
  const std::string method = call.text("interpolation", "nearest");
  if (method == "nearest") {
    for (int axis = 0; axis < Rank; ++axis) x = repeat(x, axis + 1, factors[axis]);
    return image_output(call, x);
  }
  Shape extents;
  for (int axis = 0; axis < Rank; ++axis) extents.push_back(x.dim(axis + 1) * factors[axis]);
  const Value y = resize_like_tensorflow(x, extents, method);
  return image_output(call, call.is_keras2() && is_float(x.dtype()) ? cast(y, x.dtype()) : y);
}

}  // namespace

LayerClasses reshaping_layers() {
  return {
      {"Cropping1D", border_layer<1, -1>},
      {"Cropping2D", border_layer<2, -1>},
      {"Cropping3D", border_layer<3, -1>},
      {"Flatten", flatten_layer},
      {"Permute", permute_layer},
      {"RepeatVector", repeat_vector},
      {"Reshape", reshape_layer},
      {"UpSampling1D", up_sampling<1>},
      {"UpSampling2D", up_sampling<2>},
      {"UpSampling3D", up_sampling<3>},
      {"ZeroPadding1D", border_layer<1, 1>},
      {"ZeroPadding2D", border_layer<2, 1>},
      {"ZeroPadding3D", border_layer<3, 1>},
  };
}

}  // namespace kiln::keras
