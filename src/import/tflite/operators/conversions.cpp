// Changes of element type, and spectra.
#include <cmath>

#include "import/speech.h"
#include "import/tflite/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/fourier.h"
#include "ops/reinterpret.h"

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
  return to_complex ? complex_of({x, scalar_like(x, 0)}) : cast(complex_parts(x).real, call.result().dtype);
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
  return complex_of(Complex::from_pairs(x));
}

}  // namespace

Operators conversion_operators() {
  return {
      {"BITCAST", +[](Call& call) { return reinterpret(call.input(0), call.result().dtype); }},
      {"CAST", cast_operator},
      {"COMPLEX_ABS", +[](Call& call) { return complex_parts(call.input(0)).magnitude(); }},
      // Sparse weights are made dense as they are read.
      {"DENSIFY", +[](Call& call) { return call.input(0); }},
      {"DEQUANTIZE", dequantize_operator},
      {"FAKE_QUANT", fake_quantize},
      {"IMAG", +[](Call& call) { return complex_parts(call.input(0)).imaginary; }},
      {"QUANTIZE", quantize_operator},
      {"REAL", +[](Call& call) { return complex_parts(call.input(0)).real; }},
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
