// Tensor arrays, which Python's lists become where a loop changes them.
#include "import/control_flow.h"
#include "import/paddle/operators/operators.h"
#include "ops/rearranging.h"

namespace kiln::paddle {
namespace {

using namespace ops;

/// A negative one counts from the end. It is required to be less than `limit`.
Dim place_in(Call& call, const Item& array, Value index, const Dim& limit) {
  const Dim given = call.evaluator().offsets(as_scalar(index))[0];
  const Dim place = given + is_less(given, 0) * length_of(array);
  require(call.graph(), is_less(place, 0) + 1 - is_less(place, limit),
          {"the index ", given, " is out of range for an array of ", length_of(array)});
  return place;
}

Value read_element(Call& call, Value index) {
  const Item array = call.sequence(0);
  return element_of(call.draft(), array, place_in(call, array, index, length_of(array)));
}

/// Replaces an element, or adds one at the end.
Items write_element(Call& call) {
  const Item array = call.sequence(0);
  const Value x = call.input(1);
  const Dim length = length_of(array);
  const Dim place = place_in(call, array, call.input(2), length + 1);
  if (const auto* list = std::get_if<List>(&array.content); list && place.is_constant()) {
    Values tensors = list->tensors;
    tensors.resize(max(length, place + 1).value());
    tensors[place.value()] = x;
    return several(tensors);
  }
  const Form added = form_of(List{x.dtype(), {x}});
  const std::optional<Outline> outline = common_form(form_of(array), added)->outline;
  const auto appending = [&](Draft& draft) {
    return Items{Packed{append(packed(draft, array, x.rank()).sequence, draft.local(x)), outline}};
  };
  const auto replacing = [&](Draft& draft) {
    return Items{Packed{insert(erase(packed(draft, array, x.rank()).sequence, place), draft.local(x), place), outline}};
  };
  if (length == 0) return appending(call.draft());
  return choose(call.draft(), equal(dimension(call.graph(), place), dimension(call.graph(), length)), appending,
                replacing);
}

/// Gives the array without an element, and that element.
Items pop_element(Call& call) {
  const Item array = call.sequence(0);
  const Dim place = place_in(call, array, dimension(call.graph(), call.integer("index")), length_of(array));
  const Value element = element_of(call.draft(), array, place);
  const Packed all = packed(call.draft(), array);
  return {Packed{erase(all.sequence, place), all.outline}, element};
}

Value join_elements(Call& call) {
  const Item array = call.sequence(0);
  const std::int64_t axis = call.integer("axis", 0);
  const bool stacks = call.flag("use_stack");
  if (std::holds_alternative<List>(array.content)) {
    return stacks ? stack(call.tensors(0), axis) : concat(call.tensors(0), axis);
  }
  const Packed all = packed(call.draft(), array);
  if (stacks) return move_axis(stack(all.sequence, outline_of(all)), 0, axis);
  return concatenate(all.sequence, outline_of(all), normalize_axis(axis, outline_of(all).size()));
}

Items empty_array(Call& call) {
  call.ignore("dtype");  // it may be undefined, or not that of what is written later
  return {List{call.declared_type().value_or(DType::kFloat32)}};
}

}  // namespace

Items slice_array(Call& call) {
  call.ignore({"axes", "ends"});
  call.ignore_input(2);
  if (call.integers("decrease_axis", Ints()).empty()) unsupported("a range of a tensor array is not supported");
  return {read_element(call, call.list(1, "starts"))};
}

Operators array_operators() {
  return {
      {"array_length", [](Call& call) { return dimensions(call.graph(), {length_of(call.sequence(0))}); }},
      {"array_pop", pop_element},
      {"array_read", [](Call& call) { return read_element(call, call.input(1)); }},
      {"array_to_tensor", join_elements},
      {"array_write", write_element},
      {"create_array", empty_array},
      {"slice_array_dense", [](Call& call) { return read_element(call, call.input(1)); }},
  };
}

}  // namespace kiln::paddle
