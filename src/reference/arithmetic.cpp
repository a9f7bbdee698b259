#include "reference/arithmetic.h"

#include <algorithm>
#include <bit>
#include <map>

#include "reference/functions.h"
#include "reference/rows.h"
#include "support/error.h"

namespace kiln::reference {
namespace {

constexpr std::int64_t kByteValues = 256;

template <typename To, typename From>
void convert_row(Row row) {
  for (std::int64_t i = 0; i < row.length; ++i) row.set(i, static_cast<To>(row.get<From>(1, i)));
}

std::function<void(Row)> conversion(DType from, DType to) {
  using enum DType;
  if (from == kFloat32 && to == kFloat64) return convert_row<double, float>;
  if (from == kFloat64 && to == kFloat32) return convert_row<float, double>;
  if (from == kInt32 && to == kInt64) return convert_row<std::int64_t, std::int32_t>;
  if (from == kInt64 && to == kInt32) return convert_row<std::int32_t, std::int64_t>;
  if ((from == kInt64 || from == kUint64) && (to == kInt8 || to == kUint8))
    return convert_row<std::uint8_t, std::uint64_t>;
  if (from == kUint64 && to == kFloat64) return convert_row<double, std::uint64_t>;
  return [=](Row row) {
    for (std::int64_t i = 0; i < row.length; ++i) {
      if (is_float(from)) {
        write_float(to, row.at(0, i), read_float(from, row.at(1, i)));
      } else if (from == kUint64 && is_float(to)) {
        write_float(to, row.at(0, i), static_cast<float>(row.get<std::uint64_t>(1, i)));
      } else {
        write_integer(to, row.at(0, i), read_integer(from, row.at(1, i)));
      }
    }
  };
}

Array compute(DType to, Arrays operands, const std::function<void(Row)>& function) {
  Array result = allocate(to, operands[0].shape);
  operands.insert(operands.begin(), result);
  for_each_row(operands, function);
  return result;
}

template <typename Bits>
std::function<void(Row)> look_up_in(const Array& table) {
  return [table](Row row) {
    const auto* entries = reinterpret_cast<const Bits*>(table.data);
    for (std::int64_t i = 0; i < row.length; ++i) row.set(i, entries[row.get<std::uint8_t>(1, i)]);
  };
}

/// Quantised weights are long, and a function of a byte has few values.
bool is_worth_table(const Array& x) { return size_of(x.dtype) == 1 && x.size() > 16 * kByteValues; }

Array by_table(const Array& x, const std::function<Array(const Array&)>& function) {
  const Array bytes = allocate(x.dtype, {kByteValues});
  for (int i = 0; i < kByteValues; ++i) *bytes.at(i) = static_cast<std::byte>(i);
  const Array table = clone(function(bytes));
  const std::array by_size{look_up_in<std::uint8_t>, look_up_in<std::uint16_t>, look_up_in<std::uint32_t>,
                           look_up_in<std::uint64_t>};
  return compute(table.dtype, {x}, by_size[std::countr_zero<std::uint64_t>(size_of(table.dtype))](table));
}

/// A broadcast or a window is not expanded: the memory under it is converted, and viewed in the same way.
Array cast(const Array& x, DType to) {
  if (x.dtype == to) return x;
  std::int64_t first = 0;
  std::int64_t span = 1;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t reach = (x.shape[axis] - 1) * x.strides[axis];
    first += std::min<std::int64_t>(reach, 0);
    span += std::abs(reach);
  }
  if (span >= x.size() && is_worth_table(x)) return by_table(x, [&](const Array& bytes) { return cast(bytes, to); });
  if (span >= x.size()) return compute(to, {x}, conversion(x.dtype, to));
  const Array memory = cast({x.dtype, {span}, {1}, x.at(first), x.owner}, to);
  return {to, x.shape, x.strides, memory.at(-first), memory.owner};
}

Array select(const Arrays& operands) {
  const std::int64_t width = size_of(operands[1].dtype);
  return compute(operands[1].dtype, operands, [=](Row row) {
    for (std::int64_t i = 0; i < row.length; ++i) {
      std::memcpy(row.at(0, i), row.at(row.get<std::uint8_t>(1, i) != 0 ? 2 : 3, i), width);
    }
  });
}

/// The widest type of its kind, in which many elements of `dtype` are combined.
DType total_type(DType dtype) { return is_float(dtype) ? DType::kFloat64 : working_type(dtype); }

/// Totals of no elements yet.
Array start_totals(Function combiner, DType dtype, const Ints& shape) {
  return clone(broadcast(cast(to_array(ops::identity_of(combiner, dtype)), total_type(dtype)), shape));
}

/// Views `x`, whose axes have `labels`, with an axis for each of `loops`. It repeats along those that it lacks.
Array along(Array x, const std::string& labels, const std::string& loops, const Ints& extents) {
  Ints strides(loops.size(), 0);
  for (std::size_t axis = 0; axis < labels.size(); ++axis) strides[loops.find(labels[axis])] += x.strides[axis];
  x.shape = extents;
  x.strides = strides;
  return x;
}

template <typename T>
void multiply_add_row(Row row) {
  for (std::int64_t i = 0; i < row.length; ++i) row.set(i, row.get<T>(0, i) + row.get<T>(1, i) * row.get<T>(2, i));
}

void count_bits_row(Row row) {
  for (std::int64_t i = 0; i < row.length; ++i) {
    const int count =
        std::popcount(static_cast<std::uint32_t>(row.get<std::int64_t>(1, i) & row.get<std::int64_t>(2, i)));
    row.set(i, row.get<std::uint64_t>(0, i) + count);
  }
}

RowFunction accumulation(DType dtype, ops::Dot dot) {
  if (dot == ops::Dot::kCommonBits) return count_bits_row;
  return is_float(dtype) ? multiply_add_row<double> : multiply_add_row<std::uint64_t>;
}

}  // namespace

Array map(Function function, const Arrays& operands, DType to) {
  const Array& x = operands[0];
  if (function == Function::kCast) return cast(x, to);
  if (function == Function::kBitcast) return {to, x.shape, x.strides, x.data, x.owner};
  if (function == Function::kSelect) return select(operands);
  if (function == Function::kNot && to == DType::kBool) {
    return map(Function::kEqual, {x, broadcast(to_array(ops::identity_of(Function::kOr, to)), x.shape)}, to);
  }
  if (Array other = operands.back();
      operands.size() == 2 && is_worth_table(x) && other.strides == Ints(other.rank(), 0)) {
    other.shape = other.strides = {};
    return by_table(x, [&](const Array& bytes) { return map(function, {bytes, broadcast(other, bytes.shape)}, to); });
  }
  const DType working = working_type(x.dtype);
  Arrays widened;
  for (const Array& operand : operands) widened.push_back(cast(operand, working));
  const bool compares = info(function).result == FunctionInfo::Result::kBool;
  return cast(compute(compares ? to : working, widened, row_function(function, working)), to);
}

Array reduce(Function combiner, const Array& x, const Ints& axes) {
  Ints kept = x.shape;
  Ints dropped;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) dropped.push_back(x.shape[axis]);
  }
  for (const std::int64_t axis : axes) kept[axis] = 1;
  const Array totals = start_totals(combiner, x.dtype, kept);
  const Array repeated = broadcast(totals, x.shape);
  for_each_row({repeated, repeated, cast(x, totals.dtype)}, row_function(combiner, totals.dtype));
  return cast(reshape(totals, dropped), x.dtype);
}

Array scan(Function combiner, const Array& x, std::int64_t axis) {
  const Array totals = clone(cast(x, total_type(x.dtype)));
  Array layer = totals;
  layer.shape[axis] = 1;
  for (std::int64_t i = 1; i < x.shape[axis]; ++i) {
    const Array before = layer;
    layer.data = layer.at(layer.strides[axis]);
    for_each_row({layer, before, layer}, row_function(combiner, totals.dtype));
  }
  return cast(totals, x.dtype);
}

Array contract(const Array& left, const Array& right, const ops::Einsum& spec, DType to, ops::Dot dot) {
  std::map<char, std::int64_t> extents;
  for (std::int64_t axis = 0; axis < left.rank(); ++axis) extents[spec.left[axis]] = left.shape[axis];
  for (std::int64_t axis = 0; axis < right.rank(); ++axis) extents[spec.right[axis]] = right.shape[axis];
  const auto shape_of = [&](const std::string& labels) {
    Ints shape;
    for (const char label : labels) shape.push_back(extents.at(label));
    return shape;
  };

  const Array totals = start_totals(Function::kAdd, to, shape_of(spec.result));
  const auto widened = [&](const Array& x) { return cast(cast(x, compute_type(to)), totals.dtype); };
  // With the result's axes innermost, no addition waits for the one before.
  const std::string loops = spec.reduced() + spec.result;
  const Ints shape = shape_of(loops);
  for_each_row({along(totals, spec.result, loops, shape), along(widened(left), spec.left, loops, shape),
                along(widened(right), spec.right, loops, shape)},
               accumulation(to, dot));
  return cast(totals, to);
}

Array sparse_product(const Array& blocks, const Array& positions, const Array& offsets, const Array& table) {
  const auto integer = [](const Array& vector, std::int64_t i, std::int64_t end) {
    const std::int64_t value = read_integer(vector.dtype, vector.at(i * vector.strides[0]));
    if (value < 0 || value >= end) fail("the sparse matrix is malformed");
    return value;
  };
  const auto part = [](Array x, int axis, std::int64_t i) {
    x.data = x.at(i * x.strides[axis]);
    x.shape.erase(x.shape.begin() + axis);
    x.strides.erase(x.strides.begin() + axis);
    return x;
  };
  const Array totals = start_totals(Function::kAdd, table.dtype,
                                    {table.shape[0], offsets.shape[0] - 1, blocks.shape[1], table.shape[3]});
  const Arrays wide{cast(blocks, totals.dtype), cast(table, totals.dtype)};
  const Ints shape{table.shape[0], blocks.shape[1], blocks.shape[2], table.shape[3]};
  for (std::int64_t row = 0; row < totals.shape[1]; ++row) {
    const std::int64_t end = integer(offsets, row + 1, blocks.shape[0] + 1);
    for (std::int64_t i = integer(offsets, row, end + 1); i < end; ++i) {
      for_each_row({along(part(totals, 1, row), "brm", "brcm", shape), along(part(wide[0], 0, i), "rc", "brcm", shape),
                    along(part(wide[1], 1, integer(positions, i, table.shape[1])), "bcm", "brcm", shape)},
                   accumulation(table.dtype, ops::Dot::kNone));
    }
  }
  return cast(totals, table.dtype);
}

}  // namespace kiln::reference
