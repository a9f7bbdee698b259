// Products of numbers of a few bits. Each is a sum of products of planes of bits, which the compiler packs and counts.
#include "ops/fixed_point.h"
#include "ops/ops.h"
#include "ops/rearranging.h"
#include "trace/library.h"
#include "trace/library/layer_settings.h"

namespace kiln::trace {
namespace {

using namespace ops;
using enum DType;

constexpr std::int64_t kMostBits = 8;

/// The low bits of unsigned numbers, as int32.
struct Planes {
  Planes(Value given, std::int64_t count, const char* name) : count(count) {
    if (is_float(given.dtype())) fail("expected integers or bools, not ", given.type());
    if (count < 1 || count > kMostBits) fail(name, " must be from 1 to ", kMostBits, ", not ", count);
    x = given;
  }

  std::int64_t mask() const { return (1 << count) - 1; }
  Value all() const { return masked(cast(x, kInt32), mask()); }
  Value plane(int bit) const { return masked(shift_right(cast(x, kInt32), bit), 1); }
  static Value masked(Value y, std::int64_t bits) { return map(Function::kAnd, {y, scalar_like(y, bits)}); }

  Value x;
  std::int64_t count;
};

Value packed(Value x, std::int64_t bits, std::int64_t pack_axis, std::int64_t bit_axis, DType word) {
  if (!is_unsigned_integer(word) || is_storage_only(word)) fail("pack_type must be uint8, uint16, uint32 or uint64");
  const std::int64_t width = bits_of(word);
  const Planes planes(move_axis(x, pack_axis, -1), bits, "bits");
  Shape shape = planes.x.shape();
  Shape after(shape.size());
  shape.back() = ceil_div(shape.back(), width);
  after.back() = shape.back() * width - planes.x.dim(-1);
  shape.emplace_back(width);
  const Value shifts = cast(width - 1.0 - iota(x.graph(), width), word);
  Values words;
  for (int bit = 0; bit < bits; ++bit) {
    const Value plane = cast(planes.plane(bit), word);
    const Value rows = reshape(pad(plane, scalar_like(plane, 0), Shape(after.size()), after), shape);
    words.push_back(move_axis(reduce(Function::kOr, shift_left(rows, shifts), {-1}), -1, pack_axis));
  }
  return stack(words, bit_axis);
}

/// `product` sums over axis 1 of the weights and the same `axis` of the data. It also takes one element along those.
Value serial_product(const Planes& data, const Planes& weights, const std::string& mode, std::int64_t axis,
                     const std::function<Value(Value, Value)>& product) {
  const auto [bipolar_data, bipolar_weights] = option<std::pair<bool, bool>>(
      "mode", mode, {{"unsigned", {false, false}}, {"bipolar_weights", {false, true}}, {"bipolar", {true, true}}});
  Value total;
  for (int i = 0; i < data.count; ++i) {
    for (int j = 0; j < weights.count; ++j) {
      const Value part = shift_left(product(data.plane(i), weights.plane(j)), i + j);
      total = total ? total + part : part;
    }
  }
  // If each bit of u stands for -1 or 1, the number is 2u less the mask.
  if (!bipolar_weights) return total;
  const Value data_sums = sum(data.all(), {axis}, kKeepDims);
  const Value weight_sums = sum(weights.all() * 2 - weights.mask(), {1}, kKeepDims);
  const auto ones_like = [](Value x) {
    Shape shape = x.shape();
    shape[0] = x.rank() > 1 ? 1 : shape[0];
    return full(x.graph(), {kInt32, shape}, 1);
  };
  total = total * 2 - product(data_sums, ones_like(weight_sums)) * weights.mask();
  return bipolar_data ? total * 2 - product(ones_like(data_sums), weight_sums) * data.mask() : total;
}

Value dense(Value x, Value weight, std::int64_t data_bits, std::int64_t weight_bits, const std::string& mode) {
  const Message mismatch{"expected x [..., K] and weight [N, K], not ", x.shape(), " and ", weight.shape()};
  require(x.graph(), x.rank() < 1 || weight.rank() != 2, mismatch);
  require(x.graph(), x.dim(-1) - weight.dim(1), mismatch);
  return serial_product({x, data_bits, "data_bits"}, {weight, weight_bits, "weight_bits"}, mode, -1,
                        [](Value a, Value b) { return matmul(a, transpose(b, {1, 0})); });
}

Value convolved(Draft& draft, Value x, Value weight, std::int64_t data_bits, std::int64_t weight_bits,
                const std::string& mode, const Ints& stride, const Argument& padding) {
  if (x.rank() != 4 || weight.rank() != 4) fail("expected four axes each, not ", x.shape(), " and ", weight.shape());
  const Sliding sliding = sliding_over(draft, x, spatial_extents(weight), stride, padding, {1});
  return serial_product({x, data_bits, "data_bits"}, {weight, weight_bits, "weight_bits"}, mode, 1,
                        [&](Value a, Value b) { return conv(a, b, sliding); });
}

}  // namespace

Section bit_serial_section() {
  return {
      "Bit-serial products",
      "Operands are integers or bools, one for each element, of which only the low bits count. Results are int32. With "
      "the `mode` 'unsigned' a bit stands for 0 or 1. With 'bipolar_weights' each bit of a weight stands for -1 or 1, "
      "and "
      "with 'bipolar' each of the data too, which for one bit is XNOR. So give -1 as a 0: `x > 0` makes bits of signs.",
      {
          {"bitpack(x, bits=1, pack_axis=1, bit_axis=2, pack_type='uint32')",
           "Packs `pack_axis` into words, the first element in the top bit and the last word filled with zeros. A new "
           "axis, "
           "`bit_axis` of the result, has a plane for each bit, the least first.",
           packed},
          {"bitserial_dense(x, weight, data_bits=1, weight_bits=1, mode='unsigned')", "`x @ weight.T`.", dense},
          {"bitserial_conv2d(x, weight, data_bits=1, weight_bits=1, mode='unsigned', stride=1, padding=0)",
           "`conv` of [batch, channels, height, width]. Padding counts as 0 in every mode.", convolved},
      }};
}

}  // namespace kiln::trace
