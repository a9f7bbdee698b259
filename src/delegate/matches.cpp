#include "delegate/matches.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/uses.h"
#include "ops/reductions.h"
#include "passes/queries.h"
#include "plugins/regions.h"
#include "support/error.h"

namespace kiln::delegate {
namespace {

using enum Function;

/// The interface promises these names, and no others.
constexpr std::array kFunctions{kAdd, kSub, kMul, kDiv, kMin, kMax, kNeg, kAbs, kSqrt, kExp, kLog, kTanh, kErf};
constexpr std::string_view kMatmul = "matmul";

bool has_name(const Node& node, const std::string& name) {
  return name == kMatmul ? node.is(Primitive::kContract) : node.op->function && info(*node.op->function).name == name;
}

std::vector<std::string> names_in(const kiln_backend& backend, const std::string& pattern) {
  std::vector<std::string> names = plugins::split(pattern, ' ');
  const auto is_function = [](const std::string& name) {
    return std::ranges::any_of(kFunctions, [&](Function function) { return info(function).name == name; });
  };
  if (names.empty() || !std::all_of(names.begin() + (names[0] == kMatmul ? 1 : 0), names.end(), is_function))
    fail("the back end ", quote(backend.name), " has the pattern ", quote(pattern),
         ", which is not functions of elements, perhaps after a matmul");
  return names;
}

Index variables_of(const Shape& shape) {
  Index variables;
  for (const Dim& extent : shape) variables.push_back(Dim::variable(std::ssize(variables), extent));
  return variables;
}

/// The elements `index` of `x`, as `variables` run over `shape`. It looks through as many views as leave strides.
std::optional<View> view_of(Value x, Index index, const Index& variables, const Shape& shape) {
  std::optional<View> found;
  while (true) {
    View view{x.dtype(), shape, x, flatten(index, x.shape())};
    for (const Dim& variable : variables) {
      const std::optional<Dim> stride = variable.atom() ? slope(view.offset, variable) : Dim(0);
      const auto varies = [&](const Dim& other) { return other.atom() && mentions(*stride, other); };
      if (!stride || !provably_at_most(0, *stride) || std::ranges::any_of(variables, varies)) break;
      view.strides.push_back(*stride);
      view.offset = view.offset - *stride * variable;
    }
    if (const Tensor* constant = passes::small_constant(x); constant && constant->size() == 1)
      view.value = constant->float_at(0);
    if (view.strides.size() == variables.size()) found = view;
    if (!x->op->is_view()) return found;
    index = x->factors().index(0, index);
    x = x->operands[0];
  }
}

View dense_view(DType dtype, const Shape& shape) {
  View view{dtype, shape, {}, 0, dense_strides(shape)};
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    view.strides[axis] = shape[axis] == 1 ? 0 : view.strides[axis];
  return view;
}

/// With `left` as the operand that has the rows. None unless the result's axes are the batch, the rows and the columns.
std::optional<Match::Step> as_matmul(const Node& node, int left) {
  const ops::Einsum spec = ops::Einsum::of(node);
  const std::array labels{left == 0 ? spec.left : spec.right, left == 0 ? spec.right : spec.left};
  const Factors factors = node.factors();
  std::array<Shape, 3> axes;
  for (std::size_t axis = 0, last = 0; axis < spec.result.size(); ++axis) {
    const bool in_left = ops::has_label(labels[0], spec.result[axis]);
    const std::size_t kind = !ops::has_label(labels[1], spec.result[axis]) ? 1 : in_left ? 0 : 2;
    if (kind < std::exchange(last, kind)) return std::nullopt;
    axes[kind].push_back(factors.parallel[axis]);
  }
  const Shape sizes{product(axes[0]), product(axes[1]), product(axes[2]), product(factors.reduced)};
  const Index at = variables_of(sizes);
  Index point;
  for (std::size_t kind = 0; kind < at.size(); ++kind)
    std::ranges::copy(unflatten(at[kind], kind < axes.size() ? axes[kind] : factors.reduced),
                      std::back_inserter(point));
  const auto operand = [&](int i, int row, int column) {
    return view_of(node.operands[i], factors.index(i, point), {at[0], at[row], at[column]},
                   {sizes[0], sizes[row], sizes[column]});
  };
  const std::optional<View> a = operand(left, 1, 3);
  const std::optional<View> b = operand(1 - left, 3, 2);
  if (!a || !b) return std::nullopt;
  return Match::Step{&node, {*a, *b}, dense_view(node.types[0].dtype, {sizes[0], sizes[1], sizes[2]})};
}

/// In `shape`, which has the node's elements. If there is a result `before`, that comes first.
std::optional<Match::Step> as_function(const Node& node, const Shape& shape, Value before) {
  Values operands = node.operands;
  const bool commutes = node.is(kAdd) || node.is(kMul) || node.is(kMin) || node.is(kMax);
  if (before && operands[0] != before && commutes) std::ranges::reverse(operands);
  if (before && operands[0] != before) return std::nullopt;
  const Index variables = variables_of(shape);
  Match::Step step{&node, {}, dense_view(node.types[0].dtype, shape)};
  for (const Value& x : operands) {
    const std::optional<View> view =
        x == before ? dense_view(x.dtype(), shape)
                    : view_of(x, unflatten(flatten(variables, shape), x.shape()), variables, shape);
    if (!view) return std::nullopt;
    step.operands.push_back(*view);
  }
  return step;
}

class Matcher {
 public:
  explicit Matcher(const Graph& graph)
      : uses_(count_uses(graph)), users_(graph.nodes().size()), is_taken_(graph.nodes().size()) {
    for (const Node* node : graph.nodes()) {
      for (const Value& operand : node->operands) users_[operand->id] = node;
    }
  }

  std::optional<Match> take(const Node& first, const kiln_backend& backend, const std::string& pattern,
                            const std::vector<std::string>& names) {
    Match match{&backend, pattern};
    for (const Node* node = &first; match.steps.size() < names.size();
         node = uses_[node->id] == 1 ? users_[node->id] : nullptr) {
      if (node == nullptr || is_taken_[node->id] || !has_name(*node, names[match.steps.size()]) ||
          weights_.contains(node->result()))
        return std::nullopt;
      std::optional<Match::Step> step = step_for(*node, match);
      if (!step) return std::nullopt;
      match.steps.push_back(std::move(*step));
    }
    match.steps.back().result.base = match.result();
    if (!is_accepted(match)) return std::nullopt;
    for (const Match::Step& step : match.steps) is_taken_[step.node->id] = true;
    return match;
  }

 private:
  static std::optional<Match::Step> step_for(const Node& node, const Match& so_far) {
    if (!so_far.steps.empty()) return as_function(node, so_far.steps.back().result.shape, so_far.result());
    if (!node.is(Primitive::kContract)) return as_function(node, node.types[0].shape, {});
    const std::optional<Match::Step> step = as_matmul(node, 0);
    return step ? step : as_matmul(node, 1);
  }

  static bool is_accepted(const Match& match) {
    Ints words;
    for (const Dim& word : match.words([](Value) { return 0; }))
      words.push_back(word.is_constant() ? word.value() : KILN_UNKNOWN);
    return plugins::Region(cat(match.backend->name, "\n", match.pattern), words.data(), nullptr).is_accepted();
  }

  const std::vector<int> uses_;
  std::vector<const Node*> users_;  // the last of each
  std::vector<bool> is_taken_;
  passes::Weights weights_;
};

}  // namespace

Shape Match::words(const std::function<std::int64_t(Value)>& buffer_of) const {
  Shape all;
  const auto add = [&](const View& view) {
    all.insert(all.end(), {static_cast<int>(view.dtype), std::ssize(view.shape), view.base ? buffer_of(view.base) : -1,
                           view.offset, view.value ? 1 : 0, std::bit_cast<std::int64_t>(view.value.value_or(0))});
    for (const Shape* list : {&view.shape, &view.strides}) all.insert(all.end(), list->begin(), list->end());
  };
  for (const Step& step : steps) {
    all.emplace_back(std::ssize(step.operands));
    std::ranges::for_each(step.operands, add);
    add(step.result);
  }
  return all;
}

std::vector<Match> find_matches(const Graph& graph, const std::vector<const kiln_backend*>& backends) {
  Matcher matcher(graph);
  std::vector<Match> matches;
  for (const kiln_backend* backend : backends) {
    for (const char* const* pattern = backend->patterns; *pattern != nullptr; ++pattern) {
      const std::vector<std::string> names = names_in(*backend, *pattern);
      for (const Node* node : graph.nodes()) {
        if (std::optional<Match> match = matcher.take(*node, *backend, *pattern, names))
          matches.push_back(std::move(*match));
      }
    }
  }
  return matches;
}

}  // namespace kiln::delegate
