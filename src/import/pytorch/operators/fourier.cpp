// Fourier transforms. In here a signal has a last axis of one real part, or of two.
#include "ops/fourier.h"
#include "import/pytorch/operators/operators.h"
#include "ops/overlap_add.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

enum class Kind { kComplex, kFromReal, kToReal };
/// What a transform divides by, in the order of the numbers that Core ATen has for it.
enum class Scaling { kOne, kRootOfLength, kLength };

Value signal_of(Call& call) {
  return is_complex(call.variable("self").read()) ? call.parts("self").pairs() : expand_dims(call.operand(), {-1});
}

Value scaled_signal(Value x, Value length, Scaling scaling) {
  return scaling == Scaling::kOne ? x : x / (scaling == Scaling::kLength ? length : sqrt(length));
}

/// The last of `axes` has the half of a spectrum, unless `kind` is complex.
Items transformed(Value x, const Ints& axes, const Shape& lengths, Kind kind, bool is_inverse, Scaling scaling) {
  if (axes.empty() || axes.size() != lengths.size()) fail("the lengths ", lengths, " do not suit the axes ", axes);
  for (std::size_t step = 0; step < axes.size(); ++step) {
    // The signal is real only before the first step, or after the last.
    const std::size_t i = is_inverse ? step : axes.size() - 1 - step;
    const Spectrum spectrum = kind != Kind::kComplex && i + 1 == axes.size() ? Spectrum::kHalf : Spectrum::kWhole;
    if (is_inverse && x.dim(-1) == 1) x = concat({x, full(x.graph(), x.type(), 0)}, -1);
    x = (is_inverse ? inverse_fourier_transform : fourier_transform)(x, normalize_axis(axes[i], x.rank() - 1),
                                                                     lengths[i], spectrum);
  }
  const Value length = cast(dimension(x.graph(), product(lengths)), x.dtype());
  if (!is_inverse || scaling != Scaling::kLength) x = scaled_signal(is_inverse ? x * length : x, length, scaling);
  return {kind == Kind::kToReal ? Item(squeeze(x, {-1})) : complex_item(Complex::from_pairs(x))};
}

Shape own_lengths(Value x, const Ints& axes) {
  Shape lengths;
  for (const std::int64_t axis : axes) lengths.push_back(x.dim(normalize_axis(axis, x.rank() - 1)));
  return lengths;
}

template <Kind kKind>
Items core_transform(Call& call) {
  const Value x = signal_of(call);
  const Ints axes = call.integers("dim");
  Shape lengths = own_lengths(x, axes);
  if (kKind == Kind::kToReal && !lengths.empty()) lengths.back() = call.size("last_dim_size");
  return transformed(x, axes, lengths, call.flag("onesided", true) ? kKind : Kind::kComplex,
                     !call.flag("forward", kKind != Kind::kToReal), Scaling(call.integer("normalization")));
}

/// By default it is along the last `kAxes` axes. With 0, that is all of them, or as many as there are lengths.
template <Kind kKind, bool kInverse, int kAxes>
Items transform(Call& call) {
  const Value x = signal_of(call);
  const Shape given = call.has("n") ? call.sizes("n") : call.has("s") ? call.sizes("s") : Shape();
  const std::int64_t count = kAxes > 0 ? kAxes : given.empty() ? x.rank() - 1 : std::ssize(given);
  const Ints axes = call.has("dim") ? to_ints(call.sizes("dim")) : axes_between(-count, 0);
  Shape lengths = own_lengths(x, axes);
  if (kKind == Kind::kToReal && !lengths.empty()) lengths.back() = (lengths.back() - 1) * 2;
  for (std::size_t i = 0; i < std::min(given.size(), lengths.size()); ++i)
    lengths[i] = given[i] == -1 ? lengths[i] : given[i];
  const auto scaling = call.choice<Scaling>("norm", {{"backward", kInverse ? Scaling::kLength : Scaling::kOne},
                                                     {"forward", kInverse ? Scaling::kOne : Scaling::kLength},
                                                     {"ortho", Scaling::kRootOfLength}});
  return transformed(x, axes, lengths, kKind, kInverse, scaling);
}

/// The window, in the middle of a frame of that length.
Value frame_weights(Call& call, const Dim& length) {
  const Value given = broadcast_to(call.operand("window", 1), {call.size("win_length", length)});
  const Dim before = floor_div(length - given.dim(0), 2);
  return pad_or_crop(given, scalar_like(given, 0), {before}, {length - given.dim(0) - before});
}

/// torch.stft has already padded the signal, if it was to be centred.
Items short_time_transform(Call& call) {
  const Value x = signal_of(call);
  const Dim length = call.size("n_fft");
  const Value weights = frame_weights(call, length);
  Value y = short_time_fourier_transform(x.rank() == 2 ? expand_dims(x, {0}) : x, weights,
                                         call.size("hop_length", floor_div(length, 4)),
                                         call.flag("onesided", x.dim(-1) == 1) ? Spectrum::kHalf : Spectrum::kWhole);
  y = scaled_signal(move_axis(y, 1, 2), cast(dimension(call.graph(), length), y.dtype()),
                    call.flag("normalized") ? Scaling::kRootOfLength : Scaling::kOne);
  if (x.rank() == 2) y = squeeze(y, {0});
  return {call.flag("return_complex", true) ? complex_item(Complex::from_pairs(y)) : Item(y)};
}

Value inverse_short_time_transform(Call& call) {
  const Value x = signal_of(call);
  const Dim length = call.size("n_fft");
  if (!call.flag("onesided", x.dim(-3) != length) || call.flag("return_complex"))
    unsupported("it is supported only on half of a spectrum");
  const Value weights = expand_dims(frame_weights(call, length), {1});
  Value frames =
      squeeze(inverse_fourier_transform(x.rank() == 3 ? expand_dims(x, {0}) : x, 1, length, Spectrum::kHalf), {-1});
  if (call.flag("normalized")) frames = frames * sqrt(cast(dimension(call.graph(), length), x.dtype()));
  const Sliding sliding{{call.size("hop_length", floor_div(length, 4)).value()}, {1}, {0}, {0}};
  const Dim whole = length + (frames.dim(2) - 1) * sliding.strides[0];
  const Value squares = broadcast_to(weights * weights, {1, length, frames.dim(2)});
  const Value y =
      overlap_add(frames * weights, {whole}, {length}, sliding) / overlap_add(squares, {whole}, {length}, sliding);
  const Dim margin = call.flag("center", true) ? floor_div(length, 2) : 0;
  const Dim kept = call.size("length", whole - 2 * margin);
  const Value signal = pad_or_crop(y, scalar_like(y, 0), {0, 0, -margin}, {0, 0, margin + kept - whole});
  return squeeze(signal, x.rank() == 3 ? Ints{0, 1} : Ints{1});
}

}  // namespace

Operators fourier_operators() {
  using enum Kind;
  return {
      {"_fft_c2c", core_transform<kComplex>},
      {"_fft_c2r", core_transform<kToReal>},
      {"_fft_r2c", core_transform<kFromReal>},
      {"fft_fft", transform<kComplex, false, 1>},
      {"fft_fft2", transform<kComplex, false, 2>},
      {"fft_fftn", transform<kComplex, false, 0>},
      {"fft_ifft", transform<kComplex, true, 1>},
      {"fft_ifft2", transform<kComplex, true, 2>},
      {"fft_ifftn", transform<kComplex, true, 0>},
      {"fft_irfft", transform<kToReal, true, 1>},
      {"fft_irfft2", transform<kToReal, true, 2>},
      {"fft_irfftn", transform<kToReal, true, 0>},
      {"fft_rfft", transform<kFromReal, false, 1>},
      {"fft_rfft2", transform<kFromReal, false, 2>},
      {"fft_rfftn", transform<kFromReal, false, 0>},
      {"istft", inverse_short_time_transform},
      {"stft", short_time_transform},
  };
}

}  // namespace kiln::pytorch
