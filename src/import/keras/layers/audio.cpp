// Spectrograms.
#include "ops/audio.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "import/keras/layers/spatial.h"
#include "ops/arithmetic.h"
#include "ops/fourier.h"
#include "ops/special_functions.h"

namespace kiln::keras {
namespace {

using namespace ops;

/// What Keras calls epsilon.
constexpr double kLeastPower = 1e-7;
/// Of the mel scale, whose factor cancels in the filters.
constexpr double kBreakFrequency = 700;

Value at_least(Value x, double least) { return maximum(x, scalar_like(x, least)); }

Variables fourier_kernels(const Datum& config) {
  const std::string& mode = config.at("mode").text();
  return {{"real_kernel", mode != "imag"}, {"imag_kernel", mode != "real"}};
}

/// From the two parts of a spectrum, with the bins last.
Value spectrum_in_mode(const std::string& mode, Value real, Value imaginary) {
  if (!real || !imaginary) return real ? real : imaginary;
  if (mode == "angle") return atan2(imaginary, real);
  if (mode == "stft") return concat({real, imaginary}, -1);
  const Value square = real * real;
  const Value energy = square + imaginary * imaginary;
  if (mode == "psd") {
    const Value inner = slice_axis(energy, 2, 1, energy.dim(2) - 2);
    return energy + pad(inner, scalar_like(energy, 0), {0, 0, 1}, {0, 0, 1});
  }
  const Value magnitude = sqrt(at_least(energy, kLeastPower));
  if (mode != "magnitude" && mode != "log") unsupported("mode = ", quote(mode), " is not supported");
  return mode == "log" ? log(magnitude) : magnitude;
}

Value stft_spectrogram(Call& call) {
  call.ignore({"window", "periodic", "scaling"});  // they are in the kernels
  const Value x = image_input(call, 1);
  const std::int64_t frame = call.per_axis("frame_length", 1)[0];
  const std::int64_t bins = call.integer("fft_length", std::bit_ceil<std::uint64_t>(frame)) / 2 + 1;
  const channels_last::Sweep sweep{.strides = call.per_axis("frame_step", 1, Ints{frame / 2}),
                                   .same = call.choice<bool>("padding", {{"valid", false}, {"same", true}})};
  const Value signals = reshape(move_axis(x, 2, 1), {x.dim(0) * x.dim(2), x.dim(1), 1});
  const auto transform = [&](const char* name) {
    const Value kernel = call.weight(name, {frame, 1, bins});
    return kernel ? channels_last::conv(signals, kernel, sweep) : kernel;
  };
  const Value real = transform("real_kernel");
  const Value y = spectrum_in_mode(call.text("mode"), real, transform("imag_kernel"));
  const Value spectra = reshape(y, {x.dim(0), x.dim(2), y.dim(1), y.dim(2)});
  if (call.flag("expand_dims")) return image_output(call, move_axis(spectra, 1, -1));
  return image_output(call, reshape(move_axis(spectra, 1, 2), {x.dim(0), y.dim(1), x.dim(2) * y.dim(2)}));
}

/// Triangles [bin, band], evenly spaced in mels. They leave out the first bin.
Value mel_triangles(Call& call, const Dim& bins) {
  Graph& graph = call.graph();
  const double rate = call.real("sampling_rate");
  const std::int64_t bands = call.per_axis("num_mel_bins", 1)[0];
  const double lowest = std::log1p(call.real("min_freq") / kBreakFrequency);
  const double spacing = (std::log1p(call.real("max_freq") / kBreakFrequency) - lowest) / (bands + 1);
  const Value bin = cast(coordinate(graph, {bins, 1}, 0), DType::kFloat64);
  const Value mels = map(Function::kLog1p, {bin * (rate / 2 / (bins.value() - 1) / kBreakFrequency)});
  const Value peaks = cast(iota(graph, bands), DType::kFloat64) + 1;
  const Value weights = relu(1.0 - abs((mels - lowest) / spacing - peaks));
  return weights * minimum(bin, scalar_like(bin, 1));
}

/// A window of `sequence_length`, in the middle of `length`.
Value frame_weights(Call& call, std::int64_t length) {
  const std::int64_t size = call.per_axis("sequence_length", 1)[0];
  const double level = call.has("window") ? call.choice<double>("window", {{"hann", 0.5}, {"hamming", 0.54}}) : 1;
  // TensorFlow makes a window of odd size symmetric.
  const Value weights = cosine_window(call.graph(), size, size - size % 2, {level, level - 1});
  if (!call.has("window")) return full(call.graph(), {weights.dtype(), {length}}, 1);
  return pad_or_crop(weights, scalar_like(weights, 0), {(length - size) / 2}, {(length - size + 1) / 2});
}

Value mel_spectrogram(Call& call) {
  call.ignore({"top_db", "min_power", "ref_power"});
  const Value x = widened(call.input());
  if (x.rank() != 2) unsupported("expected a batch of signals, not ", x.shape());
  const std::int64_t length = call.per_axis("fft_length", 1)[0];
  const Value signals = expand_dims(extend(x, Border::kReflect, {0, length / 2}, {0, length / 2}), {2});
  const Value weights = cast(frame_weights(call, length), x.dtype());
  const Value parts =
      short_time_fourier_transform(signals, weights, call.per_axis("sequence_stride", 1)[0], Spectrum::kHalf);
  const Value energy = power(sum(parts * parts, {-1}), scalar_like(x, call.real("mag_exp") / 2));
  Value y = matmul(energy, cast(mel_triangles(call, energy.dim(-1)), x.dtype()));
  if (call.flag("power_to_db")) {
    const double least = call.real("min_power");
    const double reference = std::max(std::abs(call.real("ref_power")), least);
    y = log(at_least(y, least) / reference) * (10 / std::numbers::ln10);
    y = maximum(y, reduce(Function::kMax, y, {0, 1, 2}) - call.real("top_db"));
  }
  return cast(move_axis(y, 1, 2), call.float_type());
}

}  // namespace

LayerClasses audio_layers() {
  return {
      {"MelSpectrogram", mel_spectrogram},
      {"STFTSpectrogram", stft_spectrogram, fourier_kernels},
  };
}

}  // namespace kiln::keras
