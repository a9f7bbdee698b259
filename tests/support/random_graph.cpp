#include "support/random_graph.h"

#include <algorithm>
#include <numeric>

#include "ops/ops.h"
#include "reference/interpreter.h"
#include "support/conditioning.h"
#include "support/error.h"

namespace kiln {
namespace {

using enum DType;
using enum Function;

/// Keeps a graph quick to interpret.
constexpr std::int64_t kMostElements = 20000;
constexpr std::int64_t kMostRank = 6;

/// Either side of the widths of vectors and tiles.
const Ints kExtents{1, 1, 2, 2, 3, 3, 4, 5, 7, 7, 8, 13, 16, 17, 17, 33, 48};

Ints first_axes(std::int64_t count) {
  Ints axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

bool is_defined_on(Function function, DType dtype) {
  using enum FunctionInfo::Domain;
  switch (info(function).domain) {
    case kAny: return true;
    case kNumbers: return dtype != kBool;
    case kFloats: return is_float(dtype);
    case kIntegers: return is_integer(dtype);
    default: return !is_float(dtype);
  }
}

/// Adds one op after another. No statement makes two choices, since the order of a call's arguments is not defined.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed), symbolic_(random_.one_in(3)) {}

  /// Fails if it has chosen something impossible, such as a window that does not fit.
  RandomGraph generate() && {
    using G = Generator;
    static const std::vector<Value (G::*)(Value)> steps{
        &G::map,       &G::map,           &G::map,        &G::map,        &G::map,        &G::map,
        &G::map,       &G::arithmetic,    &G::arithmetic, &G::arithmetic, &G::arithmetic, &G::cast,
        &G::bitcast,   &G::activation,    &G::transpose,  &G::transpose,  &G::reshape,    &G::reshape,
        &G::broadcast, &G::add_positions, &G::slice,      &G::window,     &G::pad,        &G::concat,
        &G::reduce,    &G::reduce,        &G::contract,   &G::contract,   &G::matmul,     &G::conv,
        &G::conv,      &G::pool,          &G::normalize,  &G::gather,     &G::scatter,    &G::compact};
    const DType first = dtype();
    values_.push_back(input({first, shape(random_.between(0, 4))}));
    if (symbolic_) input({kBool, {Dim::symbol("n"), Dim::symbol("m")}});  // gives both symbols a value
    for (std::int64_t count = random_.between(1, 8); count > 0; --count) {
      const auto step = random_.pick(steps);
      values_.push_back((this->*step)(random_.one_in(4) ? random_.pick(values_) : values_.back()));
    }
    add_outputs();
    std::vector<Tensors> calls;
    for (int call = 0; call < 2; ++call) {
      const Sizes sizes{{"n", size()}, {"m", size()}};
      expect_small(sizes);
      calls.push_back(random_inputs(graph_, sizes, random_.bits()));
    }
    return {std::move(graph_), calls};
  }

 private:
  std::int64_t size() { return random_.one_in(30) ? 0 : random_.pick(kExtents); }
  Dim extent() { return symbolic_ && random_.one_in(3) ? Dim::symbol(random_.one_in(2) ? "n" : "m") : size(); }
  DType any_dtype() { return static_cast<DType>(random_.between(0, kArithmeticDTypeCount - 1)); }
  DType dtype() { return random_.one_in(3) ? any_dtype() : kFloat32; }
  std::int64_t axis(Value x) { return random_.between(0, x.rank() - 1); }

  Shape shape(std::int64_t rank) {
    Shape shape(rank);
    std::ranges::generate(shape, [&] { return extent(); });
    return shape;
  }

  Ints some_axes(Value x) {
    Ints axes = random_.shuffled(first_axes(x.rank()));
    axes.resize(random_.between(1, x.rank()));
    return random_.one_in(3) ? Ints{x.rank() - 1} : axes;
  }

  Ints numbers(std::int64_t count, const Ints& choices) {
    Ints numbers(count);
    std::ranges::generate(numbers, [&] { return random_.pick(choices); });
    return numbers;
  }

  static void expect_small(const Shape& shape, const Sizes& sizes) {
    const Dim elements = substitute(product(shape), [&](const Atom& symbol) {
      return sizes.contains(symbol.name) ? sizes.at(symbol.name) : kExtents.back();
    });
    if (shape.size() > kMostRank || elements.value() > kMostElements) fail("too large");
  }

  void expect_small(const Sizes& sizes) const {
    for (const Node* node : graph_.nodes()) {
      for (const Type& type : node->types) expect_small(type.shape, sizes);
    }
  }

  /// An extent that no input can have is made by broadcasting.
  Value input(const Type& type) {
    Type own = type;
    for (Dim& extent : own.shape) {
      if (!extent.is_constant() && extent != Dim::symbol("n") && extent != Dim::symbol("m")) extent = 1;
    }
    return ops::broadcast_to(graph_.add_input(cat("x", graph_.inputs().size()), own), type.shape);
  }

  /// An earlier value, which makes a diamond, or else a constant or an input.
  Value operand(const Type& type) {
    expect_small(type.shape, {{"n", 1}, {"m", 1}});
    Values earlier;
    std::ranges::copy_if(values_, std::back_inserter(earlier), [&](Value value) { return value.type() == type; });
    if (!earlier.empty() && !random_.one_in(3)) return random_.pick(earlier);
    if (!is_static(type.shape) || random_.one_in(2)) return input(type);
    return ops::constant(graph_, random_tensor(type.dtype, to_ints(type.shape), random_));
  }

  /// An operand that broadcasts to the shape of `x`.
  Value partner(Value x, DType dtype) {
    Shape shape = x.shape();
    if (random_.one_in(2)) {
      shape.erase(shape.begin(), shape.begin() + random_.between(0, x.rank()));
      for (Dim& extent : shape) extent = random_.one_in(3) ? 1 : extent;
    }
    return operand({dtype, shape});
  }

  /// `x`, cast if need be to a type that `function` is defined on.
  Value suited(Value x, Function function) {
    DType to = x.dtype();
    while (!is_defined_on(function, to)) to = dtype();
    return ops::cast(x, to);
  }

  static Value with_an_axis(Value x) { return x.rank() > 0 ? x : ops::expand_dims(x, {0}); }

  /// Mostly keeps `x` where `function` has a value, since NaNs would hide what follows.
  Value in_domain(Value x, Function function) {
    if (random_.one_in(8)) return x;
    if (function == kSqrt || function == kLog || function == kLog1p || function == kPow) return ops::abs(x);
    if (function == kAsin || function == kAcos || function == kAtanh) return x * 0.375;
    return function == kAcosh ? ops::abs(x) + 1.5 : x;
  }

  Value apply(Function function, Value x) {
    Values operands{in_domain(suited(x, function), function)};
    if (info(function).arity > 1) operands.push_back(partner(x, operands[0].dtype()));
    if (function != kPow) operands = random_.shuffled(operands);
    if (function == kSelect) operands.insert(operands.begin(), partner(x, kBool));
    return ops::map(function, operands);
  }

  Value map(Value x) { return apply(static_cast<Function>(random_.between(0, static_cast<int>(kSelect))), x); }
  Value arithmetic(Value x) { return apply(random_.pick<Function>({kAdd, kAdd, kSub, kMul, kMul, kDiv, kMax}), x); }
  Value cast(Value x) { return ops::cast(x, any_dtype()); }

  /// The bits of a computed float are not defined, so this starts from an input.
  Value bitcast(Value x) {
    const auto [from, to] = random_.pick<std::pair<DType, DType>>(
        {{kFloat32, kInt32}, {kFloat64, kUint64}, {kFloat16, kInt16}, {kBfloat16, kUint16}, {kInt8, kUint8}});
    const Value bits = ops::bitcast(input({from, x.shape()}), to);
    return random_.one_in(2) ? bits : ops::bitcast(bits + 1, from);
  }

  Value activation(Value x) {
    const auto function = random_.pick<Value (*)(Value)>({ops::relu, ops::sigmoid, ops::gelu, ops::softplus});
    return function(suited(x, kExp));
  }

  Value transpose(Value x) { return ops::transpose(x, random_.shuffled(first_axes(x.rank()))); }

  /// Splits the extents into factors, and groups these afresh.
  Value reshape(Value x) {
    Shape factors{1};
    for (const Dim& extent : x.shape()) {
      const Dim part = random_.pick<int>({1, 2, 3, 4});
      const std::optional<Dim> rest = exact_div(extent, part);
      if (rest && part != 1) factors.push_back(part);
      factors.push_back(rest.value_or(extent));
    }
    Shape shape;
    for (const Dim& factor : random_.one_in(4) ? random_.shuffled(factors) : factors) {
      if (shape.empty() || random_.one_in(2)) shape.push_back(1);
      shape.back() = shape.back() * factor;
    }
    return ops::reshape(x, shape);
  }

  Value broadcast(Value x) {
    x = ops::expand_dims(x, {random_.between(0, x.rank())});
    Shape shape = x.shape();
    for (Dim& each : shape) each = each == 1 ? extent() : each;
    return ops::broadcast_to(x, shape);
  }

  /// Whether two symbols broadcast is known only at run time.
  Value add_positions(Value x) {
    x = with_an_axis(suited(x, kAdd));
    const Dim count = symbolic_ && random_.one_in(2) ? Dim::symbol("m") : x.dim(-1);
    return x + ops::cast(ops::iota(graph_, count), x.dtype());
  }

  Value slice(Value x) {
    x = with_an_axis(x);
    for (const std::int64_t axis : some_axes(x)) {
      const std::int64_t step = random_.pick<int>({1, 1, 1, 2, 3, -1, -2});
      const Dim skipped = min(random_.between(0, 2), floor_div(x.dim(axis), 2));
      const Dim end = x.dim(axis) - floor_div(x.dim(axis), random_.pick<int>({3, 100}));
      const Dim count = ceil_div(end - skipped, std::abs(step));
      x = ops::slice_axis(x, axis, step > 0 ? skipped : end - 1, count, step);
    }
    return x;
  }

  Value window(Value x) {
    x = with_an_axis(x);
    const Ints choice{axis(x), random_.between(1, 3), random_.between(1, 3), random_.between(1, 2)};
    return ops::window(x, {choice[0]}, {choice[1]}, {choice[2]}, {choice[3]});
  }

  Value pad(Value x) {
    const Shape before = to_shape(numbers(x.rank(), {0, 0, 1, 2}));
    Shape after = to_shape(numbers(x.rank(), {0, 0, 1, 3}));
    if (x.rank() > 0 && random_.one_in(4)) after.back() = mod(-x.dim(-1), 8);
    return ops::pad(x, random_.one_in(2) ? ops::scalar_like(x, 0) : operand({x.dtype(), {}}), before, after);
  }

  Value concat(Value x) {
    x = with_an_axis(x);
    const std::int64_t along = axis(x);
    Values parts{x};
    for (std::int64_t count = random_.between(1, 2); count > 0; --count) {
      Type type = x.type();
      if (random_.one_in(2)) type.shape[along] = extent();
      parts.push_back(operand(type));
    }
    return ops::concat(random_.shuffled(parts), along);
  }

  Function combiner(DType dtype) {
    const Function function = random_.pick<Function>({kAdd, kAdd, kAdd, kMul, kMin, kMax, kMax, kAnd, kOr, kXor});
    return is_defined_on(function, dtype) ? function : combiner(dtype);
  }

  /// Often the result meets `x` again, as in a normalisation.
  Value reduce(Value x) {
    x = with_an_axis(x);
    const Ints axes = some_axes(x);
    const auto keep = static_cast<ops::KeepDims>(random_.one_in(2));
    const bool mean = is_float(x.dtype()) && random_.one_in(4);
    const Value reduced = mean ? ops::mean(x, axes, keep) : ops::reduce(combiner(x.dtype()), x, axes, keep);
    return keep && x.dtype() != kBool && random_.one_in(2) ? x - reduced : reduced;
  }

  /// The type of a product's other operand, and of its result if that is wider.
  std::pair<DType, std::optional<DType>> product_types(DType dtype) {
    if (size_of(dtype) > 2 || random_.one_in(3)) return {dtype, std::nullopt};
    return is_float(dtype) ? std::pair(dtype, kFloat32) : std::pair(random_.one_in(2) ? kInt8 : kUint8, kInt32);
  }

  /// Any letter may be shared, summed alone, or repeated within an operand.
  Value contract(Value x) {
    x = suited(x, kMul);
    const std::string all = ops::letters(0, x.rank() + random_.between(0, 2));
    Shape extents = x.shape();
    while (extents.size() < all.size()) extents.push_back(extent());
    ops::Einsum spec{all.substr(0, x.rank())};
    for (std::size_t i = 0; i < all.size(); ++i) {
      const bool in_right = i >= x.rank() || random_.one_in(2);
      if (in_right) spec.right += std::string(random_.one_in(16) ? 2 : 1, all[i]);
      if (in_right && i < x.rank() ? random_.one_in(3) : !random_.one_in(10)) spec.result += all[i];
    }
    spec.right = random_.shuffled(spec.right);
    if (random_.one_in(2)) spec.result = random_.shuffled(spec.result);
    const auto [other, to] = product_types(x.dtype());
    Type right{other, {}};
    for (const char letter : spec.right) right.shape.push_back(extents[all.find(letter)]);
    if (random_.one_in(4)) return ops::contract(operand(right), x, {spec.right, spec.left, spec.result}, to);
    return ops::contract(x, operand(right), spec, to);
  }

  Value matmul(Value x) {
    x = with_an_axis(suited(x, kMul));
    Shape shape{x.dim(-1), extent()};
    if (x.rank() > 2 && random_.one_in(2)) shape.insert(shape.begin(), x.shape().begin(), x.shape().end() - 2);
    const auto [other, to] = product_types(x.dtype());
    return ops::matmul(x, operand({other, shape}), to);
  }

  /// `x` if it can be read as [batch, channels, spatial...], otherwise something that can.
  Value image(Value x) {
    if (x.rank() >= 3 && x.rank() <= 5 && x.dim(1).is_constant()) return suited(x, kMul);
    Shape shape = this->shape(random_.pick<int>({3, 4, 4, 4}));
    shape[0] = symbolic_ ? Dim::symbol("n") : random_.between(1, 2);
    shape[1] = random_.pick(kExtents);
    return input({kFloat32, shape});
  }

  ops::Sliding sliding(std::int64_t axes) {
    return {numbers(axes, {1, 1, 1, 2, 2, 3}), numbers(axes, {1, 1, 1, 2}), to_shape(numbers(axes, {0, 1, 1, 2})),
            to_shape(numbers(axes, {0, 1, 1, 2}))};
  }

  Value conv(Value x) {
    x = image(x);
    const std::int64_t channels = x.dim(1).value();
    const std::int64_t groups =
        random_.pick<std::int64_t>({1, 1, 1, std::gcd(channels, 4), std::max<std::int64_t>(channels, 1)});
    const std::int64_t axes = x.rank() - 2;
    Shape shape = to_shape(numbers(axes, random_.pick<Ints>({{1}, {3}, {1, 2, 3, 5}})));
    shape.insert(shape.begin(), {groups * (groups == 1 ? size() : random_.pick<int>({1, 1, 2, 3})), channels / groups});
    const Value weights = operand({x.dtype(), shape});
    ops::Sliding same{Ints(axes, random_.between(1, 2)), Ints(axes, 1)};
    ops::pad_same(same, x, {shape.begin() + 2, shape.end()});
    return ops::conv(x, weights, random_.one_in(2) ? same : sliding(axes), groups);
  }

  Value pool(Value x) {
    x = image(x);
    const ops::Pooling pooling{to_shape(numbers(x.rank() - 2, {2, 3, 3})), sliding(x.rank() - 2), random_.one_in(3)};
    if (!is_float(x.dtype()) || random_.one_in(2)) {
      return random_.one_in(4) ? ops::max_pool_positions(x, pooling) : ops::max_pool(x, pooling);
    }
    if (random_.one_in(4)) return ops::sum_pool(x, pooling);
    return ops::average_pool(x, pooling, random_.one_in(2));
  }

  Value normalize(Value x) {
    x = with_an_axis(suited(x, kExp));
    if (x.rank() > 1 && random_.one_in(3)) {
      const auto vector = [&] { return operand({x.dtype(), {x.dim(1)}}); };
      const Values vectors{vector(), vector(), vector(), ops::abs(vector())};
      return ops::batch_norm(x, vectors[0], vectors[1], vectors[2], vectors[3], 1e-2);
    }
    return random_.one_in(2) ? ops::softmax(x, some_axes(x)) : ops::standardize(x, some_axes(x), 1e-5);
  }

  /// Indices of both signs. They are in range: one that is not goes unnoticed if nothing needs what it selects.
  Value indices(const Dim& extent, const Shape& shape) {
    ops::require(graph_, min(extent - 1, 0), {"there is nothing to index"});
    const Value any = operand({kInt64, shape});
    return ops::map(kRem, {any, ops::dimension(graph_, extent)});
  }

  Values leading_indices(Value table) {
    const Shape shape = this->shape(random_.between(0, 2));
    Values all{indices(table.dim(0), shape)};
    if (table.rank() > 1 && random_.one_in(3)) all.push_back(indices(table.dim(1), shape));
    return all;
  }

  Value gather(Value x) {
    x = with_an_axis(x);
    if (random_.one_in(2)) return ops::gather(x, leading_indices(x));
    const std::int64_t along = axis(x);
    return ops::take(x, indices(x.dim(along), shape(random_.between(0, 2))), along);
  }

  Value scatter(Value x) {
    x = with_an_axis(x);
    const Values places = leading_indices(x);
    Shape shape = places[0].shape();
    shape.insert(shape.end(), x.shape().begin() + places.size(), x.shape().end());
    const Value updates = operand({x.dtype(), shape});
    return ops::scatter(x, updates, places, random_.one_in(2) ? std::optional(combiner(x.dtype())) : std::nullopt);
  }

  Value compact(Value x) {
    x = with_an_axis(x);
    return ops::gather(x, {ops::compact(operand({kBool, {x.dim(0)}}))});
  }

  /// All that nothing uses, and now and then any other value, the same one twice, or one that overwrites an input.
  void add_outputs() {
    std::set<Value> unused(values_.begin() + 1, values_.end());
    for (const Node* node : graph_.nodes()) {
      for (const Value& operand : node->operands) unused.erase(operand);
    }
    Values outputs(unused.begin(), unused.end());
    while (outputs.empty() || random_.one_in(4)) outputs.push_back(random_.pick(values_));
    bool overwrite = random_.one_in(3);
    for (const Value& output : outputs) {
      const bool aliased = overwrite && output.type() == graph_.inputs()[0].value.type();
      graph_.add_output(cat("y", graph_.outputs().size()), output, aliased ? std::optional(0) : std::nullopt);
      overwrite = overwrite && !aliased;
    }
  }

  Random random_;
  bool symbolic_;
  Graph graph_;
  Values values_;
};

bool fails_or_is_well_conditioned(const Graph& graph, const Tensors& inputs) {
  try {
    return is_well_conditioned(graph, inputs);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

RandomGraph random_graph(std::uint64_t seed) {
  constexpr int kAttempts = 100;
  Random random(seed);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    try {
      RandomGraph candidate = Generator(random.bits()).generate();
      const auto& [graph, calls] = candidate;
      if (is_well_conditioned(graph, calls[0]) && fails_or_is_well_conditioned(graph, calls[1])) return candidate;
    } catch (const Error&) {
      continue;
    }
  }
  bug("no usable graph comes of the seed ", seed);
}

}  // namespace kiln
