#include "import/tensorflow/translator.h"

#include <algorithm>

#include "import/tensorflow/attributes.h"
#include "import/tensorflow/invocation.h"
#include "import/tensorflow/loops.h"
#include "import/tensorflow/operators/operators.h"
#include "ir/limits.h"
#include "ops/sources.h"

namespace kiln::tensorflow {
namespace {

/// Whether what an operation does besides giving results may be missing.
bool is_undone(const Operands& results) { return !results.empty() && std::ranges::all_of(results, is_refused); }

void expect_done(const Scope& scope, const Ids& ids) {
  if (std::ranges::any_of(ids, [&](Id id) { return is_undone(*scope.find(id)); })) throw Blocked();
}

/// Gives a variable its present value back at the end of the block.
template <typename T>
class Restoring {
 public:
  explicit Restoring(T& variable) : variable_(variable), before_(variable) {}
  Restoring(const Restoring&) = delete;
  ~Restoring() { variable_ = std::move(before_); }

 private:
  T& variable_;
  T before_;
};

}  // namespace

const Operands* Scope::find(Id id) const {
  const auto found = results.find(id);
  if (found != results.end()) return &found->second;
  return outer ? outer->find(id) : nullptr;
}

void Translator::run(Scope& scope, const Ids& targets) {
  const Restoring restoring(depth_);
  if (++depth_ > kDeepestNesting) unsupported("functions and control flow nest more than ", kDeepestNesting, " deep");
  if (translated_ > kMostOperations) unsupported("the model expands to more than ", kMostOperations, " operations");
  const auto needs = [&](Id id) {
    if (scope.find(id)) return Ids();
    const Construct* construct = scope.structure.ended_by(id);
    return construct ? construct->captures : scope.network[id].needs();
  };
  for (const Id id : in_order(scope.network, targets, needs)) {
    if (!scope.find(id)) translate(scope, id);
  }
}

Operand Translator::operand(const Scope& scope, Edge edge) {
  const Operands& results = *scope.find(edge.from);
  if (edge.output < results.size()) return results[edge.output];
  if (!is_undone(results)) {
    const Operation& operation = scope.network[edge.from];
    refusals_.add(operation.name, operation.kind,
                  {Error::Kind::kUnsupported, cat("it has no output ", edge.output, " that is supported")});
  }
  return Refused();
}

Operands Translator::evaluate(Scope& scope, const Edges& edges) {
  run(scope, sources_of(edges));
  Operands operands;
  for (const Edge edge : edges) operands.push_back(operand(scope, edge));
  return operands;
}

Value Translator::tensor(Draft& draft, const Operand& operand) {
  const Operand given = variables_.settled(operand);
  if (const auto* x = std::get_if<Value>(&given)) return draft.local(*x);
  if (is_refused(given)) throw Blocked();
  if (std::holds_alternative<Complex>(given)) unsupported("complex numbers are not supported here");
  unsupported(std::holds_alternative<Opaque>(given) ? "strings are" : "a list or a resource is", " not supported here");
}

void Translator::translate(Scope& scope, Id id) {
  ++translated_;
  const Operation& operation = scope.network[id];
  const Construct* construct = scope.structure.ended_by(id);
  try {
    scope.draft.graph().set_origins({operation.name});
    if (!construct) {
      scope.results[id] = convert(scope, operation);
    } else if (const auto* frame = std::get_if<Frame>(&construct->form)) {
      run_frame(scope, construct->ends, *frame);
    } else {
      run_conditional(scope, construct->ends, std::get<Conditional>(construct->form));
    }
    return;
  } catch (const Error& error) {
    refusals_.add(operation.name, operation.kind, error);
  } catch (const Blocked&) {  // NOLINT(bugprone-empty-catch): its cause is listed already
  }
  for (const Id end : construct ? construct->ends : Ids{id}) scope.results[end] = {Refused()};
}

Operands Translator::convert(Scope& scope, const Operation& operation) {
  const StructuralOperator* structural = find_structural_operator(operation.kind);
  const auto* plain = find_operator(operation.kind);
  if (!structural && !plain && !library_.has(operation.kind)) throw unknown_operator();
  expect_done(scope, operation.after);
  Operands operands;
  for (const Edge edge : operation.inputs) operands.push_back(operand(scope, edge));
  if (library_.has(operation.kind)) return call(scope.draft, operation.kind, operands);
  if (!structural) structural = find_complex_overload(operation, operands);
  if (structural) {
    Invocation invocation(*this, scope.draft, operation, std::move(operands));
    Operands results = structural->convert(invocation);
    invocation.expect_all_read();
    return results;
  }

  Items inputs;
  for (const Operand& each : operands) inputs.emplace_back(tensor(scope.draft, each));
  Call node(scope.draft, std::move(inputs), read_attributes(*operation.node), iterations_);
  const Values results = tensors_in(scope.draft, plain->convert(node));
  node.expect_all_read();
  return {results.begin(), results.end()};
}

Operands Translator::call(Draft& draft, const std::string& function, const Operands& arguments) {
  const Routine& routine = library_.at(function);
  if (arguments.size() != routine.arity) {
    fail("the function ", quote(function), " takes ", routine.arity, " arguments, not ", arguments.size());
  }
  if (std::ranges::count(callers_, &routine) > 0) unsupported("the function ", quote(function), " is recursive");
  const Restoring restoring(callers_);
  callers_.push_back(&routine);
  Scope scope{draft, routine.network, routine.structure};
  for (Id id = 0; id < arguments.size(); ++id) scope.results[id] = {variables_.settled(arguments[id])};
  run(scope, routine.targets);
  expect_done(scope, routine.network.effects());
  return evaluate(scope, routine.network.results());
}

Operands Translator::branch(Draft& draft, Value selector, std::size_t sides, const Side& side) {
  const Operands before = variables_.with_state({});
  const auto with_state = [&](Draft& region, std::size_t taken) {
    variables_.without_state(before);
    return variables_.with_state(side(region, taken));
  };
  try {
    return variables_.without_state(run_branches(draft, selector, sides, with_state));
  } catch (...) {
    variables_.without_state(before);  // no value of a dropped region may stay
    throw;
  }
}

Operands Translator::loop(Draft& draft, const Operands& initial, const Subroutine& test, const Subroutine& body) {
  const auto holds = [&](Draft& where, const Operands& operands) {
    const Operands results = test(where, operands);
    if (results.size() != 1) fail("its condition has ", results.size(), " results");
    return truth_of(tensor(where, results[0]));
  };
  const auto iteration = [&](Draft& region, const Dim& number, const Operands& present) {
    const Restoring restoring(iterations_);
    iterations_.push_back(number);
    const Operands next = body(region, variables_.without_state(present));
    if (next.size() != initial.size()) fail("its body takes ", initial.size(), " values, but gives ", next.size());
    const Value again = holds(region, next);
    return Iterated{variables_.with_state(next), again};
  };
  const Value start = holds(draft, initial);
  const Operands before = variables_.with_state(initial);
  try {
    return variables_.without_state(run_loop(draft, start, before, iteration));
  } catch (...) {
    variables_.without_state(before);
    throw;
  }
}

void Translator::run_conditional(Scope& scope, const Ids& merges, const Conditional& conditional) {
  const Value selector = tensor(scope.draft, evaluate(scope, {conditional.selector})[0]);
  const Operands results =
      branch(scope.draft, selector, conditional.sides.size(), [&](Draft& region, std::size_t side) {
        Scope inner = scope.inside(region);
        return evaluate(inner, conditional.sides[side]);
      });
  for (std::size_t i = 0; i < merges.size(); ++i) scope.results[merges[i]] = {results[i]};
}

void Translator::run_frame(Scope& scope, const Ids& exits, const Frame& frame) {
  const auto iteration_in = [&](Draft& region, const Operands& carried) {
    Scope inner = scope.inside(region);
    for (std::size_t i = 0; i < carried.size(); ++i) inner.results[frame.merges[i]] = {carried[i]};
    return inner;
  };
  const auto test = [&](Draft& region, const Operands& carried) {
    Scope inner = iteration_in(region, carried);
    return evaluate(inner, {{frame.test}});
  };
  const auto body = [&](Draft& region, const Operands& carried) {
    Scope inner = iteration_in(region, carried);
    inner.results[frame.test] = {ops::scalar(region.graph(), DType::kBool, 1)};
    return evaluate(inner, frame.next);
  };
  Scope entrance = scope.inside(scope.draft);
  const Operands last = loop(scope.draft, evaluate(entrance, frame.initial), test, body);
  for (std::size_t i = 0; i < exits.size(); ++i) scope.results[exits[i]] = {last[frame.leaving[i]]};
}

}  // namespace kiln::tensorflow
