// Branches and loops, whose bodies are functions of the user's.
#include <algorithm>
#include <map>

#include "import/control_flow.h"
#include "ops/ops.h"
#include "ops/promotion.h"
#include "ops/rearranging.h"
#include "trace/library.h"
#include "trace/operands.h"
#include "trace/sizes.h"

namespace kiln::trace {
namespace {

using namespace ops;

Values tensors_of(Draft& draft, const Argument& tree) {
  Values tensors;
  for (const Argument& leaf : leaves_of(tree)) tensors.push_back(as_tensor(draft, leaf));
  return tensors;
}

Items items_of(const Values& tensors) { return {tensors.begin(), tensors.end()}; }

Value truth_scalar(Draft& draft, const Argument& given) {
  const Value x = as_tensor(draft, given);
  if (x.dtype() != DType::kBool || product(x.shape()) != 1) fail("a condition must be one bool, not ", x.type());
  return reshape(x, {});
}

/// The types that some of Python's numbers have turned out to need, by their places among the leaves of a tree.
using Adopted = std::map<std::size_t, DType>;

/// Starts the tracing of a branch or a loop again.
struct Adoption : std::exception {
  Adoption(std::size_t leaf, DType dtype) : leaf(leaf), dtype(dtype) {}

  std::size_t leaf;
  DType dtype;
};

Argument adopting_types(const std::function<Argument(const Adopted&)>& attempt) {
  for (Adopted adopted;;) {
    try {
      return attempt(adopted);
    } catch (const Adoption& adoption) {
      adopted[adoption.leaf] = adoption.dtype;
    }
  }
}

/// A tree of tensors as another one has to be. It stays valid when their region has gone.
class Pattern {
 public:
  Pattern(Draft& draft, const Argument& tree, const Adopted& adopted) : tree_(tree) {
    Values tensors;
    for (const Argument& leaf : leaves_of(tree)) {
      const auto found = adopted.find(tensors.size());
      tensors.push_back(found == adopted.end() ? as_tensor(draft, leaf) : as_tensor(draft, leaf, found->second));
      slots_.push_back({tensors.back().type(), is_weak(leaf) && found == adopted.end()});
    }
    description_ = cat(filled_with(tensors));
  }

  Argument filled_with(const Values& tensors) const { return with_leaves(tree_, tensors); }

  /// The tensors of `tree`, which may have other sizes. `disagreement` starts the error if it differs in more.
  Values match(Draft& draft, const Argument& tree, std::string_view disagreement = "") const {
    const auto refuse = [&] { fail(disagreement, ": ", description_, " and ", tree); };
    if (!have_one_structure(tree_, tree)) refuse();
    Values tensors;
    for (const Argument& leaf : leaves_of(tree)) {
      const auto& [type, is_open] = slots_[tensors.size()];
      const Value own = as_tensor(draft, leaf);
      const bool adapts = is_weak(leaf) && kind_of(own.dtype()) <= kind_of(type.dtype);
      const Value x = adapts ? as_tensor(draft, leaf, type.dtype) : own;
      const bool differs = x.dtype() != type.dtype;
      if (differs && is_open && kind_of(type.dtype) <= kind_of(x.dtype())) throw Adoption(tensors.size(), x.dtype());
      if (differs || x.rank() != type.shape.size()) refuse();
      tensors.push_back(x);
    }
    return tensors;
  }

 private:
  struct Slot {
    Type type;
    bool is_open;  // to adopting another element type
  };

  Argument tree_;
  std::string description_;
  std::vector<Slot> slots_;
};

Argument branch_on(Draft& draft, const Operand& condition, const Callback& if_true, const Callback& if_false,
                   const Argument& operands) {
  Arguments leaves = leaves_of(operands);
  for (Argument& leaf : leaves) {
    if (!leaf.as<Traced>())
      leaf = {
          Traced{is_weak(leaf) && leaf.as<double>() ? as_tensor(draft, leaf, DType::kFloat64) : as_tensor(draft, leaf),
                 is_weak(leaf)}};
  }
  const Argument given = with_leaves(operands, leaves);
  return adopting_types([&](const Adopted& adopted) {
    std::optional<Pattern> first;
    const auto branch = [&](const Callback& function) -> Branch {
      return [&](Draft& inside) {
        try {
          const Argument results = function(inside, *given.sequence());
          if (!first) first.emplace(inside, results, adopted);
          return items_of(first->match(inside, results, "the branches must give the same structure, types and ranks"));
        } catch (const Error& error) {
          // `choose` would put off bad input until the branch is taken.
          unsupported(error.what());
        }
      };
    };
    const Items results = choose(draft, truth_scalar(draft, condition), branch(if_true), branch(if_false));
    return first->filled_with(tensors_in(draft, results));
  });
}

constexpr std::string_view kCarriedChanged = "the body must keep the structure, types and ranks of what is carried";

Argument loop_while(Draft& draft, const Callback& condition, const Callback& body, const Argument& initial) {
  return adopting_types([&](const Adopted& adopted) {
    const Pattern carried(draft, initial, adopted);
    const Values start = carried.match(draft, initial);
    const auto goes_on = [&](Draft& inside, const Values& state) {
      return truth_scalar(inside, condition(inside, {carried.filled_with(state)}));
    };
    const auto step = [&](Draft& inside, const Dim& /*iteration*/, const Items& state) {
      const Argument given = body(inside, {carried.filled_with(tensors_in(inside, state))});
      const Values next = carried.match(inside, given, kCarriedChanged);
      return Step{.carried = items_of(next), .again = goes_on(inside, next)};
    };
    const Loop loop{.condition = goes_on(draft, start), .initial = items_of(start), .body = step};
    return carried.filled_with(tensors_in(draft, iterate(draft, loop)));
  });
}

Dim common_length(Draft& draft, const Values& sequences, std::optional<Dim> length) {
  for (const Value& x : sequences) {
    if (!length) length = x.dim(0);
    require(draft.graph(), x.dim(0) - *length, {"cannot scan ", *length, " steps of ", x.shape()});
  }
  if (!length) fail("without xs it needs a length");
  return checked_extents(draft, {*length})[0];
}

Argument scan_over(Draft& draft, const Callback& body, const Argument& initial, const Argument& scanned,
                   const std::optional<Dim>& given_length, bool reverse) {
  const Values sequences = tensors_of(draft, scanned);
  const Dim length = common_length(draft, sequences, given_length);
  return adopting_types([&](const Adopted& adopted) {
    const Pattern carried(draft, initial, adopted);
    const Values start = carried.match(draft, initial);
    Argument yields;
    const auto step = [&](Draft& inside, const Dim& iteration, const Items& state) {
      const Value position = dimension(inside.graph(), reverse ? length - 1 - iteration : iteration);
      Values elements;
      for (const Value& x : sequences) elements.push_back(gather(inside.local(x), {position}));
      const Argument given =
          body(inside, {carried.filled_with(tensors_in(inside, state)), with_leaves(scanned, elements)});
      if (!given.sequence() || given.sequence()->size() != 2) fail("the body must give a pair (carry, y), not ", given);
      yields = given.sequence()->back();
      return Step{items_of(carried.match(inside, given.sequence()->front(), kCarriedChanged)),
                  tensors_of(inside, yields)};
    };
    const Values last = tensors_in(draft, iterate(draft, {.limit = length, .initial = items_of(start), .body = step}));
    Values stacked(last.begin() + std::ssize(start), last.end());
    for (Value& x : stacked) x = flip(x, reverse ? Ints{0} : Ints());
    return Argument(Group{Group::Kind::kTuple, {carried.filled_with(last), with_leaves(yields, stacked)}});
  });
}

Argument at_each_time(Draft& draft, const Callback& function, Value x, std::int64_t axis) {
  if (x.rank() < 2 || normalize_axis(axis, x.rank()) == 0) fail("expected a batch axis, and after it a time axis");
  axis = normalize_axis(axis, x.rank());
  x = move_axis(x, axis, 1);
  const Argument given = function(draft, {merge_axes(x, 0, 1)});
  Values results = tensors_of(draft, given);
  for (Value& y : results) {
    const Message mismatch{"the function must keep the batch of ", x.dim(0) * x.dim(1), ", but gives ", y.shape()};
    require(draft.graph(), y.rank() == 0 ? 1 : y.dim(0) - x.dim(0) * x.dim(1), mismatch);
    Shape shape = y.shape();
    shape[0] = x.dim(1);
    shape.insert(shape.begin(), x.dim(0));
    y = move_axis(reshape(y, shape), 1, std::min(axis, y.rank()));
  }
  return with_leaves(given, results);
}

}  // namespace

Section control_section() {
  return {
      "Control flow",
      "What is passed, carried and returned may be nested in tuples, lists and dicts. A function may also use the "
      "tensors "
      "round it, and may be called more than once while tracing.",
      {
          {"cond(condition, true_function, false_function, *operands)",
           "Runs one of two functions on `operands`, as one bool decides. Their results must agree in all but sizes.",
           branch_on},
          {"while_loop(condition, body, initial)",
           "Starts from `initial`, and repeats `carry = body(carry)` while `condition(carry)`. Sizes may change.",
           loop_while},
          {"scan(body, initial, xs=None, length=None, reverse=False)",
           "Runs `carry, y = body(carry, x)` for each `x` along the first axis of `xs`, or `length` times. Gives the "
           "last "
           "carry, and the `y` stacked in the order of `xs`.",
           scan_over},
          {"time_distributed(function, x, axis=1)",
           "Applies a function of a batch to `x` at each step of a time axis. It is called once, on all steps as one "
           "batch.",
           at_each_time},
      }};
}

}  // namespace kiln::trace
