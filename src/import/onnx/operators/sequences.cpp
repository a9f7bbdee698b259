// Operators on sequences and optionals.
#include "import/onnx/operators/operators.h"
#include "ops/rearranging.h"

namespace kiln::onnx {
namespace {

using namespace ops;

/// A longer split is not made a list, since each of its tensors may come to need a kernel.
constexpr std::int64_t kLongestSplit = 256;

/// The input that says where in a sequence of that length, counted from the start. It must be less than `end`.
Dim position_in(Call& call, std::size_t input, const Dim& length, const Dim& end, std::optional<Dim> fallback = {}) {
  const bool is_given = !fallback || call.optional_input(input);
  const Dim given = is_given ? call.evaluator().offsets(as_scalar(call.input(input)))[0] : *fallback;
  const Message outside{"there is no position ", given, " in a sequence of ", length, " tensors"};
  require(call.graph(), min(given + length, 0), outside);
  require(call.graph(), max(given + 1 - end, 0), outside);
  const Dim negative = is_less(given, 0);
  const Dim position = given + negative * length;
  // One symbol keeps the extents that come from it simple.
  return negative.is_constant() ? position : bind(dimension(call.graph(), position), "position");
}

void expect_dtype(Value x, DType dtype) {
  if (x.dtype() != dtype) fail("a sequence of ", dtype, " cannot hold ", x.type());
}

Items construct(Call& call) {
  const Values tensors = call.inputs();
  for (const Value& x : tensors) expect_dtype(x, tensors[0].dtype());
  return {List{tensors[0].dtype(), tensors}};
}

Value sequence_at(Call& call) {
  const Item sequence = call.sequence(0);
  const Dim length = length_of(sequence);
  return element_of(call.draft(), sequence, position_in(call, 1, length, length));
}

Items sequence_insert(Call& call) {
  Item sequence = call.sequence(0);
  const Value x = call.input(1);
  const Form before = form_of(sequence);
  expect_dtype(x, before.dtype);
  const Dim length = length_of(sequence);
  const Dim position = position_in(call, 2, length, length + 1, length);
  if (auto* list = std::get_if<List>(&sequence.content); list && position.is_constant()) {
    list->tensors.insert(list->tensors.begin() + position.value(), x);
    return {sequence};
  }
  const Form after = common_form(before, form_of(List{x.dtype(), {x}})).value_or(Form());
  return {Packed{insert(packed(call.draft(), sequence, x.rank()).sequence, x, position), after.outline}};
}

Items sequence_erase(Call& call) {
  Item sequence = call.sequence(0);
  const Dim length = length_of(sequence);
  const Dim position = position_in(call, 1, length, length, -1);
  if (auto* list = std::get_if<List>(&sequence.content); list && position.is_constant()) {
    list->tensors.erase(list->tensors.begin() + position.value());
    return {sequence};
  }
  const Packed before = packed(call.draft(), sequence);
  return {Packed{erase(before.sequence, position), before.outline}};
}

Value concat_from_sequence(Call& call) {
  const Item sequence = call.sequence(0);
  const std::int64_t axis = call.integer("axis");
  const bool stacks = call.flag("new_axis");
  require(call.graph(), is_less(length_of(sequence), 1), {"cannot join the tensors of an empty sequence"});
  if (const auto* list = std::get_if<List>(&sequence.content)) {
    const Values parts = call.draft().local(list->tensors);
    return stacks ? stack(parts, axis) : concat(parts, axis);
  }
  const Packed all = packed(call.draft(), sequence);
  return stacks ? move_axis(stack(all.sequence, outline_of(all)), 0, axis)
                : concatenate(all.sequence, outline_of(all), axis);
}

bool suits_a_list(const Dim& count) { return count.is_constant() && count.value() <= kLongestSplit; }

List split_into_list(Value x, std::int64_t axis, const Shape& sizes) {
  Dim start;
  for (const Dim& size : sizes) start = start + size;
  require(x.graph(), start - x.dim(axis), {cat("cannot split axis ", axis, " of "), x.shape(), " into ", sizes});
  List list{x.dtype()};
  start = 0;
  for (const Dim& size : sizes) {
    list.tensors.push_back(slice_axis(x, axis, start, size));
    start = start + size;
  }
  return list;
}

Packed split_at_run_time(Value x, std::int64_t axis, Value sizes) {
  Outline outline(x.shape().begin(), x.shape().end());
  outline[axis].reset();
  return {split(x, axis, cast(sizes, DType::kInt64)), outline};
}

Item split_into_chunks(Value x, std::int64_t axis, const Dim& size) {
  Graph& graph = x.graph();
  require(graph, is_less(size, 1), {"cannot split into parts of the size ", size});
  const Dim count = ceil_div(x.dim(axis), size);
  if (suits_a_list(count)) {
    Shape sizes;
    for (std::int64_t i = 0; i < count.value(); ++i) sizes.push_back(min(size, x.dim(axis) - i * size));
    return split_into_list(x, axis, sizes);
  }
  const Value each = dimension(graph, size);
  const Value starts = iota(graph, count) * each;
  return split_at_run_time(x, axis, minimum(each, dimension(graph, x.dim(axis)) - starts));
}

Item split_into_slices(Value x, std::int64_t axis, bool keeps_axis) {
  if (suits_a_list(x.dim(axis))) {
    List list = split_into_list(x, axis, Shape(x.dim(axis).value(), 1));
    for (Value& part : list.tensors) part = keeps_axis ? part : squeeze(part, {axis});
    return list;
  }
  const Value slices = move_axis(keeps_axis ? expand_dims(x, {axis + 1}) : x, axis, 0);
  return Packed{unstack(slices), Outline(slices.shape().begin() + 1, slices.shape().end())};
}

Items split_to_sequence(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = normalize_axis(call.integer("axis", 0), x.rank());
  const bool keeps_axis = call.flag("keepdims", true);
  const Value sizes = call.optional_input(1);
  if (!sizes) return {split_into_slices(x, axis, keeps_axis)};
  if (sizes.rank() > 1 || !is_integer(sizes.dtype())) fail("cannot split by ", sizes.type());
  if (sizes.rank() == 0) return {split_into_chunks(x, axis, call.evaluator().extents(sizes)[0])};
  if (suits_a_list(sizes.dim(0))) return {split_into_list(x, axis, call.evaluator().extents(sizes))};
  return {split_at_run_time(x, axis, sizes)};
}

Items make_optional(Call& call) {
  Item item = call.optional_item(0);
  if (!item) return {call.nothing_of_type("type")};
  call.ignore("type");
  item.present = presence(call.draft(), item);
  return {item};
}

}  // namespace

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", concat_from_sequence},
      {"Optional", make_optional},
      {"OptionalGetElement", [](Call& call) { return Items{unwrapped(call.draft(), call.item(0))}; }},
      {"OptionalHasElement", [](Call& call) { return presence(call.draft(), call.optional_item(0)); }},
      {"SequenceAt", sequence_at},
      {"SequenceConstruct", construct},
      {"SequenceEmpty", [](Call& call) { return Items{List{call.dtype("dtype", DType::kFloat32)}}; }},
      {"SequenceErase", sequence_erase},
      {"SequenceInsert", sequence_insert},
      {"SequenceLength", [](Call& call) { return dimension(call.graph(), length_of(call.sequence(0))); }},
      {"SplitToSequence", split_to_sequence},
  };
}

}  // namespace kiln::onnx
