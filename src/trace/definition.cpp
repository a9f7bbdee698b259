#include "trace/definition.h"

#include "ops/map.h"
#include "trace/operands.h"

namespace kiln::trace {
namespace {

/// What a call's operands decide together.
struct Meeting {
  Meeting(const std::vector<Parameter>& parameters, const NamedArguments& arguments) {
    Promotion promotion;
    bool promotes = false;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const Role role = parameters[i].role;
      const Argument& given = arguments[i].second;
      if (role == Role::kSetting || given.as<None>()) continue;
      all_weak = all_weak && is_weak(given);
      real = real || role == Role::kReal;
      promotes = promotes || role != Role::kTensor;
      if (role != Role::kTensor) promotion.meet(given);
    }
    all_weak = all_weak && promotes;
    if (real) promotion.meet({0.0});
    weak_float = promotes && promotion.is_weak_float();
    dtype = weak_float ? DType::kFloat64 : promotion.result();
  }

  /// What a tensor that the function gave is to the user.
  Argument result(Value x) const {
    if (real && x.dtype() == compute_type(dtype)) x = ops::cast(x, dtype);
    return {Traced{x, x.dtype() == DType::kFloat64 ? weak_float : all_weak && x.rank() == 0}};
  }

  DType dtype;
  bool real = false;
  bool all_weak = true;
  bool weak_float;
};

}  // namespace

Argument Definition::apply(Draft& draft, const NamedArguments& arguments) const {
  if (arguments.size() != parameters.size()) bug(signature, " has ", parameters.size(), " parameters in C++");
  const Meeting meeting(parameters, arguments);
  const DType common = meeting.real ? compute_type(meeting.dtype) : meeting.dtype;
  const Argument given = run_({draft, common}, arguments);
  Arguments leaves = leaves_of(given);
  for (Argument& leaf : leaves) {
    if (const Traced* x = leaf.as<Traced>(); !x->weak) leaf = meeting.result(x->value);
  }
  return with_leaves(given, leaves);
}

}  // namespace kiln::trace
