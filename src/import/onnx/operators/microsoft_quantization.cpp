// What ONNX Runtime's quantisers write. Each is what it would be between DequantizeLinear and QuantizeLinear.
#include "import/onnx/operators/operators.h"

#include "import/shaping.h"

#include "ops/fixed_point.h"
#include "ops/normalization.h"
#include "ops/quantization.h"
#include "ops/rearranging.h"

namespace kiln::onnx {
namespace {

using namespace ops;
using enum DType;

/// One for the whole tensor, or one for each position along its last axis.
Value parameter(Value given) { return given && product(given.shape()) == 1 ? as_scalar(given) : given; }

/// The inputs from `first` on are codes, their scale and their zero point.
Value numbers(Call& call, std::size_t first) {
  const Value codes = call.input(first);
  const Value scale = parameter(call.input(first + 1));
  return dequantize(codes, scale, parameter(call.optional_input(first + 2)), kFloat32);
}

/// The scale of the result is the input at `position`, and its zero point the next.
Value codes(Call& call, Value x, std::size_t position, DType dtype) {
  const Value scale = as_scalar(call.input(position));
  const Value zero = parameter(call.optional_input(position + 1));
  return quantize(x, scale, zero, zero ? zero.dtype() : dtype);
}

/// ONNX Runtime scales each operand to the steps of the result, which decides the ties.
Value added(Call& call) {
  const auto steps = [&](std::size_t first) {
    const Value ratio = as_scalar(call.input(first + 1)) / as_scalar(call.input(6));
    return dequantize(call.input(first), ratio, parameter(call.optional_input(first + 2)), kFloat32);
  };
  const Value first = steps(0);
  return to_codes(first + steps(3), parameter(call.optional_input(7)), call.input(0).dtype());
}

Value multiplied(Call& call) {
  const Value first = numbers(call, 0);
  return codes(call, first * numbers(call, 3), 6, call.input(0).dtype());
}

template <Value (*kFunction)(Call&, Value)>
Value of_one(Call& call) {
  return codes(call, kFunction(call, numbers(call, 0)), 3, call.input(0).dtype());
}

Value logistic(Call& /*call*/, Value x) { return sigmoid(x); }
Value leaky(Call& call, Value x) { return where(less(x, scalar_like(x, 0)), x * call.real("alpha", 0.01), x); }

Value normalized(Call& call, Value x) {
  const std::int64_t axis = normalize_axis(call.integer("axis", -1), x.rank());
  if (call.integer("opset") >= 13) return softmax(x, {axis});
  return reshape(softmax(merge_axes(x, axis, x.rank() - 1), {axis}), x.shape());
}

Value global_average(Call& call, Value x) {
  expect_rank(x, 3);
  const bool is_last = call.flag("channels_last");
  return mean(x, axes_between(2 - is_last, x.rank() - is_last), kKeepDims);
}

Value average(Call& call, Value x) {
  if (call.flag("channels_last")) unsupported("channels_last is not supported");
  // ONNX Runtime then counts what hangs over the padding, and AveragePool does not.
  if (call.flag("ceil_mode") && call.flag("count_include_pad"))
    unsupported("ceil_mode with count_include_pad is not supported");
  return average_pooled(call, x);
}

Value joined(Call& call) {
  Values parts;
  for (std::size_t first = 2; first < call.input_count(); first += 3) parts.push_back(numbers(call, first));
  return codes(call, concat(parts, call.integer("axis")), 0, call.input(2).dtype());
}

Value chosen(Call& call) {
  const Values choices{numbers(call, 1), numbers(call, 4)};
  return codes(call, where(call.input(0), choices[0], choices[1]), 7, call.input(1).dtype());
}

Value gemm(Call& call) {
  const auto operand = [&](std::size_t first, const char* option) {
    const Value given = call.input(first);
    if (given.rank() != 2) fail("expected a matrix, not ", given.shape());
    return centered(call.flag(option) ? transpose(given, {1, 0}) : given, parameter(call.optional_input(first + 2)));
  };
  const Value a = operand(0, "transA");
  Value sums = matmul(a, operand(3, "transB"));
  if (const Value bias = call.optional_input(6)) sums = sums + broadcast_to(bias, sums.shape());
  const Value scale = as_scalar(call.input(1)) * call.real("alpha", 1);
  const Value y = dequantize(sums, scale * parameter(call.input(4)), {}, kFloat32);
  return call.optional_input(7) ? codes(call, y, 7, call.input(0).dtype()) : y;
}

/// `a` has been centred. The scale of B is the input at `scale`, and the bias follows its zero point.
Value scaled_product(Call& call, Value a, Value a_scale, std::size_t scale, std::size_t zero) {
  const Value sums = matmul(a, centered(call.input(1), parameter(call.optional_input(zero))));
  const Value b_scale = parameter(call.input(scale));
  const Value y = dequantize(sums, cast(a_scale, kFloat32) * cast(b_scale, kFloat32), {}, b_scale.dtype());
  const Value bias = call.optional_input(zero + 1);
  return bias ? y + bias : y;
}

Value dynamic_product(Call& call) {
  const Values a = quantize_dynamically(call.input(0));
  return scaled_product(call, centered(a[0], a[2]), a[1], 2, 3);
}

Value integer_product(Call& call) {
  const Value a = centered(call.input(0), parameter(call.optional_input(4)));
  return scaled_product(call, a, parameter(call.input(2)), 3, 5);
}

std::int64_t bits_of_codes(Call& call) {
  const std::int64_t bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) unsupported("codes of ", bits, " bits are not supported");
  return bits;
}

/// The first `count` codes of each row of bytes, the low bits first. With no zero point they are centred on the middle
/// of their range, so flipping their top bits makes them signed numbers.
Value unpacked(Value bytes, std::int64_t bits, const Dim& count, bool has_zero_point = true) {
  if (bytes.dtype() != kUint8) fail("expected packed uint8, not ", bytes.type());
  const int top_bits = bits == 2 ? 0xAA : bits == 4 ? 0x88 : 0x80;
  if (!has_zero_point) bytes = map(Function::kXor, {bytes, scalar_like(bytes, top_bits)});
  const DType dtype = *parse_dtype(cat(has_zero_point ? "uint" : "int", bits));
  Values fields;
  for (std::int64_t low = 0; low < 8; low += bits) fields.push_back(cast(shift_right(bytes, low), dtype));
  const Value all = merge_axes(stack(fields, -1), bytes.rank() - 1, bytes.rank());
  require(all.graph(), min(all.dim(-1) - count, 0), {bytes.shape(), " is too short for ", count, " codes in a row"});
  return slice_axis(all, -1, 0, count);
}

/// `scales` has one for each block along `axis`, and so has `zeros`, which may be floats or null.
Value from_blocks(Call& call, Value given, Value scales, Value zeros, std::int64_t axis) {
  const std::int64_t block = call.integer("block_size", 128);
  if (block < 1) fail("block_size must be positive");
  const auto for_each = [&](Value x) { return spread(x, given, axis, block); };
  if (!zeros || !is_float(zeros.dtype())) return dequantize(given, for_each(scales), for_each(zeros), scales.dtype());
  return cast((cast(given, kFloat32) - cast(for_each(zeros), kFloat32)) * cast(for_each(scales), kFloat32),
              scales.dtype());
}

Value product_with_bits(Call& call) {
  // It allows less precision, and does not ask for it.
  call.ignore("accuracy_level");
  const std::int64_t bits = bits_of_codes(call);
  const std::int64_t depth = call.integer("K");
  const std::int64_t columns = call.integer("N");
  if (depth < 1 || columns < 1) fail("K and N must be positive");
  const auto by_column = [&](Value x) { return reshape_to(x, {columns, -1}); };

  const Value scales = by_column(call.input(2));
  Value zeros = call.optional_input(3);
  if (zeros) zeros = is_float(zeros.dtype()) ? by_column(zeros) : unpacked(by_column(zeros), bits, scales.dim(1));
  const Value matrix =
      from_blocks(call, unpacked(by_column(call.input(1)), bits, depth, bool(zeros)), scales, zeros, 1);
  const Value y = matmul(call.input(0), transpose(matrix, {1, 0}));
  const Value bias = call.optional_input(5);
  return bias ? y + bias : y;
}

Value gather_from_blocks(Call& call) {
  const std::int64_t bits = bits_of_codes(call);
  const Value scales = call.input(2);
  Value table = call.input(0);
  Value zeros = call.optional_input(3);
  if (table.dtype() == kUint8) {
    expect_rank(table, 1);
    table = unpacked(table, bits, table.dim(-1) * (8 / bits), bool(zeros));
    if (zeros) zeros = unpacked(zeros, bits, scales.dim(-1));
  }
  const Value all = from_blocks(call, table, scales, zeros, call.integer("quantize_axis", 1));
  return take(all, call.input(1), call.integer("gather_axis", 0));
}

}  // namespace

Operators microsoft_quantization_operators() {
  return {
      {"com.microsoft.DynamicQuantizeMatMul", dynamic_product},
      {"com.microsoft.GatherBlockQuantized", gather_from_blocks},
      {"com.microsoft.MatMulIntegerToFloat", integer_product},
      {"com.microsoft.MatMulNBits", product_with_bits},
      {"com.microsoft.QGemm", gemm},
      {"com.microsoft.QLinearAdd", added},
      {"com.microsoft.QLinearAveragePool", of_one<average>},
      {"com.microsoft.QLinearConcat", joined},
      {"com.microsoft.QLinearGlobalAveragePool", of_one<global_average>},
      {"com.microsoft.QLinearLeakyRelu", of_one<leaky>},
      {"com.microsoft.QLinearMul", multiplied},
      {"com.microsoft.QLinearSigmoid", of_one<logistic>},
      {"com.microsoft.QLinearSoftmax", of_one<normalized>},
      {"com.microsoft.QLinearWhere", chosen},
  };
}

}  // namespace kiln::onnx
