// TensorList and TensorArray. An array is a resource, and a number called its flow goes from each write to whatever
// must come after it. Here the contents travel as that flow, which makes an array a list.
#include "import/tensorflow/invocation.h"
#include "import/tensorflow/translator.h"
#include "ops/operands.h"
#include "ops/ops.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

ElementShape element_shape_of(const std::optional<Shape>& extents) {
  if (!extents) return std::nullopt;
  Outline outline;
  for (const Dim& extent : *extents)
    outline.push_back(provably_at_most(0, extent) ? std::optional(extent) : std::nullopt);
  return outline;
}

/// A scalar stands for an unknown rank.
ElementShape shape_input(Invocation& call, std::size_t position) {
  const Value shape = call.tensor(position);
  return shape.rank() == 1 ? element_shape_of(call.evaluator().known_dims(shape)) : std::nullopt;
}

ElementShape declared_shape(Invocation& call, std::string_view attribute = "element_shape") {
  const std::optional<Ints> extents = call.shape_attribute(attribute);
  return extents ? element_shape_of(to_shape(*extents)) : std::nullopt;
}

Dim size_of_list(Invocation& call, Value size) { return call.evaluator().extents(as_scalar(size))[0]; }

Value length_value(Invocation& call, const TensorList& list) {
  return cast(dimension(call.graph(), list.length()), DType::kInt32);
}

/// Long enough to have each of `indices`.
TensorList grown_for(Invocation& call, const TensorList& list, Value indices) {
  const Value count = reduce(Function::kMax, indices, axes_between(0, indices.rank())) + 1;
  const bool is_range = indices.rank() == 1 && counts_up_to(call.evaluator(), indices, indices.dim(0));
  const Dim needed = is_range ? indices.dim(0) : size_of_list(call, maximum(count, scalar_like(count, 0)));
  return list.resized(call.draft(), max(list.length(), needed));
}

Value pick_rows(Invocation& call, const TensorList& list, const ElementShape& hint) {
  const Value table = list.filled(call.draft(), hint).stacked(call.draft());
  const Value indices = call.tensor(1);
  return counts_up_to(call.evaluator(), indices, table.dim(0)) ? table : gather(table, {indices});
}

/// `hint` is for an element with its first axis left open.
Operands join_all(Invocation& call, const TensorList& list, ElementShape hint) {
  if (list.length() == 0 && hint && !hint->empty()) hint->front() = 0;
  const Values joined = list.filled(call.draft(), hint).concatenated(call.draft());
  return {joined.begin(), joined.end()};
}

Operands reserve(Invocation& call) {
  const Dim length = size_of_list(call, call.tensor(1));
  return {TensorList::blank(call.draft(), call.dtype("element_dtype"), length, shape_input(call, 0))};
}

Operands empty_list(Invocation& call) {
  return {TensorList::blank(call.draft(), call.dtype("element_dtype"), 0, shape_input(call, 0))};
}

Operands from_tensor(Invocation& call) {
  expect_rank(call.tensor(0), 1);
  return {TensorList::of_rows(call.tensor(0))};
}

Operands stack_list(Invocation& call) {
  call.ignore("num_elements");
  return {call.list(0).filled(call.draft(), shape_input(call, 1)).stacked(call.draft())};
}

Operands get_item(Invocation& call) {
  return {call.list(0).filled(call.draft(), shape_input(call, 2)).at(call.draft(), call.tensor(1))};
}

Operands write_item(Invocation& call, const TensorList& list, bool grows) {
  const Value index = call.tensor(1);
  return {(grows ? grown_for(call, list, index) : list)
              .with(call.draft(), index, call.tensor(2), call.translator().stacks_lists())};
}

Operands set_item(Invocation& call) {
  return write_item(call, call.list(0), call.flag("resize_if_index_out_of_bounds"));
}

Operands push_back(Invocation& call) {
  const TensorList& list = call.list(0);
  const Value end = dimension(call.graph(), list.length());
  return {list.resized(call.draft(), list.length() + 1)
              .with(call.draft(), end, call.tensor(1), call.translator().stacks_lists())};
}

Operands pop_back(Invocation& call) {
  const TensorList list = call.list(0).filled(call.draft(), shape_input(call, 1));
  require(call.graph(), is_less(list.length(), 1), {"an empty list has no element to pop"});
  const Dim last = list.length() - 1;
  return {list.resized(call.draft(), last), list.at(call.draft(), dimension(call.graph(), last))};
}

Operands scatter_into(Invocation& call, const TensorList& list, Value rows, Value indices) {
  return {grown_for(call, list, indices).with_rows(call.draft(), indices, rows)};
}

Operands scatter_new(Invocation& call) {
  const Value rows = call.tensor(0);
  const bool has_size = call.operands().size() > 3;
  const Dim length = has_size ? size_of_list(call, maximum(call.tensor(3), scalar_like(call.tensor(3), 0))) : 0;
  return scatter_into(call, TensorList::blank(call.draft(), rows.dtype(), length, {}), rows, call.tensor(1));
}

Operands new_array(Invocation& call) {
  call.ignore({"clear_after_read", "identical_element_shapes", "tensor_array_name"});
  const Dim length = size_of_list(call, call.tensor(0));
  TensorList flow = TensorList::blank(call.draft(), call.dtype("dtype"), length, declared_shape(call));
  flow.grows = call.flag("dynamic_size");
  return {Opaque(), flow};
}

Operands read_array(Invocation& call) {
  return {call.list(2).filled(call.draft(), {}).at(call.draft(), call.tensor(1))};
}

Operands scatter_array(Invocation& call) {
  const TensorList& list = call.list(3);
  if (list.grows) return scatter_into(call, list, call.tensor(2), call.tensor(1));
  return {list.with_rows(call.draft(), call.tensor(1), call.tensor(2))};
}

Operands concat_array(Invocation& call) {
  ElementShape hint = declared_shape(call, "element_shape_except0");
  if (hint) hint->emplace(hint->begin());
  return join_all(call, call.list(1), hint);
}

Operands split_array(Invocation& call) {
  TensorList parts = TensorList::of_parts(call.draft(), call.tensor(1), call.tensor(2));
  parts.grows = call.list(3).grows;
  return {parts};
}

}  // namespace

StructuralOperators list_operators() {
  return {
      {"EmptyTensorList", empty_list},
      {"TensorListReserve", reserve},
      {"TensorListFromTensor", from_tensor},
      {"TensorListStack", stack_list},
      {"TensorListGetItem", get_item},
      {"TensorListSetItem", set_item},
      {"TensorListPushBack", push_back},
      {"TensorListPopBack", pop_back},
      {"TensorListLength", [](Invocation& call) { return Operands{length_value(call, call.list(0))}; }},
      {"TensorListResize",
       [](Invocation& call) {
         return Operands{call.list(0).resized(call.draft(), size_of_list(call, call.tensor(1)))};
       }},
      {"TensorListGather",
       [](Invocation& call) { return Operands{pick_rows(call, call.list(0), shape_input(call, 2))}; }},
      {"TensorListScatter", scatter_new},
      {"TensorListScatterV2", scatter_new},
      {"TensorListScatterIntoExistingList",
       [](Invocation& call) { return scatter_into(call, call.list(0), call.tensor(1), call.tensor(2)); }},
      {"TensorListConcat", [](Invocation& call) { return join_all(call, call.list(0), declared_shape(call)); }},
      {"TensorListConcatV2", [](Invocation& call) { return join_all(call, call.list(0), shape_input(call, 1)); }},
      {"TensorListSplit",
       [](Invocation& call) { return Operands{TensorList::of_parts(call.draft(), call.tensor(0), call.tensor(2))}; }},

      {"TensorArrayV3", new_array},
      {"TensorArraySizeV3", [](Invocation& call) { return Operands{length_value(call, call.list(1))}; }},
      {"TensorArrayReadV3", read_array},
      {"TensorArrayWriteV3", [](Invocation& call) { return write_item(call, call.list(3), call.list(3).grows); }},
      {"TensorArrayGatherV3",
       [](Invocation& call) { return Operands{pick_rows(call, call.list(2), declared_shape(call))}; }},
      {"TensorArrayScatterV3", scatter_array},
      {"TensorArrayConcatV3", concat_array},
      {"TensorArraySplitV3", split_array},
      {"TensorArrayCloseV3", [](Invocation&) { return Operands(); }},
  };
}

}  // namespace kiln::tensorflow
