#include "ops/fourier.h"
#include "ops/mirror.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "trace/library.h"
#include "trace/library/layer_settings.h"

namespace kiln::trace {
namespace {

using ops::Spectrum;

Value length_like(Value x, const Dim& length) { return ops::cast(ops::dimension(x.graph(), length), x.dtype()); }

template <Spectrum kSpectrum, bool kInverse>
Value transformed_signal(Real given, const std::optional<Dim>& n, std::int64_t axis, const std::string& norm) {
  constexpr bool kHalf = kSpectrum == Spectrum::kHalf;
  Value x = given;
  if (kHalf && !kInverse) {
    x = ops::expand_dims(x, {-1});
  } else {
    const ops::Message not_complex{"expected complex numbers [..., 2], not ", x.shape()};
    ops::require(x.graph(), x.rank() < 2, not_complex);
    Shape shape = x.shape();
    shape.back() = 2;
    x = ops::require_shape(x, shape, not_complex);
  }
  axis = normalize_axis(axis, x.rank() - 1);
  const Dim length = n.value_or(kHalf && kInverse ? (x.dim(axis) - 1) * 2 : x.dim(axis));
  Value y = (kInverse ? ops::inverse_fourier_transform : ops::fourier_transform)(x, axis, length, kSpectrum);
  if (kHalf && kInverse) y = ops::squeeze(y, {-1});

  enum class Norm { kBackward, kOrtho, kForward };
  const auto scaling =
      option<Norm>("norm", norm, {{"backward", Norm::kBackward}, {"ortho", Norm::kOrtho}, {"forward", Norm::kForward}});
  if (scaling == Norm::kBackward) return y;
  const Value factor = scaling == Norm::kOrtho ? ops::sqrt(length_like(y, length)) : length_like(y, length);
  return kInverse ? y * factor : y / factor;
}

/// The window, in the middle of a frame.
Value frame_window(Value x, const OptionalReal& window, const Dim& frame) {
  if (!window) return ops::full(x.graph(), {x.dtype(), {frame}}, 1);
  const ops::Message misfit{"the window must be a vector of at most ", frame, " elements, not ", window->shape()};
  ops::require(x.graph(), window->rank() != 1, misfit);
  const Dim spare = frame - window->dim(0);
  ops::require(x.graph(), min(spare, 0), misfit);
  return ops::pad(*window, ops::scalar_like(x, 0), {floor_div(spare, 2)}, {spare - floor_div(spare, 2)});
}

Value short_time_spectra(Real x, std::int64_t n_fft, std::optional<std::int64_t> hop_length, const OptionalReal& window,
                         bool center, const std::string& pad_mode, bool normalized, bool onesided) {
  ops::expect_rank(x, 1);
  if (n_fft < 1) fail("n_fft must be at least 1, not ", n_fft);
  const bool reflects = option<bool>("pad_mode", pad_mode, {{"reflect", true}, {"constant", false}});
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  Value signal = ops::reshape(x, {product(shape), x.dim(-1), 1});
  if (center) {
    const Shape margin{0, n_fft / 2, 0};
    signal = reflects ? ops::with_mirror_images(signal, margin, margin, 1)
                      : ops::pad(signal, ops::scalar_like(x, 0), margin, margin);
  }
  Value y = ops::short_time_fourier_transform(signal, frame_window(x, window, n_fft), hop_length.value_or(n_fft / 4),
                                              onesided ? Spectrum::kHalf : Spectrum::kWhole);
  if (normalized) y = y / ops::sqrt(length_like(y, n_fft));
  shape.insert(shape.end(), {y.dim(2), y.dim(1), 2});
  return ops::reshape(ops::move_axis(y, 1, 2), shape);
}

}  // namespace

Section signal_section() {
  return {
      "Fourier transforms",
      "A complex tensor has a last axis of two, for the real and imaginary parts, which `axis` does not count. The "
      "signal is cut or padded with zeros to `n` along `axis`. `norm` names the direction that divides by `n`: "
      "`\"backward\"`, `\"forward\"`, or `\"ortho\"` for `sqrt(n)` in both.",
      {
          {"fft_pairs(x, n=None, axis=-1, norm=\"backward\")",
           "The discrete Fourier transform, from complex to complex.", transformed_signal<Spectrum::kWhole, false>},
          {"ifft_pairs(x, n=None, axis=-1, norm=\"backward\")", "The inverse of `fft_pairs`.",
           transformed_signal<Spectrum::kWhole, true>},
          {"rfft_pairs(x, n=None, axis=-1, norm=\"backward\")",
           "The first `n // 2 + 1` complex bins of the transform of a real `x`.",
           transformed_signal<Spectrum::kHalf, false>},
          {"irfft_pairs(x, n=None, axis=-1, norm=\"backward\")",
           "The inverse of `rfft_pairs`, from complex to real. `n` defaults to `2 * (bins - 1)`.",
           transformed_signal<Spectrum::kHalf, true>},
          {"stft(x, n_fft, hop_length=None, window=None, center=True, pad_mode=\"reflect\", normalized=False, "
           "onesided=True)",
           "The transforms of frames of a real signal `[..., T]`, as `[..., bins, frames, 2]`. Frames have `n_fft` "
           "samples and are `hop_length` apart, by default `n_fft // 4`. Each is multiplied by `window`, which is "
           "centred among zeros if it is shorter. `center` first pads both ends by `n_fft // 2`, with `\"reflect\"` or "
           "`\"constant\"`. `normalized` divides by `sqrt(n_fft)`, and `onesided` keeps `n_fft // 2 + 1` bins.",
           short_time_spectra},
      }};
}

}  // namespace kiln::trace
