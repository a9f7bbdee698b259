#include "import/tensorflow/tensor_list.h"

#include <algorithm>

#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/requirements.h"
#include "support/error.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum TensorList::Storage;

Shape row_shape(Value table) { return {table.shape().begin() + 1, table.shape().end()}; }

Shape with_rows_of(const Dim& count, Shape row) {
  row.insert(row.begin(), count);
  return row;
}

Outline outline_from(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// Cut short, or with rows of zeros at its end.
Value resize_rows(Value table, const Dim& size) {
  const Dim& length = table.dim(0);
  const Shape none(table.rank());
  const Shape after = with_rows_of(max(size - length, 0), Shape(table.rank() - 1));
  const Value padded = provably_at_most(size, length) ? table : pad(table, scalar_like(table, 0), none, after);
  return slice_axis(padded, 0, 0, size);
}

Dim position_within(Draft& draft, Value index, const Dim& length) {
  const Dim position = draft.evaluator().extents(as_scalar(index))[0];
  require(draft.graph(), max(position + 1 - length, 0), {"a list of ", length, " has no element ", position});
  return position;
}

/// An element that was never written is empty, and counts as zeros of the shape that the others have.
Value stack_written(const Sequence& all, const Outline& outline) {
  const Value shapes = shapes_of(all);
  const Value largest = maximum(reduce(Function::kMax, shapes, {0}), scalar_like(shapes, 0));
  const Value is_written = cast(reduce(Function::kMul, shapes, {1}), DType::kBool);
  const Value written = compact(is_written);
  require_all(equal(gather(shapes, {written}), largest), {"cannot stack elements that differ in shape"});
  Shape element;
  for (const std::optional<Dim>& extent : outline) {
    element.push_back(extent ? *extent : bind(as_scalar(slice_axis(largest, 0, std::ssize(element), 1)), "extent"));
  }
  const Value zeros = full(shapes.graph(), {all.data.dtype(), with_rows_of(all.length(), element)}, 0);
  return scatter(zeros, reshape(all.data, with_rows_of(written.dim(0), element)), {written});
}

bool may_be_equal(const Shape& a, const Shape& b) {
  const auto may = [](const Dim& x, const Dim& y) {
    return !provably_at_most(x + 1, y) && !provably_at_most(y + 1, x);
  };
  return std::ranges::equal(a, b, may);
}

TensorList holding(TensorList list, TensorList::Storage storage, Item contents) {
  list.storage = storage;
  list.contents = std::move(contents);
  return list;
}

/// A list with no elements is as good as blank.
TensorList ready_for(Draft& draft, const TensorList& list, DType dtype, const Shape& element) {
  if (dtype != list.dtype()) fail("a list of ", list.dtype(), " cannot hold ", dtype);
  if (list.storage != kBlank && list.length() != 0) return list;
  return holding(list, kTable, full(draft.graph(), {dtype, with_rows_of(list.length(), element)}, 0));
}

}  // namespace

TensorList TensorList::blank(Draft& draft, DType dtype, const Dim& length, ElementShape declared) {
  return {kBlank, full(draft.graph(), {dtype, {length, 0}}, 0), std::move(declared)};
}

TensorList TensorList::of_parts(Draft& draft, Value x, Value sizes) {
  expect_rank(x, 1);
  if (sizes.rank() != 1) fail("the sizes of the parts must be a vector, not ", sizes.type());
  const Shape known = draft.evaluator().known_dims(sizes).value_or(Shape());
  if (!known.empty() && std::ranges::count(known, known[0]) == known.size()) {
    return of_rows(reshape(x, with_rows_of(sizes.dim(0), with_rows_of(known[0], row_shape(x)))));
  }
  Outline outline = outline_from(x.shape());
  outline[0].reset();
  return {kRagged, Packed{split(x, 0, cast(sizes, DType::kInt64)), outline}};
}

Dim TensorList::length() const {
  return storage == kRagged ? length_of(contents) : std::get<Value>(contents.content).dim(0);
}

Outline TensorList::outline() const {
  if (storage != kRagged) return outline_from(row_shape(std::get<Value>(contents.content)));
  const std::optional<Outline>& common = std::get<Packed>(contents.content).outline;
  if (!common) unsupported("the elements of a list must have one rank");
  return *common;
}

TensorList TensorList::stored_as(Draft& draft, Storage wanted, const Shape& element) const {
  if (wanted == storage) return *this;
  const TensorList table = ready_for(draft, *this, dtype(), element);
  if (wanted == kTable) return table;
  return holding(table, kRagged, Packed{unstack(tensor_in(draft, table.contents)), table.outline()});
}

TensorList TensorList::filled(Draft& draft, const ElementShape& hint) const {
  if (storage != kBlank) return *this;
  Outline known = hint.value_or(declared.value_or(Outline(1)));
  Shape element;
  for (std::size_t axis = 0; axis < known.size(); ++axis) {
    if (!known[axis] && declared && declared->size() == known.size()) known[axis] = (*declared)[axis];
    if (!known[axis]) fail("nothing has been written to its list, and the shape of the elements is not known");
    element.push_back(*known[axis]);
  }
  return stored_as(draft, kTable, element);
}

Value TensorList::at(Draft& draft, Value index) const {
  if (must_be_stacked) throw ListIsNotStacked();
  if (storage == kRagged) return element_of(draft, contents, position_within(draft, index, length()));
  return gather(tensor_in(draft, contents), {as_scalar(index)});
}

Value TensorList::stacked(Draft& draft) const {
  return storage == kRagged ? stack_written(packed(draft, contents).sequence, outline()) : tensor_in(draft, contents);
}

Values TensorList::concatenated(Draft& draft) const {
  if (must_be_stacked) throw ListIsNotStacked();
  if (outline().empty()) fail("scalars cannot be concatenated");
  if (storage == kRagged) {
    const Sequence all = packed(draft, contents).sequence;
    return {concatenate(all, outline(), 0), flattened(slice_axis(shapes_of(all), 1, 0, 1))};
  }
  const Value table = tensor_in(draft, contents);
  Shape shape = row_shape(table);
  shape[0] = shape[0] * length();
  return {reshape(table, shape), broadcast_to(dimension(draft.graph(), table.dim(1)), {length()})};
}

TensorList TensorList::resized(Draft& draft, const Dim& size) const {
  if (size == length()) return *this;
  if (storage != kRagged) return holding(*this, storage, resize_rows(tensor_in(draft, contents), size));
  // The new elements are empty along their first axis.
  Outline common = outline();
  if (common.empty()) return holding(*this, kTable, resize_rows(stacked(draft), size));
  common[0].reset();
  Shape least;
  for (const std::optional<Dim>& extent : common) least.push_back(extent.value_or(0));
  const Sequence all = packed(draft, contents).sequence;
  const Value shapes = maximum(resize_rows(shapes_of(all), size), dimensions(draft.graph(), least));
  const Dim total = bind(sum(reduce(Function::kMul, shapes, {1}), {0}), "elements");
  return holding(*this, kRagged, Packed{sequence_of(slice_axis(all.data, 0, 0, total), shapes), common});
}

TensorList TensorList::with(Draft& draft, Value index, Value element, bool will_be_stacked) const {
  TensorList list = ready_for(draft, *this, element.dtype(), element.shape());
  if (list.storage == kTable) {
    const Value table = tensor_in(draft, list.contents);
    const bool is_proved = row_shape(table) == element.shape();
    if (is_proved || (will_be_stacked && may_be_equal(row_shape(table), element.shape()))) {
      list.must_be_stacked |= !is_proved;
      return holding(list, kTable, scatter(table, element, {as_scalar(index)}));
    }
  }
  if (list.outline().size() != element.rank()) unsupported("the elements of a list must have one rank");
  const Packed all = packed(draft, list.stored_as(draft, kRagged, {}).contents);
  const Dim position = position_within(draft, index, length());
  const Form common = *common_form(form_of(all), form_of(List{element.dtype(), {element}}));
  return holding(list, kRagged, Packed{insert(erase(all.sequence, position), element, position), common.outline});
}

TensorList TensorList::with_rows(Draft& draft, Value indices, Value rows) const {
  expect_rank(rows, 1);
  const TensorList list = ready_for(draft, *this, rows.dtype(), row_shape(rows));
  if (rows.dim(0) == length() && counts_up_to(draft.evaluator(), indices, length())) return holding(list, kTable, rows);
  if (list.storage == kRagged) unsupported("it scatters into a list whose elements differ in shape");
  return holding(list, kTable, scatter(list.stacked(draft), rows, {indices}));
}

bool TensorList::operator==(const TensorList& other) const {
  const auto parts = [](const TensorList& list) {
    const auto* all = std::get_if<Packed>(&list.contents.content);
    return all ? Values{all->sequence.data, all->sequence.table} : Values{std::get<Value>(list.contents.content)};
  };
  return storage == other.storage && parts(*this) == parts(other);
}

bool counts_up_to(Evaluator& evaluator, Value indices, const Dim& count) {
  if (indices.shape() != Shape{count}) return false;
  const auto is_all = [&](Value x, std::int64_t number) {
    return x->is(Primitive::kBroadcast) && evaluator.known_integers(x->operands[0]) == Ints{number};
  };
  // A range is an iota times its step, plus its start.
  while (indices->is(Function::kCast) || (indices->is(Function::kAdd) && is_all(indices->operands[1], 0)) ||
         (indices->is(Function::kMul) && is_all(indices->operands[1], 1))) {
    if (size_of(indices.dtype()) < size_of(DType::kInt32) || is_float(indices.dtype())) return false;
    indices = indices->operands[0];
  }
  if (indices->is(Primitive::kIota)) return true;
  const std::optional<Ints> known = evaluator.known_integers(indices);
  return known && known == axes_between(0, std::ssize(*known));
}

}  // namespace kiln::tensorflow
