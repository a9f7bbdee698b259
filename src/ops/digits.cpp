#include "ops/digits.h"

#include <bit>

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

using enum Function;

/// The powers of the radix from 0 to the size of a group.
Ints powers_of(const Digits& digits) {
  if (digits.radix < 2 || digits.radix > 256) fail("the radix must be from 2 to 256, not ", digits.radix);
  if (digits.group < 1) fail("the size of a group must be positive, not ", digits.group);
  Ints powers{1};
  while (std::ssize(powers) <= digits.group) {
    if (powers.back() > INT64_MAX / digits.radix) {
      fail(digits.group, " digits in base ", digits.radix, " do not fit in 63 bits");
    }
    powers.push_back(powers.back() * digits.radix);
  }
  return powers;
}

std::int64_t bits_of(const Digits& digits) { return std::bit_width<std::uint64_t>(powers_of(digits).back() - 1); }

Value place_values(Graph& graph, const Digits& digits) {
  const Ints powers = powers_of(digits);
  return constant(graph, Tensor::of_integers(DType::kUint64, {digits.group}, std::span(powers).first(digits.group)));
}

Value padded_to(Value x, const Dim& length) {
  Shape after(x.rank());
  after.back() = length - x.dim(-1);
  return pad(x, scalar_like(x, 0), Shape(x.rank()), after);
}

Value with_last_axes(Value x, std::int64_t dropped, const Shape& last) {
  Shape shape(x.shape().begin(), x.shape().end() - dropped);
  shape.insert(shape.end(), last.begin(), last.end());
  return reshape(x, shape);
}

/// Takes each row of `x` as a string of bits, `from` in each element, and cuts it into `count` fields of `to` bits.
Value cut_again(Value x, std::int64_t from, std::int64_t to, const Dim& count) {
  Graph& graph = x.graph();
  const std::int64_t overlapped = (to + from - 1) / from + 1;
  const Value start = expand_dims(iota(graph, count), {1}) * to;
  const Value source = start / from + iota(graph, overlapped);
  const Value parts = take(padded_to(cast(x, DType::kUint64), x.dim(-1) + overlapped), source, -1);

  const Value shift = source * from - start;
  const Value up = cast(maximum(shift, scalar_like(shift, 0)), DType::kUint64);
  const Value down = cast(maximum(-shift, scalar_like(shift, 0)), DType::kUint64);
  const Value fields = reduce(kOr, map(kShiftLeft, {map(kShiftRight, {parts, down}), up}), {-1});
  const Value excess = scalar_like(fields, 64 - to);
  return map(kShiftRight, {map(kShiftLeft, {fields, excess}), excess});
}

}  // namespace

Value pack_digits(Value codes, const Digits& digits, DType word) {
  const std::int64_t bits = bits_of(digits);
  const std::int64_t word_bits = 8 * size_of(word);
  const Dim groups = ceil_div(codes.dim(-1), digits.group);
  codes = with_last_axes(padded_to(cast(codes, DType::kUint64), groups * digits.group), 1, {groups, digits.group});
  const Value numbers = sum(codes * place_values(codes.graph(), digits), {-1});
  return cast(cut_again(numbers, bits, word_bits, ceil_div(groups * bits, word_bits)), word);
}

Value unpack_digits(Value words, const Digits& digits, const Dim& count) {
  const std::int64_t bits = bits_of(digits);
  const std::int64_t word_bits = 8 * size_of(words.dtype());
  const Dim groups = ceil_div(count, digits.group);
  const Dim needed = ceil_div(groups * bits, word_bits);
  require(words.graph(), words.dim(-1) - needed, {count, " codes take ", needed, " words, not ", words.dim(-1)});
  const Value numbers = expand_dims(cut_again(words, word_bits, bits, groups), {-1});
  const Value codes = map(kRem, {numbers / place_values(words.graph(), digits), scalar_like(numbers, digits.radix)});
  return cast(slice_axis(with_last_axes(codes, 2, {groups * digits.group}), -1, 0, count), DType::kUint8);
}

}  // namespace kiln::ops
