// A quantised pool gives codes like those that it takes.
#include "import/tflite/operators/operators.h"
#include "import/tflite/operators/windows.h"

namespace kiln::tflite {
namespace {

using namespace ops;

Shape window_sizes(Call& call) { return {call.option("size_h"), call.option("size_w")}; }

Value pool_result(Call& call, Value y) {
  const Bounds bounds = fused_activation(call);
  if (!call.is_quantized()) return bounded(y, bounds);
  return as_codes(cast(y, DType::kInt32) - call.result().zero_point(), call.result(), bounds);
}

Value max_pool_2d(Call& call) {
  return pool_result(call, channels_last::max_pool(call.input(0), window_sizes(call), sweep_of(call, "hw")));
}

Value average_pool_2d(Call& call) {
  const Shape sizes = window_sizes(call);
  const channels_last::Sweep sweep = sweep_of(call, "hw");
  if (!call.is_quantized()) return pool_result(call, channels_last::average_pool(call.number(0), sizes, sweep));

  const auto totals = [&](Value x) { return sum(channels_last::patches(x, scalar_like(x, 0), sizes, sweep), {3, 4}); };
  const Value x = cast(call.input(0), DType::kInt32);
  const Value total = totals(x);
  const Value count = totals(full(call.graph(), {x.dtype(), {1, x.dim(1), x.dim(2), 1}}, 1));
  return pool_result(call, (total + clamp(total, -1, 1) * (count / 2)) / count);
}

Value l2_pool_2d(Call& call) {
  const Value x = call.number(0);
  const Value y = sqrt(channels_last::average_pool(x * x, window_sizes(call), sweep_of(call, "hw")));
  return bounded(y, fused_activation(call));
}

}  // namespace

Operators pooling_operators() {
  return {
      {"AVERAGE_POOL_2D", average_pool_2d},
      {"L2_POOL_2D", l2_pool_2d},
      {"MAX_POOL_2D", max_pool_2d},
  };
}

}  // namespace kiln::tflite
