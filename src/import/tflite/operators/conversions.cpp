// Changes of element type, and spectra.
#include <cmath>

#include "import/speech.h"
#include "import/tflite/operators/operators.h"
#include "ops/fourier.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum DType;

Value cast_operator(Call& call) {
  call.ignore({"from", "to"});
  const Value x = call.input(0);
  const bool from_complex = call.operand(0).kind == Declared::Kind::kComplex;
  const bool to_complex = call.result().kind == Declared::Kind::kComplex;
  if (from_complex == to_complex) return cast(x, call.result().dtype);
  return to_complex ? complex_of(x, scalar_like(x, 0)) : cast(complex_parts(x)[0], call.result().dtype);
}

DType unsigned_like(DType dtype) { return *parse_dtype(cat("uint", 8 * size_of(dtype))); }

/// A narrower type has a new last axis, with the low bytes first; a wider one takes such an axis away.
Value bitcast_operator(Call& call) {
  const DType to = call.result().dtype;
  const Value x = call.input(0);
  const std::int64_t from_bits = 8 * size_of(x.dtype());
  const std::int64_t to_bits = 8 * size_of(to);
  if (from_bits == to_bits) return bitcast(x, to);
  const auto [narrow, wide] = std::minmax(from_bits, to_bits);
  const Value bits = cast(bitcast(x, unsigned_like(x.dtype())), kUint64);
  const Value places = cast(iota(call.graph(), wide / narrow) * narrow, kUint64);
  const Value moved = to_bits < from_bits ? shift_right(expand_dims(bits, {-1}), places)
                                          : reduce(Function::kOr, shift_left(bits, places), {-1});
  return bitcast(cast(moved, unsigned_like(to)), to);
}

Value quantize_operator(Call& call) {
  const Declared& from = call.operand(0);
  const Declared& to = call.result();
  if (is_float(from.dtype)) return quantized(call.number(0), to);
  return as_codes(rescale(centered(call, 0), from.scale() / to.scale()), to);
}

Value dequantize_operator(Call& call) { return is_float(call.operand(0).dtype) ? call.number(0) : call.dequantized(0); }

/// The range moves a little, so that zero is one of its levels.
Value fake_quantize(Call& call) {
  const float least = call.flag("narrow_range") ? 1 : 0;
  const float greatest = std::ldexp(1, call.option("bits")) - 1;
  const float low = call.real("min", 0);
  const float step = (float(call.real("max", 0)) - low) / (greatest - least);
  if (!(step > 0) || greatest <= least) fail("its range or its number of bits is not positive");
  const float zero = std::clamp(std::round(least - low / step), least, greatest);
  const float first = (least - zero) * step;
  const Value above = clamp(call.number(0), first, (greatest - zero) * step) - first;
  return round_half_away(above / step) * step + first;
}

Value real_transform(Call& call) {
  const Shape lengths = call.evaluator().extents(call.input(1));
  if (lengths.size() != 2) fail("expected two lengths, not ", lengths);
  Value x = fourier_transform(expand_dims(call.number(0), {-1}), -2, lengths[1], Spectrum::kHalf);
  // The converter writes a transform of one axis as that of an image with one row.
  if (lengths[0] != 1 || x.dim(-3) != 1) x = fourier_transform(x, -3, lengths[0], Spectrum::kWhole);
  const auto part = [&](int which) { return squeeze(slice_axis(x, -1, which, 1), {-1}); };
  const Value real = part(0);
  return complex_of(real, part(1));
}

Value magnitude(Call& call) {
  const Values parts = complex_parts(call.input(0));
  // The square of a float32 cannot overflow a float64.
  const Value real = cast(parts[0], kFloat64);
  const Value imaginary = cast(parts[1], kFloat64);
  return sqrt(real * real + imaginary * imaginary);
}

}  // namespace

Operators conversion_operators() {
  return {
      {"BITCAST", bitcast_operator},
      {"CAST", cast_operator},
      {"COMPLEX_ABS", magnitude},
      // Sparse weights are made dense as they are read.
      {"DENSIFY", +[](Call& call) { return call.input(0); }},
      {"DEQUANTIZE", dequantize_operator},
      {"FAKE_QUANT", fake_quantize},
      {"IMAG", +[](Call& call) { return complex_parts(call.input(0))[1]; }},
      {"QUANTIZE", quantize_operator},
      {"REAL", +[](Call& call) { return complex_parts(call.input(0))[0]; }},
      {"RFFT2D", real_transform},
  };
}

Operators custom_speech_operators() {
  return {
      {"AudioSpectrogram", +[](Call& call) { return audio_spectrogram(call); }},
      {"Mfcc", +[](Call& call) { return mel_cepstrum(call); }},
  };
}

}  // namespace kiln::tflite
