#include "import/speech.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "ops/audio.h"
#include "ops/fourier.h"
#include "ops/operands.h"
#include "ops/ops.h"

namespace kiln {
namespace {

using namespace ops;
using enum Function;

Value real_iota(Graph& graph, const Dim& extent) { return cast(iota(graph, extent), DType::kFloat64); }

/// Triangles [bin, band] that are evenly spaced on the mel scale.
Value mel_triangles(BasicCall& call, const Dim& bins, std::int64_t bands) {
  Graph& graph = call.graph();
  const auto mel = [](Value hertz) { return map(kLog1p, {hertz / 700}); };
  const Value lowest = scalar(graph, DType::kFloat64, call.real("lower_frequency_limit", 20));
  const Value highest = scalar_like(lowest, call.real("upper_frequency_limit", 4000));
  const Value bin_width =
      cast(as_scalar(call.input(1)), DType::kFloat64) * 0.5 / cast(dimension(graph, bins - 1), DType::kFloat64);
  const Value bin = expand_dims(real_iota(graph, bins), {1});
  const Value place = (mel(bin * bin_width) - mel(lowest)) / (mel(highest) - mel(lowest)) * (bands + 1.0);
  const Value first = map(kFloor, {lowest / bin_width + 1.5});
  const Value within = map(kAnd, {less_equal(first, bin), less_equal(bin, highest / bin_width)});
  return where(within, clamp(1.0 - abs(place - 1 - real_iota(graph, bands)), 0, 1), scalar_like(bin, 0));
}

}  // namespace

Value audio_spectrogram(BasicCall& call) {
  const std::int64_t size = call.integer("window_size");
  const std::int64_t stride = call.integer("stride");
  if (size < 2 || size > INT32_MAX) fail("a window cannot have ", size, " samples");
  const Value signal = transpose(cast(call.input(0), DType::kFloat64), {1, 0});
  const Value frames =
      window(signal, {1}, {size}, {stride}, {1}) * cosine_window(call.graph(), size, size, {0.5, -0.5});
  const auto length = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(size));
  const Value spectrum = fourier_transform(expand_dims(frames, {-1}), 2, length, Spectrum::kHalf);
  const Value power = sum(spectrum * spectrum, {-1});
  return cast(call.flag("magnitude_squared") ? power : sqrt(power), DType::kFloat32);
}

Value mel_cepstrum(BasicCall& call) {
  constexpr double kLeastEnergy = 1e-12;
  const std::int64_t bands = call.integer("filterbank_channel_count", 40);
  const std::int64_t count = call.integer("dct_coefficient_count", 13);
  if (count < 1 || count > bands) fail("cannot take ", count, " coefficients of ", bands, " bands");
  const Value magnitudes = sqrt(cast(call.input(0), DType::kFloat64));
  const Value energies = matmul(magnitudes, mel_triangles(call, magnitudes.dim(-1), bands));
  const Value phases = expand_dims(real_iota(call.graph(), bands) + 0.5, {1}) * (std::numbers::pi / bands);
  const Value cosines = map(kCos, {phases * real_iota(call.graph(), count)}) * std::sqrt(2.0 / bands);
  return cast(matmul(log(clamp(energies, kLeastEnergy, INFINITY)), cosines), DType::kFloat32);
}

}  // namespace kiln
