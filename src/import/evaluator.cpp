#include "import/evaluator.h"

#include <algorithm>
#include <cmath>

#include "ops/ops.h"
#include "support/error.h"

namespace kiln {
namespace {

using Element = Evaluator::Element;
using Result = std::optional<Element>;
using enum Function;

/// No size is a longer product, and repeated squaring would make one without end.
constexpr std::size_t kHighestDegree = 16;

std::size_t degree_of(const Dim& dim) {
  std::size_t degree = 0;
  for (const Dim::Term& term : dim.terms()) degree = std::max(degree, term.atoms.size());
  return degree;
}

/// Anything larger is data and not a shape.
constexpr std::int64_t kMostElements = 4096;
/// Bounds the recursion. Exporters' shape arithmetic is a few dozen primitives deep.
constexpr int kDeepest = 400;
/// Beyond any extent, and within the range of a symbol.
constexpr double kFarthestOffset = 0x1p47;

/// The magnitude up to which `dtype` holds every whole number, for the types that sizes are computed in.
std::optional<std::int64_t> exact_limit(DType dtype) {
  if (dtype == DType::kInt32) return INT32_MAX;
  if (dtype == DType::kFloat32) return std::int64_t{1} << 24;
  if (dtype == DType::kFloat64) return std::int64_t{1} << 53;
  return std::nullopt;
}

Element from_real(double value) {
  const bool whole = value == std::trunc(value) && std::abs(value) <= 0x1p53 && !(value == 0 && std::signbit(value));
  return whole ? Element(Dim(static_cast<std::int64_t>(value))) : Element(value);
}

bool is_constant(const Element& element) {
  return std::holds_alternative<double>(element) || std::get<Dim>(element).is_constant();
}

double to_real(const Element& element) {
  return std::holds_alternative<double>(element) ? std::get<double>(element) : std::get<Dim>(element).value();
}

Result read_element(const Tensor& tensor, std::int64_t position) {
  if (position < 0 || position >= tensor.size()) return std::nullopt;
  if (is_float(tensor.dtype())) return from_real(tensor.float_at(position));
  if (tensor.dtype() == DType::kUint64 && tensor.integer_at(position) < 0) return std::nullopt;
  return Dim(tensor.integer_at(position));
}

/// What `element` is once `node` has stored it in its type.
Result stored(const Node& node, const Element& element) {
  const DType dtype = node.types[0].dtype;
  const Dim* dim = std::get_if<Dim>(&element);
  if (!dim) return read_element(Tensor::of_floats(dtype, {}, {&std::get<double>(element), 1}), 0);
  if (dim->is_constant()) return read_element(Tensor::of_integers(dtype, {}, Ints{dim->value()}), 0);
  if (dtype == DType::kInt64) return element;
  if (dtype == DType::kBool) return is_less(*dim, 0) + is_less(0, *dim);
  const std::optional<std::int64_t> limit = exact_limit(dtype);
  if (!limit) return std::nullopt;
  ops::require(*node.graph, max(max(*dim, -*dim) - *limit, 0), {"the size ", *dim, cat(" is too large for ", dtype)});
  return element;
}

std::optional<double> apply_to_reals(Function function, double a, double b) {
  switch (function) {
    case kCast: return a;
    case kNeg: return -a;
    case kAbs: return std::abs(a);
    case kSqrt: return std::sqrt(a);
    case kFloor: return std::floor(a);
    case kCeil: return std::ceil(a);
    case kRound: return std::nearbyint(a);
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return a / b;
    case kRem: return std::fmod(a, b);
    case kPow: return std::pow(a, b);
    case kMin: return a < b || std::isnan(a) ? a : b;
    case kMax: return a > b || std::isnan(a) ? a : b;
    case kEqual: return a == b;
    case kLess: return a < b;
    case kLessEqual: return a <= b;
    default: return std::nullopt;
  }
}

std::optional<Dim> truncated_quotient(const Dim& a, const Dim& b) {
  if (provably_at_most(b, -1)) return truncated_quotient(-a, -b);
  if (b == 0 || !provably_at_most(0, b)) return std::nullopt;
  if (const std::optional<Dim> quotient = exact_div(a, b)) return quotient;
  return floor_div(max(a, 0), b) - floor_div(max(-a, 0), b);
}

std::optional<Dim> apply_to_bools(Function function, const Dim& a, const Dim& b) {
  switch (function) {
    case kCast: return a;
    case kNot: return 1 - a;
    case kAnd: return min(a, b);
    case kOr: return max(a, b);
    case kXor: return max(a, b) - min(a, b);
    case kEqual: return 1 - max(a, b) + min(a, b);
    default: return std::nullopt;
  }
}

std::optional<Dim> apply_to_dims(Function function, DType dtype, const Dim& a, const Dim& b) {
  switch (function) {
    case kCast:
    case kFloor:
    case kCeil:
    case kRound: return a;
    case kNeg: return -a;
    case kAbs: return max(a, -a);
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return degree_of(a) + degree_of(b) <= kHighestDegree ? std::optional(a * b) : std::nullopt;
    case kDiv: return is_float(dtype) ? exact_div(a, b) : truncated_quotient(a, b);
    case kRem: {
      const std::optional<Dim> quotient = truncated_quotient(a, b);
      return quotient ? std::optional(a - *quotient * b) : std::nullopt;
    }
    case kAnd: return is_static({a, b}) ? std::optional<Dim>(a.value() & b.value()) : std::nullopt;
    case kMin: return min(a, b);
    case kMax: return max(a, b);
    case kEqual: return 1 - max(is_less(a, b), is_less(b, a));
    case kLess: return is_less(a, b);
    case kLessEqual: return 1 - is_less(b, a);
    default: return std::nullopt;
  }
}

/// `function` on elements of the operands of `node`. A function of one operand ignores `b`.
Result apply(const Node& node, Function function, const Element& a, const Element& b) {
  const DType dtype = node.operands[0].dtype();
  if (is_float(dtype) && is_constant(a) && is_constant(b)) {
    const std::optional<double> result = apply_to_reals(function, to_real(a), to_real(b));
    return result ? stored(node, *result) : std::nullopt;
  }
  const Dim* x = std::get_if<Dim>(&a);
  const Dim* y = std::get_if<Dim>(&b);
  if (!x || !y) return std::nullopt;
  const auto result = dtype == DType::kBool ? apply_to_bools(function, *x, *y) : apply_to_dims(function, dtype, *x, *y);
  return result ? stored(node, *result) : std::nullopt;
}

bool is_small(const Shape& shape) { return is_static(shape) && product(shape).value() <= kMostElements; }

Value element_at(Value x, std::int64_t position) {
  return ops::reshape(ops::slice_axis(ops::reshape(x, {product(x.shape())}), 0, position, 1), {});
}

void expect_list_of_integers(Value x) {
  if (!is_integer(x.dtype())) fail("expected integers, not ", x.type());
  if (product(x.shape()).value() > kMostElements) unsupported("a list of sizes of ", x.type(), " is too long");
}

}  // namespace

Dim is_less(const Dim& a, const Dim& b) {
  if (provably_at_most(b, a)) return 0;
  return range_of(a).upper < range_of(b).lower ? 1 : min(max(b - a, 0), 1);
}

std::optional<Shape> Evaluator::known_dims(Value x) {
  if (!is_small(x.shape()) || is_float(x.dtype())) return std::nullopt;
  Shape dims;
  for (const Result& result : elements(x)) {
    if (!result) return std::nullopt;
    dims.push_back(std::get<Dim>(*result));
  }
  return dims;
}

std::optional<Ints> Evaluator::known_integers(Value x) {
  const std::optional<Shape> dims = known_dims(x);
  return dims && is_static(*dims) ? std::optional(to_ints(*dims)) : std::nullopt;
}

std::optional<std::vector<double>> Evaluator::known_reals(Value x) {
  if (!is_small(x.shape())) return std::nullopt;
  std::vector<double> reals;
  for (const Result& result : elements(x)) {
    if (!result || !is_constant(*result)) return std::nullopt;
    reals.push_back(to_real(*result));
  }
  return reals;
}

Shape Evaluator::extents(Value x) {
  expect_list_of_integers(x);
  Shape dims;
  for (const Result& result : elements(x)) {
    dims.push_back(result ? std::get<Dim>(*result)
                          : ops::bind(ops::cast(element_at(x, dims.size()), DType::kInt64), "size"));
    ops::require(x.graph(), min(dims.back(), 0), {"the size ", dims.back(), " is negative"});
  }
  return dims;
}

Shape Evaluator::offsets(Value x) {
  expect_list_of_integers(x);
  Shape dims;
  for (const Result& result : elements(x)) {
    if (result) {
      dims.push_back(std::get<Dim>(*result));
      continue;
    }
    // A symbol is never negative, so an offset takes two.
    const Value offset = ops::cast(element_at(x, dims.size()), DType::kInt64);
    const Dim forward = ops::bind(ops::clamp(offset, 0, kFarthestOffset), "forward");
    dims.push_back(forward - ops::bind(-ops::clamp(offset, -kFarthestOffset, 0), "backward"));
  }
  return dims;
}

std::vector<Result> Evaluator::elements(Value x) {
  std::vector<Result> results;
  const std::int64_t count = product(x.shape()).value();
  for (std::int64_t i = 0; i < count; ++i) results.push_back(element(x, unflatten(i, x.shape())));
  return results;
}

Result Evaluator::element(Value x, const Index& index) {
  if (!is_static(index) || depth_ >= kDeepest) return std::nullopt;
  const std::pair key(x, to_ints(index));
  if (const auto found = memo_.find(key); found != memo_.end()) return found->second;
  Result result;
  ++depth_;
  try {
    result = compute(x.node(), index);
  } catch (const Error&) {
    result = std::nullopt;  // Dimensions refuse to overflow, where the model's integers wrap at run time.
  }
  --depth_;
  return memo_[key] = result;
}

Result Evaluator::compute(const Node& node, const Index& index) {
  if (node.op->is_view()) return element(node.operands[0], node.factors().index(0, index));
  switch (node.op->primitive) {
    case Primitive::kConstant:
      return read_element(node.attributes.tensor("value"), flatten(index, node.types[0].shape).value());
    case Primitive::kDimension: return node.attributes.dim("value");
    case Primitive::kIota: return index[0];
    case Primitive::kMap: return map_element(node, index);
    case Primitive::kReduce: return reduce_element(node, index);
    case Primitive::kConcat: return concat_element(node, index);
    case Primitive::kGather: return gather_element(node, index);
    default: return std::nullopt;
  }
}

Result Evaluator::map_element(const Node& node, const Index& index) {
  const Result first = element(node.operands[0], index);
  if (!first) return std::nullopt;
  if (!node.is(kSelect)) {
    const Result last = element(node.operands.back(), index);
    return last ? apply(node, *node.op->function, *first, *last) : std::nullopt;
  }
  const Dim& condition = std::get<Dim>(*first);
  if (condition.is_constant()) return element(node.operands[condition == 1 ? 1 : 2], index);
  if (is_float(node.types[0].dtype)) return std::nullopt;
  const Result a = element(node.operands[1], index);
  const Result b = element(node.operands[2], index);
  if (!a || !b) return std::nullopt;
  return condition * std::get<Dim>(*a) + (1 - condition) * std::get<Dim>(*b);
}

Result Evaluator::reduce_element(const Node& node, const Index& index) {
  const Factors factors = node.factors();
  if (!is_small(factors.reduced)) return std::nullopt;
  const Function combiner = ops::combiner_of(node);
  Result total = read_element(ops::identity_of(combiner, node.types[0].dtype), 0);
  for (std::int64_t i = 0; total && i < product(factors.reduced).value(); ++i) {
    Index point = index;
    std::ranges::copy(unflatten(i, factors.reduced), std::back_inserter(point));
    const Result next = element(node.operands[0], factors.index(0, point));
    total = next && i > 0 ? apply(node, combiner, *total, *next) : next;
  }
  return total;
}

Result Evaluator::concat_element(const Node& node, Index index) {
  const std::int64_t axis = node.attributes.integer("axis");
  for (const Value& part : node.operands) {
    if (!part.dim(axis).is_constant()) break;
    if (index[axis].value() < part.dim(axis).value()) return element(part, index);
    index[axis] = index[axis] - part.dim(axis);
  }
  return std::nullopt;
}

Result Evaluator::gather_element(const Node& node, const Index& index) {
  const Value table = node.operands[0];
  const auto rest = index.begin() + node.operands[1].rank();
  Index source;
  for (std::size_t axis = 0; axis + 1 < node.operands.size(); ++axis) {
    const Result chosen = element(node.operands[axis + 1], Index(index.begin(), rest));
    if (!chosen) return std::nullopt;
    const Dim position = std::get<Dim>(*chosen) + is_less(std::get<Dim>(*chosen), 0) * table.dim(axis);
    if (!provably_at_most(0, position) || !provably_at_most(position + 1, table.dim(axis))) return std::nullopt;
    source.push_back(position);
  }
  source.insert(source.end(), rest, index.end());
  return element(table, source);
}

}  // namespace kiln
