#include "ops/reductions.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/control.h"
#include "ops/map.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

Factors reduce_factors(const Node& node) {
  const Value x = node.operands[0];
  const Ints axes = node.attributes.integers("axes");
  if (axes != normalize_axes(axes, x.rank())) fail("the axes ", axes, " must ascend from 0");
  identity_of(combiner_of(node), x.dtype());

  Factors factors{.operands = {{}}};
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    (std::ranges::count(axes, axis) ? factors.reduced : factors.parallel).push_back(x.dim(axis));
  }
  std::int64_t parallel = 0;
  std::int64_t reduced = factors.parallel.size();
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    factors.operands[0].push_back(factors.variable(std::ranges::count(axes, axis) ? reduced++ : parallel++));
  }
  return factors;
}

/// The extent of each letter, as the first axis that has it gives it.
std::map<char, Dim> label_extents(Value left, Value right, const Einsum& spec) {
  if (spec.left.size() != left.rank() || spec.right.size() != right.rank()) {
    fail(quote(to_string(spec)), " does not suit operands of ", left.shape(), " and ", right.shape());
  }
  std::map<char, Dim> extents;
  for (std::size_t axis = 0; axis < spec.left.size(); ++axis) extents.emplace(spec.left[axis], left.dim(axis));
  for (std::size_t axis = 0; axis < spec.right.size(); ++axis) extents.emplace(spec.right[axis], right.dim(axis));
  return extents;
}

Shape shape_of(const std::string& labels, const std::map<char, Dim>& extents) {
  Shape shape;
  for (const char label : labels) shape.push_back(extents.at(label));
  return shape;
}

Factors contract_factors(const Node& node) {
  const Value left = node.operands[0];
  const Value right = node.operands[1];
  const Einsum spec = Einsum::of(node);
  const std::map<char, Dim> extents = label_extents(left, right, spec);
  if (shape_of(spec.left, extents) != left.shape() || shape_of(spec.right, extents) != right.shape()) {
    fail("cannot contract ", left.shape(), " with ", right.shape(), " as ", quote(to_string(spec)));
  }
  for (std::int64_t axis = 0; node.attributes.has("factor") && axis < right.rank(); ++axis) {
    const Ints& matrix = node.attributes.tensor("factor").shape();
    if (matrix.size() != 2 || right.dim(axis) != matrix[axis % 2])
      fail(right.shape(), " is no power of a factor of ", matrix);
  }
  Factors factors{shape_of(spec.result, extents), shape_of(spec.reduced(), extents)};
  const std::string order = spec.result + spec.reduced();
  for (const std::string& labels : {spec.left, spec.right}) {
    Index& index = factors.operands.emplace_back();
    for (const char label : labels) index.push_back(factors.variable(order.find(label)));
  }
  return factors;
}

DType contract_dtype(const Node& node) {
  const bool converts = node.attributes.has("to");
  const DType left = converts ? node.attributes.dtype("to") : node.operands[0].dtype();
  return result_type(Function::kMul, {{left, converts ? left : node.operands[1].dtype()}});
}

const Op kReduce{"reduce", Primitive::kReduce, 1, reduce_factors};
const Op kContract{"contract", Primitive::kContract, 2, contract_factors, contract_dtype};

}  // namespace

Family reduction_ops() { return {&kReduce, &kContract}; }

Value reduce(Function combiner, Value x, const Ints& axes, KeepDims keep) {
  const Ints sorted = normalize_axes(axes, x.rank());
  if (sorted.empty()) return x;
  const Value result = emit(kReduce, {x}, {{"combiner", to_string(combiner)}, {"axes", sorted}});
  return keep ? expand_dims(result, sorted) : result;
}

Value mean(Value x, const Ints& axes, KeepDims keep) {
  Dim count = 1;
  for (const std::int64_t axis : axes) count = count * x.dim(axis);
  // A float16 cannot hold the sum, nor the count, of many elements.
  const DType wide = compute_type(x.dtype());
  const Value total = sum(cast(x, wide), axes, keep);
  return cast(total / cast(dimension(x.graph(), count), wide), x.dtype());
}

Function combiner_of(const Node& node) {
  if (node.is(Primitive::kContract)) return Function::kAdd;
  const std::string& name = node.attributes.text("combiner");
  const std::optional<Function> function = parse_function(name);
  if (!function) fail("there is no function ", quote(name));
  return *function;
}

Tensor identity_of(Function combiner, DType dtype) {
  using enum Function;
  static const std::map<Function, double> identities{{kAdd, 0},  {kMul, 1}, {kMin, INFINITY}, {kMax, -INFINITY},
                                                     {kAnd, -1}, {kOr, 0},  {kXor, 0}};
  if (!identities.contains(combiner)) fail("cannot reduce with ", combiner);
  result_type(combiner, {{dtype, dtype}});
  if (combiner == kAnd) return Tensor::of_integers(dtype, {}, {{-1}});
  return Tensor::of_floats(dtype, {}, {&identities.at(combiner), 1});
}

Einsum Einsum::parse(std::string_view spec) {
  const std::size_t comma = spec.find(',');
  const std::size_t arrow = spec.find("->");
  if (arrow == std::string_view::npos || comma > arrow) fail(quote(spec), R"( is not of the form "mk,kn->mn")");
  const Einsum parsed{std::string(spec.substr(0, comma)), std::string(spec.substr(comma + 1, arrow - comma - 1)),
                      std::string(spec.substr(arrow + 2))};
  for (const char label : parsed.result) {
    if (!has_label(parsed.left + parsed.right, label) || std::ranges::count(parsed.result, label) > 1) {
      fail("each letter of the result of ", quote(spec), " must be there once, and be in an operand");
    }
  }
  return parsed;
}

std::string Einsum::reduced() const {
  std::string labels;
  for (const char label : left + right) {
    if (!has_label(result + labels, label)) labels += label;
  }
  return labels;
}

std::string to_string(const Einsum& spec) { return cat(spec.left, ",", spec.right, "->", spec.result); }

std::string letters(std::int64_t first, std::int64_t count) {
  if (first + count > kLetters.size()) unsupported("a contraction over more than ", kLetters.size(), " axes");
  return std::string(kLetters.substr(first, count));
}

Value contract(Value left, Value right, const Einsum& spec, std::optional<DType> to) {
  std::map<char, Dim> extents = label_extents(left, right, spec);
  for (std::size_t axis = 0; axis < spec.right.size(); ++axis) {
    Dim& extent = extents.at(spec.right[axis]);
    if (!extent.is_constant() && right.dim(axis).is_constant()) extent = right.dim(axis);
  }
  const Message mismatch{"cannot contract ", left.shape(), " with ", right.shape()};
  Attributes attributes{{"spec", to_string(spec)}};
  if (to) attributes.set("to", *to);
  left = require_shape(left, shape_of(spec.left, extents), mismatch);
  right = require_shape(right, shape_of(spec.right, extents), mismatch);
  return emit(kContract, {left, right}, attributes);
}

}  // namespace kiln::ops
