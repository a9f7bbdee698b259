// A TensorList, or the contents of a TensorArray.
#pragma once

#include <exception>
#include <optional>

#include "import/item.h"

namespace kiln::tensorflow {

/// What a model says of the shape of a list's elements. None if even the rank is unknown.
using ElementShape = std::optional<ops::Outline>;

/// Most lists are stacked in the end, and then their elements must have one shape even where that cannot be proved. So
/// a model is first translated as if all were. This is thrown when such a list is read in another way.
struct ListIsNotStacked : std::exception {};

/// Each function that takes a draft adds its work there, and takes only values of that draft besides the list.
struct TensorList {
  /// From the cheapest to the most general. A list moves on when it has to.
  enum class Storage {
    /// Nothing has been written, so the shape of the elements is open. The contents are [length, 0].
    kBlank,
    /// One tensor with an element at each place of its first axis, which a loop updates in place.
    kTable,
    /// A sequence, since its elements may differ in shape. Each change copies it.
    kRagged,
  };

  static TensorList blank(Draft& draft, DType dtype, const Dim& length, ElementShape declared);
  static TensorList of_rows(Value table) { return {Storage::kTable, table}; }
  /// `x` in parts of these sizes along its first axis.
  static TensorList of_parts(Draft& draft, Value x, Value sizes);

  DType dtype() const { return form_of(contents).dtype; }
  Dim length() const;
  /// What all the elements have in common. It must not be blank.
  ops::Outline outline() const;

  /// The same list in a storage that is at least as general. Blank elements become zeros of the shape `element`.
  TensorList stored_as(Draft& draft, Storage wanted, const Shape& element) const;
  /// The same list, not blank. Only now is what the model declares trusted, since inputs may have been given new
  /// shapes.
  TensorList filled(Draft& draft, const ElementShape& hint) const;

  /// These are for a list that is not blank.
  Value at(Draft& draft, Value index) const;
  Value stacked(Draft& draft) const;
  /// The elements joined along their first axis, and their extents along it.
  Values concatenated(Draft& draft) const;

  TensorList resized(Draft& draft, const Dim& size) const;
  TensorList with(Draft& draft, Value index, Value element, bool will_be_stacked) const;
  TensorList with_rows(Draft& draft, Value indices, Value rows) const;

  bool operator==(const TensorList& other) const;

  Storage storage;
  Item contents;
  ElementShape declared;
  /// Whether it is a TensorArray that a write past its end makes longer.
  bool grows = false;
  /// Whether a run checks that its elements have one shape.
  bool must_be_stacked = false;
};

/// Whether the integer vector `indices` is known to be 0, 1, 2... and to have `count` elements.
bool counts_up_to(Evaluator& evaluator, Value indices, const Dim& count);

}  // namespace kiln::tensorflow
