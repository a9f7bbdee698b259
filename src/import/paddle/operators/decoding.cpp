// Operators that turn scores into sequences, or into a loss.
#include "import/paddle/operators/operators.h"
#include "import/slicing.h"
#include "ops/ordering.h"
#include "ops/recurrence.h"
#include "ops/requirements.h"
#include "ops/statistics.h"

namespace kiln::paddle {
namespace {

using namespace ops;

using enum Function;

/// Follows `parents` [time, batch, choice] back from `last` [batch, ...]. Gives where that ends, and each step's
/// choice.
Values trace_back(Value parents, Value last) {
  const auto step = [](const Capture&, const Values& elements, const Values& state) {
    return Values{take_along(elements[0], state[0], -1), state[0]};
  };
  return recur({{cast(parents, DType::kInt64)}, {last}, {last.type()}, true}, step);
}

/// The tokens of each beam that a search ended with.
Value gather_beams(Call& call) {
  const Value tokens = of_rank(call.input(0), 3);
  const Value beams = coordinate(call.graph(), {tokens.dim(1), tokens.dim(2)}, 1);
  return take_along(tokens, trace_back(reshape(call.input(1), tokens.shape()), beams)[1], -1);
}

/// The best score of each sequence, and its tags. With `include_bos_eos_tag`, the last row of the transitions scores
/// the first tag, and the row before it the last.
Values viterbi_decode(Call& call) {
  Graph& graph = call.graph();
  const Value all = move_axis(of_rank(call.input(0), 3), 1, 0);
  const Value lengths = reshape(cast(call.input(2), DType::kInt64), {all.dim(1), 1});
  require_within(lengths, 1, all.dim(0), "length");
  const Dim longest = bind(reduce(kMax, lengths, {0, 1}), "length");
  const Value is_inside = less(coordinate(graph, {longest, all.dim(1), 1}, 0), lengths);
  const Value transitions = reshape(call.input(1), {all.dim(2), all.dim(2)});
  const bool has_ends = call.flag("include_bos_eos_tag", true);
  const auto with_row = [&](Value x, std::int64_t row) { return has_ends ? x + select_along(transitions, 0, row) : x; };

  const Value first = with_row(select_along(all, 0, 0), -1);
  const auto step = [&](const Capture& outer, const Values& elements, const Values& state) {
    const Value paths = expand_dims(state[0], {2}) + outer(transitions);
    const Value parents = squeeze(arg_extremum(kMax, paths, 1), {1});
    return Values{where(elements[1], reduce(kMax, paths, {1}) + elements[0], state[0]),
                  where(elements[1], parents, coordinate(paths.graph(), parents.shape(), 1))};
  };
  const Values later{slice_axis(all, 0, 1, max(longest - 1, 0)), slice_axis(is_inside, 0, 1, max(longest - 1, 0))};
  const Values forward = recur({later, {first}, {{DType::kInt64, first.shape()}}}, step);

  const Value totals = with_row(forward[0], -2);
  const Values back = trace_back(forward[1], arg_extremum(kMax, totals, 1));
  const Value tags = slice_axis(concat({expand_dims(back[0], {0}), back[1]}, 0), 0, 0, longest);
  return {reduce(kMax, totals, {1}), transpose(squeeze(where(is_inside, tags, scalar_like(tags, 0)), {2}), {1, 0})};
}

/// Gives the probabilities, and the loss.
Values cross_entropy(Call& call) {
  call.ignore("numeric_stable_mode");
  const std::int64_t axis = call.integer("axis", -1);
  const Value labels = call.input(1);
  const Value logs = call.flag("use_softmax", true) ? log_softmax(call.input(0), {axis}) : log(call.input(0));
  const Value ignored = scalar_like(labels, call.integer("ignore_index", -100));
  if (call.flag("soft_label")) return {exp(logs), -sum(logs * labels, {axis}, kKeepDims)};
  const Value is_ignored = equal(labels, ignored);
  const Value own = take_along(logs, where(is_ignored, scalar_like(labels, 0), labels), axis);
  return {exp(logs), where(is_ignored, scalar_like(own, 0), -own)};
}

}  // namespace

Operators decoding_operators() {
  return {
      {"cross_entropy_with_softmax", cross_entropy}, {"gather_tree", gather_beams}, {"viterbi_decode", viterbi_decode}};
}

}  // namespace kiln::paddle
