// Ops that combine many elements into one.
#pragma once

#include <string>

#include "ir/graph.h"

namespace kiln::ops {

enum KeepDims : bool { kDropDims, kKeepDims };

/// Primitive `reduce {combiner, axes}`, which drops the axes; they are in ascending order. The combiner is add, mul,
/// min, max, and, or or xor. It runs in `compute_type`, in no set order.
Value reduce(Function combiner, Value x, const Ints& axes, KeepDims keep = kDropDims);
inline Value sum(Value x, const Ints& axes, KeepDims keep = kDropDims) { return reduce(Function::kAdd, x, axes, keep); }
Value mean(Value x, const Ints& axes, KeepDims keep = kDropDims);

/// The attribute `combiner` of a reduce, a scan or a scatter; add for a contraction.
Function combiner_of(const Node& node);
/// What `combiner` gives for no elements, as a scalar.
Tensor identity_of(Function combiner, DType dtype);

/// Which axes of a contraction belong together, with a letter for each, as in "mk,kn->mn". A letter that is not in the
/// result is summed over.
struct Einsum {
  std::string left;
  std::string right;
  std::string result;

  static Einsum parse(std::string_view spec);
  static Einsum of(const Node& contraction) { return parse(contraction.attributes.text("spec")); }
  /// The summed letters, in the order of the reduced factors.
  std::string reduced() const;
};
std::string to_string(const Einsum& spec);
inline bool has_label(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }
/// `count` letters for an `Einsum`, starting at the `first`.
std::string letters(std::int64_t first, std::int64_t count);

/// Primitive `contract {spec, to}`: sums of products. The result has the type `to`, or without it that of the operands,
/// which are converted to its `compute_type` first. Axes with one letter have one extent.
Value contract(Value left, Value right, const Einsum& spec, std::optional<DType> to = {});

}  // namespace kiln::ops
