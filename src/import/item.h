// What a name in a model can stand for: a tensor, a sequence of tensors, or an optional one of either.
//
// The graph has only tensors. An item's may belong to any graph round the one being built, until `Draft::local`.
#pragma once

#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "import/draft.h"

namespace kiln {

/// A sequence whose length is known while importing. It costs nothing at run time.
struct List {
  DType dtype;
  Values tensors;
};

/// Any other sequence.
struct Packed {
  ops::Sequence sequence;
  /// None if even the rank of its tensors may vary.
  std::optional<ops::Outline> outline;
};

/// An optional that is known to be empty.
struct Nothing {
  DType dtype;
  bool is_sequence;
};

struct Item {
  using Content = std::variant<Value, List, Packed, Nothing>;

  Item() = default;
  template <std::convertible_to<Content> T>
  Item(T given) : content(std::move(given)) {}

  /// False for a null `Value`.
  explicit operator bool() const { return !std::holds_alternative<Value>(content) || std::get<Value>(content); }

  Content content;
  /// A bool scalar, if this is an optional that may have a value.
  Value present;
};
using Items = std::vector<Item>;

/// The type of an item, or of any of several.
struct Form {
  DType dtype;
  bool is_sequence = false;
  bool is_optional = false;
  /// It never holds a tensor, so it says nothing of their shapes.
  bool is_empty = false;
  /// Of the tensor or tensors. Only a sequence can do without.
  std::optional<ops::Outline> outline;

  bool operator==(const Form&) const = default;
};
std::string to_string(const Form& form);

Form form_of(const Item& item);
/// As it is seen from outside `region`.
Form form_outside(const Draft& region, const Item& item);
/// The narrowest form that both have. There is none for tensors of different ranks; other differences are errors.
std::optional<Form> common_form(const Form& a, const Form& b);

/// Whether it has a value, as a bool scalar.
Value presence(Draft& draft, const Item& item);
/// The value of an optional, which is required to have one. Any other item is its own.
Item unwrapped(Draft& draft, Item item);
/// Any sequence, in `draft`. An empty list has tensors of the rank `rank`.
Packed packed(Draft& draft, const Item& sequence, std::int64_t rank = 0);

/// An item that must be a tensor, as a value of `draft`.
Value tensor_in(Draft& draft, const Item& item);
Values tensors_in(Draft& draft, const Items& items);

/// Of a sequence.
Dim length_of(const Item& sequence);
/// The caller sees to it that `position` is within the sequence.
Value element_of(Draft& draft, const Item& sequence, const Dim& position);
/// Refuses a sequence whose tensors have no one rank.
const ops::Outline& outline_of(const Packed& sequence);

/// The tensors that carry an item of that form into or out of a region.
Values parts_of(Draft& draft, const Item& item, const Form& form);
/// Inputs of the body of a loop, for those parts.
Values add_carried_parts(Draft& body, const Form& form);
/// Makes the item again from the first of `parts`, and drops those.
Item take_item(const Form& form, std::span<const Value>& parts);

}  // namespace kiln
