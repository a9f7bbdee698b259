// Pooling: over windows, into a given size, and over the whole image.
#include "import/keras/layers/spatial.h"
#include "ops/adaptive_pool.h"

namespace kiln::keras {
namespace {

using namespace ops;

template <int Rank, Value (*Pool)(Value, const Shape&, const channels_last::Sweep&)>
Value window_pooling(Call& call) {
  const Ints sizes = call.per_axis("pool_size", Rank);
  return image_output(call, Pool(image_input(call, Rank), to_shape(sizes), sweep_of(call, sizes)));
}

template <int Rank, Value (*Pool)(Value, const Shape&)>
Value adaptive_pooling(Call& call) {
  const Value y = Pool(move_axis(image_input(call, Rank), -1, 1), to_shape(call.per_axis("output_size", Rank)));
  return image_output(call, move_axis(y, 1, -1));
}

/// `pooled` has kept its spatial axes.
Value finish_global(Call& call, Value pooled) {
  return call.flag("keepdims") ? image_output(call, pooled) : squeeze(pooled, axes_between(1, pooled.rank() - 1));
}

template <int Rank>
Value global_max(Call& call) {
  return finish_global(call, reduce(Function::kMax, image_input(call, Rank), axes_between(1, Rank + 1), kKeepDims));
}

template <int Rank>
Value global_average(Call& call) {
  return finish_global(call, mean(image_input(call, Rank), axes_between(1, Rank + 1), kKeepDims));
}

/// Only over a sequence does the average leave out the padding.
Value average_over_time(Call& call) {
  const Value mask = call.operand().mask();
  if (!mask) return global_average<1>(call);
  const Value x = widened(image_input(call, 1));
  const Value count = sum(cast(spread_mask(mask, x), x.dtype()), {1}, kKeepDims);
  return cast(finish_global(call, sum(masked(x, mask), {1}, kKeepDims) / count), call.float_type());
}

}  // namespace

LayerClasses pooling_layers() {
  return {
      {"AdaptiveAveragePooling1D", adaptive_pooling<1, adaptive_average_pool>},
      {"AdaptiveAveragePooling2D", adaptive_pooling<2, adaptive_average_pool>},
      {"AdaptiveAveragePooling3D", adaptive_pooling<3, adaptive_average_pool>},
      {"AdaptiveMaxPooling1D", adaptive_pooling<1, adaptive_max_pool>},
      {"AdaptiveMaxPooling2D", adaptive_pooling<2, adaptive_max_pool>},
      {"AdaptiveMaxPooling3D", adaptive_pooling<3, adaptive_max_pool>},
      {"AveragePooling1D", window_pooling<1, channels_last::average_pool>},
      {"AveragePooling2D", window_pooling<2, channels_last::average_pool>},
      {"AveragePooling3D", window_pooling<3, channels_last::average_pool>},
      {"GlobalAveragePooling1D", average_over_time},
      {"GlobalAveragePooling2D", global_average<2>},
      {"GlobalAveragePooling3D", global_average<3>},
      {"GlobalMaxPooling1D", global_max<1>},
      {"GlobalMaxPooling2D", global_max<2>},
      {"GlobalMaxPooling3D", global_max<3>},
      {"MaxPooling1D", window_pooling<1, channels_last::max_pool>},
      {"MaxPooling2D", window_pooling<2, channels_last::max_pool>},
      {"MaxPooling3D", window_pooling<3, channels_last::max_pool>},
  };
}

}  // namespace kiln::keras
