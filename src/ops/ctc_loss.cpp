// The forward algorithm, in logarithms. Its states are the labels, with a blank before, between and after them.
#include "ops/ctc_loss.h"

#include <limits>

#include "ops/arithmetic.h"
#include "ops/gradients.h"
#include "ops/ops.h"
#include "ops/recurrence.h"
#include "ops/requirements.h"
#include "ops/statistics.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

/// The logarithm of the sum of the probabilities that have these logarithms. Where all are impossible it takes no
/// logarithm of zero, whose gradient would be NaN.
Value log_of_either(const Values& terms) {
  Value largest = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) largest = maximum(largest, terms[i]);
  largest = stop_gradient(largest);  // it cancels
  const Value is_possible = is_finite(largest);
  const Value shift = where(is_possible, largest, scalar_like(largest, 0));
  Value total = exp(terms[0] - shift);
  for (std::size_t i = 1; i < terms.size(); ++i) total = total + exp(terms[i] - shift);
  return log(where(is_possible, total, scalar_like(total, 1))) + largest;
}

/// What the state `distance` earlier has, along the last axis of [batch, state].
Value of_earlier_state(Value x, std::int64_t distance, double fill) {
  return slice_axis(pad(x, scalar_like(x, fill), {0, distance}, {0, 0}), 1, 0, x.dim(1));
}

Value only_where(Value is_allowed, Value logarithms) {
  return where(is_allowed, logarithms, scalar_like(logarithms, kImpossible));
}

Value is_from_zero_to(Value x, const Dim& last) {
  const Value not_negative = less_equal(scalar_like(x, 0), x);
  return map(Function::kAnd, {not_negative, less_equal(x, dimension(x.graph(), last))});
}

/// The lengths of the sequences that run along `axis` of `x`, as int64 [batch, 1].
Value checked_lengths(Value lengths, Value x, std::int64_t axis, const std::string& role) {
  const Dim& batch = x.dim(1 - axis);
  if (!lengths) return broadcast_to(dimension(x.graph(), x.dim(axis)), {batch, 1});
  if (!is_integer(lengths.dtype())) fail("the lengths of the ", role, " must be integers, not ", lengths.type());
  lengths = require_shape(cast(lengths, DType::kInt64), {batch},
                          {"expected a length for each sequence: the " + role + " are ", x.shape(),
                           " and their lengths ", lengths.shape()});
  require_all(is_from_zero_to(lengths, x.dim(axis)),
              {"each length must be from 0 to ", x.dim(axis), ": the " + role + " are ", x.shape(),
               " and their lengths ", lengths.shape()});
  return expand_dims(lengths, {1});
}

/// The class of each state, as [batch, 2 * longest + 1]. Beyond a transcript's end all are blank.
Value classes_of_states(Value logits, Value labels, Value lengths, std::int64_t blank) {
  Graph& graph = labels.graph();
  const Value filler = dimension(graph, blank);
  const Value is_beyond = less_equal(lengths, iota(graph, labels.dim(1)));
  const Value not_blank = map(Function::kNot, {equal(labels, filler)});
  const Value is_valid = map(Function::kAnd, {not_blank, is_from_zero_to(labels, logits.dim(2) - 1)});
  require_all(map(Function::kOr, {is_beyond, is_valid}),
              {"each label must be from 0 to ", logits.dim(2) - 1, cat(", and not the blank ", blank),
               ": the logits are ", logits.shape(), " and the labels ", labels.shape()});
  const Value pairs = pad(expand_dims(where(is_beyond, filler, labels), {2}), filler, {0, 0, 1}, {0, 0, 0});
  return pad(reshape(pairs, {labels.dim(0), labels.dim(1) * 2}), filler, {0, 0}, {0, 1});
}

/// The log-probability of being in each state after the last step that `is_running` [time, batch, 1].
Value last_forward_variables(Value logarithms, Value classes, Value is_running) {
  Graph& graph = classes.graph();
  const Shape shape{logarithms.dim(0), classes.dim(0), classes.dim(1)};
  const Value time = coordinate(graph, shape, 0);
  const Value emissions = gather(logarithms, {time, coordinate(graph, shape, 1), classes});
  // A path may leave out the blank between two labels, unless they are the same.
  const Value may_skip = map(Function::kNot, {equal(classes, of_earlier_state(classes, 2, 0))});
  const Value is_first = equal(coordinate(graph, classes.shape(), 1), dimension(graph, 0));
  const Value start = only_where(is_first, scalar_like(logarithms, 0));
  const auto step = [&](const Capture& outer, const Values& elements, const Values& state) {
    const Value skipped = of_earlier_state(state[0], 2, kImpossible);
    const Value reached =
        log_of_either({state[0], of_earlier_state(state[0], 1, kImpossible), only_where(outer(may_skip), skipped)});
    return Values{where(elements[1], reached + elements[0], state[0])};
  };
  return recur({{emissions, is_running}, {start}, {}}, step)[0];
}

}  // namespace

Value ctc_loss(Value logits, Value labels, Value logit_lengths, Value label_lengths, std::int64_t blank) {
  Graph& graph = logits.graph();
  const Message mismatch{"expected logits [time, batch, classes] and labels [batch, longest], not ", logits.shape(),
                         " and ", labels.shape()};
  require(graph, logits.rank() != 3 || labels.rank() != 2, mismatch);
  if (!is_integer(labels.dtype())) fail("the labels must be integers, not ", labels.type());
  labels = require_shape(cast(labels, DType::kInt64), {logits.dim(1), labels.dim(1)}, mismatch);
  require(graph, blank < 0 ? 1 : min(logits.dim(2) - 1 - blank, 0),
          {cat("the blank ", blank, " is not a class of "), logits.shape()});
  logit_lengths = checked_lengths(logit_lengths, logits, 0, "logits");
  label_lengths = checked_lengths(label_lengths, labels, 1, "labels");

  const Value classes = classes_of_states(logits, labels, label_lengths, blank);
  const Value is_running = less(coordinate(graph, {logits.dim(0), logits.dim(1), 1}, 0), logit_lengths);
  const Value logarithms = log_softmax(where(is_running, logits, scalar_like(logits, 0)), {2});
  const Value reached = last_forward_variables(logarithms, classes, is_running);

  // A path ends on the last blank, or on the label before it.
  const Value last_blank = squeeze(label_lengths, {1}) * 2;
  const Values end{iota(graph, logits.dim(1)), last_blank};
  return 0.0 - log_of_either({gather(reached, end), gather(of_earlier_state(reached, 1, kImpossible), end)});
}

}  // namespace kiln::ops
