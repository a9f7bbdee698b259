#include "import/item.h"

#include <algorithm>
#include <utility>

#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln {
namespace {

using ops::Outline;

std::optional<Outline> common_outline(std::optional<Outline> a, const std::optional<Outline>& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  for (std::size_t axis = 0; axis < a->size(); ++axis) {
    if ((*a)[axis] != (*b)[axis]) (*a)[axis].reset();
  }
  return a;
}

Outline exactly(Value x) { return {x.shape().begin(), x.shape().end()}; }

Form form_of_content(Value x) { return {.dtype = x.dtype(), .outline = exactly(x)}; }

Form form_of_content(const List& list) {
  Form form{.dtype = list.dtype, .is_sequence = true, .is_empty = list.tensors.empty()};
  if (!form.is_empty) form.outline = exactly(list.tensors[0]);
  for (const Value& x : list.tensors) form.outline = common_outline(form.outline, exactly(x));
  return form;
}

Form form_of_content(const Packed& packed) {
  return {.dtype = packed.sequence.data.dtype(), .is_sequence = true, .outline = packed.outline};
}

Form form_of_content(const Nothing& nothing) {
  return {.dtype = nothing.dtype, .is_sequence = nothing.is_sequence, .is_optional = true, .is_empty = true};
}

/// What travels in place of a tensor that is absent.
Value placeholder(Graph& graph, const Form& form) {
  Shape shape;
  for (const std::optional<Dim>& extent : form.outline.value_or(Outline())) shape.push_back(extent.value_or(0));
  return ops::full(graph, {form.dtype, shape}, 0);
}

}  // namespace

std::string to_string(const Form& form) {
  std::vector<std::string> extents;
  for (const std::optional<Dim>& extent : form.outline.value_or(Outline())) {
    extents.push_back(extent ? to_string(*extent) : "?");
  }
  return cat(form.is_optional ? "optional " : "", form.is_sequence ? "sequence of " : "", form.dtype,
             form.outline ? to_string(extents) : "");
}

Form form_of(const Item& item) {
  Form form = std::visit([](const auto& content) { return form_of_content(content); }, item.content);
  form.is_optional = form.is_optional || item.present;
  return form;
}

Form form_outside(const Draft& region, const Item& item) {
  Form form = form_of(item);
  if (!form.outline) return form;
  for (std::optional<Dim>& extent : *form.outline) {
    if (extent && !region.is_outer(*extent)) extent.reset();
  }
  return form;
}

std::optional<Form> common_form(const Form& a, const Form& b) {
  if (a.dtype != b.dtype || a.is_sequence != b.is_sequence) fail("one value cannot be both ", a, " and ", b);
  Form form = a.is_empty ? b : a;
  form.is_optional = a.is_optional || b.is_optional;
  if (a.is_empty || b.is_empty) return form;
  form.outline = common_outline(a.outline, b.outline);
  return form.outline || form.is_sequence ? std::optional(form) : std::nullopt;
}

Value presence(Draft& draft, const Item& item) {
  const bool may_have_value = item && !std::holds_alternative<Nothing>(item.content);
  if (may_have_value && item.present) return draft.local(item.present);
  return ops::scalar(draft.graph(), DType::kBool, may_have_value);
}

Item unwrapped(Draft& draft, Item item) {
  if (item.present || std::holds_alternative<Nothing>(item.content)) {
    draft.require(presence(draft, item), {"an optional has no value"});
  }
  item.present = {};
  return item;
}

Packed packed(Draft& draft, const Item& sequence, std::int64_t rank) {
  const Form form = form_of(sequence);
  if (form.is_empty) return {ops::empty_sequence(draft.graph(), form.dtype, rank)};
  ops::Sequence outside;
  if (const auto* list = std::get_if<List>(&sequence.content)) {
    outside = ops::pack(draft.outermost_with(list->tensors).local(list->tensors));
  } else {
    outside = std::get<Packed>(sequence.content).sequence;
  }
  return {{draft.local(outside.data), draft.local(outside.table)}, form.outline};
}

Value tensor_in(Draft& draft, const Item& item) {
  const Item value = unwrapped(draft, item);
  const auto* x = std::get_if<Value>(&value.content);
  if (!x) fail("expected a tensor, not a ", form_of(value));
  return draft.local(*x);
}

Values tensors_in(Draft& draft, const Items& items) {
  Values tensors;
  for (const Item& item : items) tensors.push_back(tensor_in(draft, item));
  return tensors;
}

Dim length_of(const Item& sequence) {
  const auto* list = std::get_if<List>(&sequence.content);
  return list ? Dim(std::ssize(list->tensors)) : std::get<Packed>(sequence.content).sequence.length();
}

Value element_of(Draft& draft, const Item& sequence, const Dim& position) {
  if (length_of(sequence) == 0) fail("an empty sequence has no tensor to give");
  const auto* list = std::get_if<List>(&sequence.content);
  if (list && position.is_constant()) return draft.local(list->tensors.at(position.value()));
  const Packed all = packed(draft, sequence);
  const Outline& outline = outline_of(all);
  const Value x = ops::at(all.sequence, ops::dimension(draft.graph(), position));
  Shape shape = x.shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = outline[axis].value_or(shape[axis]);
  return ops::reshape(x, shape);
}

const Outline& outline_of(const Packed& sequence) {
  if (!sequence.outline) {
    unsupported("the tensors of its sequence must have one rank that is known when compiling; for an input, give ",
                "their shape with --shape or shapes=");
  }
  return *sequence.outline;
}

Values parts_of(Draft& draft, const Item& item, const Form& form) {
  Values parts;
  if (!form.is_empty && form.is_sequence) {
    const ops::Sequence sequence = packed(draft, item, form.outline ? form.outline->size() : 0).sequence;
    parts = {sequence.data, sequence.table};
  } else if (!form.is_empty) {
    const auto* x = std::get_if<Value>(&item.content);
    parts = {x ? draft.local(*x) : placeholder(draft.graph(), form)};
  }
  if (form.is_optional) parts.push_back(presence(draft, item));
  return parts;
}

Values add_carried_parts(Draft& body, const Form& form) {
  Values parts;
  if (!form.is_empty && form.is_sequence) {
    const auto width = form.outline ? std::optional<Dim>(std::ssize(*form.outline) + 1) : std::nullopt;
    parts = {body.add_carried(form.dtype, Outline(1)), body.add_carried(DType::kInt64, {std::nullopt, width})};
  } else if (!form.is_empty) {
    parts = {body.add_carried(form.dtype, form.outline.value_or(Outline()))};
  }
  if (form.is_optional) parts.push_back(body.add_carried(DType::kBool, {}));
  return parts;
}

Item take_item(const Form& form, std::span<const Value>& parts) {
  const auto take = [&] { return std::exchange(parts, parts.subspan(1)).front(); };
  Item item;
  if (form.is_empty) {
    item = form.is_sequence ? Item(List{form.dtype}) : Item(Nothing{form.dtype, false});
  } else {
    item = form.is_sequence ? Item(Packed{{take(), take()}, form.outline}) : Item(take());
  }
  if (form.is_optional) item.present = take();
  return item;
}

}  // namespace kiln
