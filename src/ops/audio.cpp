#include "ops/audio.h"

#include <cmath>
#include <numbers>

#include "ops/map.h"
#include "ops/requirements.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

using enum Function;

/// In hertz. The mel scale is linear well below it, and logarithmic well above.
constexpr double kMelKnee = 700;

Value real(Graph& graph, const Dim& value) { return cast(dimension(graph, value), DType::kFloat64); }
Value real_iota(Graph& graph, const Dim& extent) { return cast(iota(graph, extent), DType::kFloat64); }

}  // namespace

Value cosine_window(Graph& graph, const Dim& size, const Dim& period, const std::vector<double>& terms) {
  const Value angle = real_iota(graph, size) * (2 * std::numbers::pi) / real(graph, period);
  Value total = full(graph, angle.type(), terms[0]);
  for (std::size_t k = 1; k < terms.size(); ++k) total = total + map(kCos, {angle * k}) * terms[k];
  return total;
}

Value mel_filters(const Dim& length, const MelScale& scale) {
  Graph& graph = scale.lowest.graph();
  const Value zero = real(graph, 0);
  require_all(less(zero, scale.sample_rate), {"the sample rate must be positive"});
  require_all(map(kAnd, {less_equal(zero, scale.lowest), less_equal(scale.lowest, scale.highest)}),
              {"the lowest frequency must be from 0 to the highest"});

  // The unit of the scale cancels.
  const Value low = map(kLog1p, {scale.lowest / kMelKnee});
  const Value step = (map(kLog1p, {scale.highest / kMelKnee}) - low) / real(graph, scale.bands + 2);
  const Value hertz = map(kExpm1, {low + real_iota(graph, scale.bands + 2) * step}) * kMelKnee;
  const Value corners = map(kFloor, {hertz * real(graph, length + 1) / scale.sample_rate});
  const Value left = slice_axis(corners, 0, 0, scale.bands);
  const Value peak = slice_axis(corners, 0, 1, scale.bands);
  const Value right = slice_axis(corners, 0, 2, scale.bands);

  const Value bin = expand_dims(real_iota(graph, floor_div(length, 2) + 1), {1});
  const Value rising = (bin - left) / (peak - left);
  const Value slope = where(less(bin, peak), rising, (right - bin) / (right - peak));
  return where(equal(bin, peak), scalar_like(slope, 1), maximum(slope, zero));
}

}  // namespace kiln::ops
