#include "import/control_flow.h"

#include <algorithm>

#include "ops/named_weights.h"
#include "ops/ops.h"
#include "support/error.h"

namespace kiln {
namespace {

using namespace ops;
using Forms = std::vector<Form>;

void extend(Values& values, const Values& more) { values.insert(values.end(), more.begin(), more.end()); }

Values all_parts(Draft& draft, const Items& items, const Forms& forms) {
  Values parts;
  for (std::size_t i = 0; i < items.size(); ++i) extend(parts, parts_of(draft, items[i], forms[i]));
  return parts;
}

Items take_items(const Forms& forms, std::span<const Value>& parts) {
  Items items;
  for (const Form& form : forms) items.push_back(take_item(form, parts));
  return items;
}

Value as_condition(Draft& draft, Value x) {
  if (x.dtype() != DType::kBool) fail("a condition must be a bool, not ", x.type());
  return reshape(draft.local(x), {});
}

bool is_known(Draft& draft, Value condition, bool truth) {
  return draft.evaluator().known_integers(condition) == Ints{truth} && !depends_on_parameter(condition);
}

/// A bool scalar: whether there is a first iteration.
Value starts(Draft& draft, const Loop& loop) {
  Graph& graph = draft.graph();
  const Value start = loop.condition ? as_condition(draft, loop.condition) : scalar(graph, DType::kBool, 1);
  if (!loop.limit) return start;
  return map(Function::kAnd, {start, less(scalar(graph, DType::kInt64, 0), dimension(graph, *loop.limit))});
}

/// A branch in a region of its own: its results, or why it cannot be typed.
struct Attempt {
  Attempt(Draft& outer, const Branch& branch) : region(Draft::inside(outer)) {
    try {
      results = branch(region);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::kBadInput) throw;
      failure = error.what();
    }
  }

  Draft region;
  Items results;
  std::optional<std::string> failure;
};

Items join_branches(Draft& draft, Value condition, Attempt& yes, Attempt& no) {
  if (yes.results.size() != no.results.size()) {
    fail("its branches have ", yes.results.size(), " and ", no.results.size(), " outputs");
  }
  Forms forms;
  for (std::size_t i = 0; i < yes.results.size(); ++i) {
    const auto form = common_form(form_outside(yes.region, yes.results[i]), form_outside(no.region, no.results[i]));
    if (!form) {
      draft.demand(condition, cat("its branches give ", form_of(yes.results[i]), " and ", form_of(no.results[i]),
                                  ", which differ in rank, so its condition"));
    }
    forms.push_back(*form);
  }
  const Values then_parts = all_parts(yes.region, yes.results, forms);
  const Values else_parts = all_parts(no.region, no.results, forms);
  std::set<Value> operands = yes.region.captured();
  operands.merge(no.region.captured());
  const Values results = if_else(condition, {operands.begin(), operands.end()}, yes.region.finish(operands, then_parts),
                                 no.region.finish(operands, else_parts));
  std::span<const Value> parts = results;
  return take_items(forms, parts);
}

/// The body of a loop, for carried items of given forms. The while carries a counter, the parts of those items, and
/// then the parts of the collections.
class Body {
 public:
  Body(Draft& outer, const Loop& loop, Forms forms)
      : outer_(outer), loop_(loop), region_(Draft::inside(outer)), forms_(std::move(forms)) {
    counter_ = region_.add_carried(DType::kInt64, {});
    Values inputs;
    for (const Form& form : forms_) extend(inputs, add_carried_parts(region_, form));
    std::span<const Value> parts = inputs;
    step_ = loop.body(region_, bind(counter_, "iteration"), take_items(forms_, parts));
    if (step_.carried.size() != forms_.size()) {
      fail("its body takes ", forms_.size(), " carried values, but gives ", step_.carried.size());
    }
  }

  bool collects() const { return !step_.collected.empty(); }

  /// Whether the body gives a tensor back with another rank.
  bool changes_a_rank() const {
    return !std::ranges::equal(forms_, step_.carried, [](const Form& before, const Item& next) {
      return common_form(before, form_of(next)).has_value();
    });
  }

  /// The forms that also suit what the body gives.
  Forms next_forms() const {
    Forms forms;
    for (const Item& next : step_.carried) {
      const Form& before = forms_[forms.size()];
      const std::optional<Form> form = common_form(before, form_outside(region_, next));
      if (!form) unsupported("a carried value changes its rank, from ", before, " to ", form_of(next));
      forms.push_back(*form);
    }
    return forms;
  }

  Items finish() {
    const Value start = starts(outer_, loop_);
    Value again = step_.again ? as_condition(region_, step_.again) : scalar(region_.graph(), DType::kBool, 1);
    const std::optional<Dim> count = is_known(region_, again, true) ? count_if_never_stopped() : std::nullopt;

    first_ = {scalar(outer_.graph(), DType::kInt64, 0)};
    next_ = {counter_ + 1};
    if (loop_.limit) again = map(Function::kAnd, {again, less(next_[0], dimension(region_.graph(), *loop_.limit))});
    extend(first_, all_parts(outer_, loop_.initial, forms_));
    extend(next_, all_parts(region_, step_.carried, forms_));
    for (const Value& x : step_.collected) collect(region_.local(x), count);

    next_.insert(next_.begin(), again);
    const std::set<Value> captured = region_.captured();
    const Values results = while_loop(start, first_, {captured.begin(), captured.end()},
                                      region_.finish(captured, next_), region_.varying());
    std::span<const Value> parts = std::span(results).subspan(1);
    Items items = take_items(forms_, parts);
    for (std::size_t i = loop_.initial.size(); loop_.stacks && i < items.size(); ++i) {
      const auto* grown = std::get_if<Packed>(&items[i].content);
      if (grown && grown->outline) items[i] = stack(grown->sequence, *grown->outline);
    }
    return items;
  }

 private:
  std::optional<Dim> count_if_never_stopped() {
    if (!loop_.limit || !loop_.condition) return loop_.limit;
    return *loop_.limit * outer_.evaluator().extents(cast(as_condition(outer_, loop_.condition), DType::kInt64))[0];
  }

  /// A table of known size is updated in place. Any other collection is a sequence that grows.
  void collect(Value x, const std::optional<Dim>& count) {
    const auto is_outer = [&](const Dim& extent) { return region_.is_outer(extent); };
    if (loop_.stacks && count && std::ranges::all_of(x.shape(), is_outer)) {
      Shape shape = x.shape();
      shape.insert(shape.begin(), *count);
      first_.push_back(full(outer_.graph(), {x.dtype(), shape}, 0));
      const Form& form = forms_.emplace_back(form_of(first_.back()));
      next_.push_back(scatter(add_carried_parts(region_, form)[0], x, {counter_}));
      return;
    }
    const Form& form = forms_.emplace_back(form_outside(region_, List{x.dtype(), {x}}));
    extend(first_, parts_of(outer_, List{x.dtype()}, form));
    const Values before = add_carried_parts(region_, form);
    const Sequence after = append({before[0], before[1]}, x);
    extend(next_, {after.data, after.table});
  }

  Draft& outer_;
  const Loop& loop_;
  Draft region_;
  Forms forms_;
  Value counter_;
  Step step_;
  Values first_;
  Values next_;
};

/// Adds the first iteration to `draft`, and gives the loop that does the rest. It must collect nothing.
Loop peel(Draft& draft, const Loop& loop) {
  const Step first = loop.body(draft, 0, loop.initial);
  const auto body = [&loop](Draft& inner, const Dim& iteration, const Items& carried) {
    return loop.body(inner, iteration + 1, carried);
  };
  return {loop.limit ? std::optional(max(*loop.limit - 1, 0)) : std::nullopt, first.again, first.carried, body};
}

Items iterate(Draft& draft, const Loop& loop, bool may_peel) {
  Forms forms;
  std::ranges::transform(loop.initial, std::back_inserter(forms), form_of);
  // Each round forgets something of a form, so there is an end to them.
  while (true) {
    Body body(draft, loop, forms);
    // A total that starts as a scalar 0 gets its rank in the first iteration.
    if (may_peel && !body.collects() && body.changes_a_rank()) {
      const Value start = starts(draft, loop);
      if (is_known(draft, start, false)) return loop.initial;
      draft.require(start, {"it must run at least once, since its first iteration changes a carried value's rank"});
      return iterate(draft, peel(draft, loop), false);
    }
    Forms next = body.next_forms();
    if (next == forms) return body.finish();
    forms = std::move(next);
  }
}

}  // namespace

Items choose(Draft& draft, Value condition, const Branch& then_branch, const Branch& else_branch) {
  condition = as_condition(draft, condition);
  if (is_known(draft, condition, true)) return then_branch(draft);
  if (is_known(draft, condition, false)) return else_branch(draft);

  Attempt yes(draft, then_branch);
  Attempt no(draft, else_branch);
  if (yes.failure && no.failure) fail("neither branch can run\n  then: ", *yes.failure, "\n  else: ", *no.failure);
  if (yes.failure) {
    draft.require(map(Function::kNot, {condition}), {cat("its then branch cannot run: ", *yes.failure)});
    return else_branch(draft);
  }
  if (no.failure) {
    draft.require(condition, {cat("its else branch cannot run: ", *no.failure)});
    return then_branch(draft);
  }
  return join_branches(draft, condition, yes, no);
}

Items iterate(Draft& draft, const Loop& loop) { return iterate(draft, loop, true); }

}  // namespace kiln
