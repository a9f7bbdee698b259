// It starts from the boldest assumption, that nothing changes, and translates the body again whenever that shows one of
// its assumptions to be wrong. Each is only ever weakened, so there is an end to it.
#include "import/tensorflow/loops.h"

#include <algorithm>

#include "import/control_flow.h"
#include "import/tensorflow/slot.h"
#include "ops/map.h"
#include "support/error.h"

namespace kiln::tensorflow {
namespace {

/// A dimension cannot wrap round as an integer does, so what takes longer strides is taken for data.
constexpr std::int64_t kLongestStep = 1 << 16;
/// Conditions that count have two or three comparisons.
constexpr int kMostConjuncts = 16;

std::optional<Dim> known_index(Draft& draft, const Operand& operand) {
  const auto* x = std::get_if<Value>(&operand);
  if (!x || x->rank() != 0 || (x->dtype() != DType::kInt32 && x->dtype() != DType::kInt64)) return std::nullopt;
  const std::optional<Shape> dims = draft.evaluator().known_dims(draft.local(*x));
  return dims ? std::optional(dims->front()) : std::nullopt;
}

/// Dimensions that are all positive exactly when `condition` holds, if it is nothing but comparisons of dimensions.
std::optional<Shape> margins_of(Draft& draft, Value condition) {
  Shape margins;
  Values conjuncts{draft.local(condition)};
  for (std::size_t i = 0; i < conjuncts.size(); ++i) {
    const Node& node = conjuncts[i].node();
    if (node.is(Function::kAnd) && conjuncts.size() < kMostConjuncts) {
      conjuncts.insert(conjuncts.end(), node.operands.begin(), node.operands.end());
      continue;
    }
    if (!node.is(Function::kLess) && !node.is(Function::kLessEqual)) return std::nullopt;
    const std::optional<Dim> low = known_index(draft, node.operands[0]);
    const std::optional<Dim> high = known_index(draft, node.operands[1]);
    if (!low || !high) return std::nullopt;
    margins.push_back(*high - *low + (node.is(Function::kLessEqual) ? 1 : 0));
  }
  return margins;
}

/// How many iterations use up one of the margins, if each shrinks steadily. They are `later` after `done` iterations.
std::optional<Dim> count_iterations(const Shape& first, const Shape& later, const Dim& done) {
  if (first.size() != later.size()) return std::nullopt;
  std::optional<Dim> count;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const std::optional<Dim> step = exact_div(first[i] - later[i], done);
    if (!step || !step->is_constant() || step->value() <= 0) return std::nullopt;
    const Dim own = max(ceil_div(first[i], *step), 0);
    count = count ? min(*count, own) : own;
  }
  return count;
}

struct LoopValue {
  enum class Role { kInvariant, kCounter, kCarried };

  Operand initial;
  Role role = Role::kInvariant;
  /// Of a counter.
  Dim first;
  Dim step;
  /// Of what is carried.
  Slot slot;

  bool travels() const { return role == Role::kCarried && slot.travels(); }

  void carry() {
    role = Role::kCarried;
    slot.admit(initial, nullptr);
  }
};
using enum LoopValue::Role;

class WhileLoop {
 public:
  WhileLoop(Draft& outer, Value start, const Operands& initial, const Iteration& iteration)
      : outer_(outer), start_(start), iteration_(iteration) {
    for (const Operand& operand : initial) values_.push_back({operand});
  }

  Operands run() {
    Loop loop{count_, count_ ? Value() : start_};
    for (const LoopValue& value : values_) {
      if (value.travels()) loop.initial.push_back(value.slot.pack(outer_, value.initial));
    }
    loop.body = [this](Draft& region, const Dim& done, const Items& carried) { return step(region, done, carried); };
    const Items last = iterate(outer_, loop);
    return operands_after(outer_, count_.value_or(0), last);
  }

 private:
  Operands operands_after(Draft& draft, const Dim& done, std::span<const Item> carried) const {
    Operands operands;
    for (const LoopValue& value : values_) {
      if (value.role == kCounter) {
        const Value index = ops::dimension(draft.graph(), value.first + value.step * done);
        operands.emplace_back(ops::cast(index, std::get<Value>(value.initial).dtype()));
      } else {
        operands.push_back(value.role == kInvariant ? value.initial : value.slot.unpack(carried));
      }
    }
    return operands;
  }

  Step step(Draft& region, const Dim& done, const Items& carried) {
    const auto [next, again] = iteration_(region, done, operands_after(region, done, carried));
    if (next.size() != values_.size()) fail("its body takes ", values_.size(), " values, but gives ", next.size());
    bool revised = false;
    for (std::size_t i = 0; i < next.size(); ++i) revised |= revise(values_[i], region, done + 1, next[i]);
    if (revised) count_.reset();
    if (revised || revise_count(region, done + 1, again)) throw Revised();

    Step result{.again = count_ ? Value() : again};
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (values_[i].travels()) result.carried.push_back(values_[i].slot.pack(region, next[i]));
    }
    return result;
  }

  /// Whether `next`, which it is after `done` iterations, goes against what was assumed of `value`.
  bool revise(LoopValue& value, Draft& region, const Dim& done, const Operand& next) {
    if (value.role == kCarried) return value.slot.admit(next, &region);
    if (value.role == kInvariant && next == value.initial) return false;
    const std::optional<Dim> index = known_index(region, next);
    if (value.role == kCounter && index == value.first + value.step * done) return false;
    const std::optional<Dim> first =
        index && value.role == kInvariant ? known_index(outer_, value.initial) : std::nullopt;
    if (first && (*index - *first).is_constant() && std::abs((*index - *first).value()) <= kLongestStep) {
      value = {value.initial, kCounter, *first, *index - *first};
    } else {
      value.carry();
      value.slot.admit(next, &region);
    }
    return true;
  }

  /// Counters have last values only if the number of iterations is known.
  bool revise_count(Draft& region, const Dim& done, Value again) {
    if (std::ranges::count(values_, kCounter, &LoopValue::role) == 0) return false;
    const std::optional<Shape> first = margins_of(outer_, start_);
    const std::optional<Shape> later = margins_of(region, again);
    const std::optional<Dim> count = first && later ? count_iterations(*first, *later, done) : std::nullopt;
    if (count && count == count_) return false;
    count_ = count_ ? std::nullopt : count;
    for (LoopValue& value : values_) {
      if (!count_ && value.role == kCounter) value.carry();
    }
    return true;
  }

  Draft& outer_;
  Value start_;
  const Iteration& iteration_;
  std::vector<LoopValue> values_;
  std::optional<Dim> count_;
};

}  // namespace

Operands run_loop(Draft& draft, Value start, const Operands& initial, const Iteration& iteration) {
  if (draft.evaluator().known_integers(start) == Ints{0}) return initial;
  for (WhileLoop loop(draft, start, initial, iteration);;) {
    try {
      return loop.run();
    } catch (const Revised&) {
      continue;
    }
  }
}

}  // namespace kiln::tensorflow
