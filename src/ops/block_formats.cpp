// Every value here is a matrix with a row for each block. Bytes and codes are int32.
#include "ops/block_formats.h"

#include <algorithm>

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

using enum DType;

Value part(Value block, std::int64_t first, std::int64_t count) { return slice_axis(block, 1, first, count); }
Value low_bits(Value x, int count) { return map(Function::kAnd, {x, scalar_like(x, (1 << count) - 1)}); }
Value high_bits(Value x, int first) { return map(Function::kShiftRight, {x, scalar_like(x, first)}); }
Value signed_bytes(Value x) { return cast(bitcast(cast(x, kUint8), kInt8), kInt32); }

/// The little-endian number at `offset`, as a float32.
Value number(Value block, std::int64_t offset, DType dtype = kFloat16) {
  const DType bits = dtype == kFloat16 ? kUint16 : kUint32;
  Value word = cast(part(block, offset, 1), bits);
  for (std::int64_t i = 1; i < size_of(dtype); ++i) word = word + cast(part(block, offset + i, 1), bits) * (1 << 8 * i);
  return cast(bitcast(word, dtype), kFloat32);
}

/// Lays out `planes` values of each byte: for each `run` of bytes all their first ones, then their second ones...
template <typename Extract>
Value by_planes(Value bytes, std::int64_t planes, std::int64_t run, Extract extract) {
  const Value runs = reshape(bytes, {bytes.dim(0), floor_div(bytes.dim(1), run), 1, run});
  const Value plane = expand_dims(cast(iota(bytes.graph(), planes), kInt32), {1});
  return reshape(extract(runs, plane), {bytes.dim(0), bytes.dim(1) * planes});
}

Value fields(Value bytes, int bits, std::int64_t run) {
  return by_planes(bytes, 8 / bits, run, [&](Value byte, Value plane) {
    return low_bits(map(Function::kShiftRight, {byte, plane * bits}), bits);
  });
}

Value looked_up(Value codes, const std::vector<double>& table) {
  return gather(constant(codes.graph(), Tensor::of_floats(kFloat32, {std::ssize(table)}, table)), {codes});
}

/// Each byte is a fraction of 256, and these are its first digits in base 3.
Value ternary_digits(Value bytes, std::int64_t count) {
  return by_planes(bytes, count, bytes.dim(1).value(), [](Value byte, Value plane) {
    const Value powers = cast(looked_up(plane, {1, 3, 9, 27, 81}), kInt32);
    return high_bits(low_bits(byte * powers, 8) * 3, 8);
  });
}

Value nonlinear(Value codes) {
  return looked_up(codes, {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});
}

/// Twice the 4-bit float, so its scales are halved.
Value doubled_float4(Value codes) {
  return looked_up(codes, {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});
}

/// One of `shared` for each of `codes`, which take them in equal runs.
Value spread(Value shared, Value codes) { return repeat(shared, 1, floor_div(codes.dim(1), shared.dim(1))); }
Value scaled(Value scales, Value codes) { return spread(scales, codes) * cast(codes, kFloat32); }

Value nibbles(Value block, std::int64_t offset) { return fields(part(block, offset, 16), 4, 16); }
Value five_bits(Value block, std::int64_t offset) {
  return nibbles(block, offset + 4) + fields(part(block, offset, 4), 1, 1) * 16;
}

Value q2_k(Value block) {
  const Value codes = fields(part(block, 16, 64), 2, 32);
  const Value steps = scaled(number(block, 80), low_bits(part(block, 0, 16), 4));
  return scaled(steps, codes) - spread(scaled(number(block, 82), high_bits(part(block, 0, 16), 4)), codes);
}

Value q3_k(Value block) {
  const Value steps = fields(part(block, 96, 8), 4, 8) + fields(part(block, 104, 4), 2, 4) * 16 - 32;
  const Value codes = fields(part(block, 32, 64), 2, 32) + fields(part(block, 0, 32), 1, 32) * 4 - 4;
  return scaled(scaled(number(block, 108), steps), codes);
}

/// Q4_K and Q5_K have eight steps and eight minima of six bits. The last four of each borrow bits from the first four.
Value with_six_bit_scales(Value block, Value codes) {
  const auto six_bits = [&](Value own, Value borrowed) {
    return concat({low_bits(own, 6), borrowed + high_bits(own, 6) * 16}, 1);
  };
  const Value steps = six_bits(part(block, 4, 4), low_bits(part(block, 12, 4), 4));
  const Value minima = six_bits(part(block, 8, 4), high_bits(part(block, 12, 4), 4));
  return scaled(scaled(number(block, 0), steps), codes) - spread(scaled(number(block, 2), minima), codes);
}

Value q4_k(Value block) { return with_six_bit_scales(block, fields(part(block, 16, 128), 4, 32)); }
Value q5_k(Value block) {
  return with_six_bit_scales(block, fields(part(block, 48, 128), 4, 32) + fields(part(block, 16, 32), 1, 32) * 16);
}

Value q6_k(Value block) {
  const Value codes = fields(part(block, 0, 128), 4, 64) + fields(part(block, 128, 64), 2, 32) * 16 - 32;
  return scaled(scaled(number(block, 208), signed_bytes(part(block, 192, 16))), codes);
}

Value iq4_xs(Value block) {
  const Value steps = fields(part(block, 4, 4), 4, 1) + fields(part(block, 2, 2), 2, 1) * 16 - 32;
  return scaled(scaled(number(block, 0), steps), nonlinear(fields(part(block, 8, 128), 4, 16)));
}

Value tq1_0(Value block) {
  const Values digits{ternary_digits(part(block, 0, 32), 5), ternary_digits(part(block, 32, 16), 5),
                      ternary_digits(part(block, 48, 4), 4)};
  return scaled(number(block, 52), concat(digits, 1) - 1);
}

/// The scale is 2^(byte - 128). It is applied in two halves, since the least scales are denormal and their products
/// not.
Value mxfp4(Value block) {
  const auto power_of_two = [](Value exponent) { return bitcast((exponent + 127) * (1 << 23), kFloat32); };
  const Value half = high_bits(part(block, 0, 1), 1);
  const Value partial = scaled(power_of_two(half - 64), doubled_float4(nibbles(block, 1)));
  return scaled(power_of_two(part(block, 0, 1) - half - 64), partial);
}

/// A scale is an unsigned float8_e4m3fn, whose NaN counts as 0.
Value nvfp4(Value block) {
  const Value bytes = part(block, 0, 4);
  const Value exponent = low_bits(high_bits(bytes, 3), 4);
  const Value one = scalar_like(bytes, 1);
  const Value mantissa = low_bits(bytes, 3) + minimum(exponent, one) * 8;
  const Value units = map(Function::kShiftLeft, {mantissa, maximum(exponent, one) - 1});
  const Value scales = cast(where(equal(bytes, scalar_like(bytes, 127)), scalar_like(units, 0), units), kFloat32);
  return scaled(scales / 1024, doubled_float4(fields(part(block, 4, 32), 4, 8)));
}

struct Format {
  std::string_view name;
  std::int64_t elements;
  std::int64_t bytes;
  Value (*decode)(Value block);
};

constexpr Format kFormats[] = {
    {"q1_0", 128, 18, [](Value b) { return scaled(number(b, 0), fields(part(b, 2, 16), 1, 1) * 2 - 1); }},
    {"q2_0", 64, 18, [](Value b) { return scaled(number(b, 0), fields(part(b, 2, 16), 2, 1) - 1); }},
    {"q4_0", 32, 18, [](Value b) { return scaled(number(b, 0), nibbles(b, 2) - 8); }},
    {"q4_1", 32, 20, [](Value b) { return scaled(number(b, 0), nibbles(b, 4)) + number(b, 2); }},
    {"q5_0", 32, 22, [](Value b) { return scaled(number(b, 0), five_bits(b, 2) - 16); }},
    {"q5_1", 32, 24, [](Value b) { return scaled(number(b, 0), five_bits(b, 4)) + number(b, 2); }},
    {"q8_0", 32, 34, [](Value b) { return scaled(number(b, 0), signed_bytes(part(b, 2, 32))); }},
    {"q8_1", 32, 36, [](Value b) { return scaled(number(b, 0), signed_bytes(part(b, 4, 32))); }},
    {"q2_k", 256, 84, q2_k},
    {"q3_k", 256, 110, q3_k},
    {"q4_k", 256, 144, q4_k},
    {"q5_k", 256, 176, q5_k},
    {"q6_k", 256, 210, q6_k},
    {"q8_k", 256, 292, [](Value b) { return scaled(number(b, 0, kFloat32), signed_bytes(part(b, 4, 256))); }},
    {"iq4_nl", 32, 18, [](Value b) { return scaled(number(b, 0), nonlinear(nibbles(b, 2))); }},
    {"iq4_xs", 256, 136, iq4_xs},
    {"tq1_0", 256, 54, tq1_0},
    {"tq2_0", 256, 66, [](Value b) { return scaled(number(b, 64), fields(part(b, 0, 64), 2, 32) - 1); }},
    {"mxfp4", 32, 17, mxfp4},
    {"nvfp4", 64, 36, nvfp4},
};

}  // namespace

Value decode_blocks(Value bytes, std::string_view format, const Shape& shape) {
  const auto* found = std::ranges::find(kFormats, format, &Format::name);
  if (found == std::end(kFormats)) unsupported("the block format ", quote(format), " is not supported");
  if (bytes.dtype() != kUint8 || bytes.rank() != 1) fail("expected a vector of uint8, not ", bytes.type());
  if (shape.empty()) fail("a scalar has no blocks");
  require(bytes.graph(), mod(shape.back(), found->elements),
          {"the rows of ", shape, cat(" are not whole blocks of ", found->elements)});
  const Dim blocks = floor_div(product(shape), found->elements);
  require(bytes.graph(), bytes.dim(0) - blocks * found->bytes,
          {shape, " takes ", blocks * found->bytes, " bytes, not ", bytes.dim(0)});
  return reshape(found->decode(cast(reshape(bytes, {blocks, found->bytes}), kInt32)), shape);
}

}  // namespace kiln::ops
