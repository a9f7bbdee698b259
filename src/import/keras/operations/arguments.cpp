#include "import/keras/operations/arguments.h"

#include <algorithm>

#include "import/keras/literals.h"
#include "ops/promotion.h"
#include "ops/rearranging.h"

namespace kiln::keras {

using namespace ops;

namespace {

const Datum& first_argument(Call& call) { return call.argument(0, {"x", "x1", "xs", "inputs"}); }

}  // namespace

Value as_tensor(Call& call, const Datum& argument) {
  if (argument.is_null()) fail("an argument is missing");
  const Flows flows = call.flows_in(argument);
  if (flows.empty()) return constant(call.graph(), tensor_of(argument));
  if (!argument.is(Datum::Kind::kList)) return flows[0].value();
  return stack(promoted(call, argument.list()), 0);
}

Value subject(Call& call) { return as_tensor(call, first_argument(call)); }

Value float_subject(Call& call) {
  const Value x = subject(call);
  return is_float(x.dtype()) ? x : cast(x, DType::kFloat32);
}

Values promoted(Call& call, const Datum::List& arguments) {
  const auto is_plain = [&](const Datum& argument) { return !argument.is_null() && call.flows_in(argument).empty(); };
  Values values;
  DType dtype = DType::kBool;
  for (const Datum& argument : arguments) {
    values.push_back(is_plain(argument) ? Value() : as_tensor(call, argument));
    if (values.back()) dtype = promote_types(dtype, values.back().dtype());
  }
  for (const Datum& argument : arguments) {
    const DType own = is_plain(argument) ? tensor_of(argument).dtype() : dtype;
    if (kind_of(own) > kind_of(dtype)) dtype = own;
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = values[i] ? cast(values[i], dtype) : constant(call.graph(), tensor_of(arguments[i], dtype));
  }
  return values;
}

Values operand_pair(Call& call) {
  return promoted(call, {first_argument(call), call.argument(1, {"x2", "y", "b", "other", "bias"})});
}

Values operand_list(Call& call) {
  const Datum& items = first_argument(call);
  if (items.is(Datum::Kind::kList) && items.list().empty()) fail("it is given no tensor");
  return promoted(call, items.is(Datum::Kind::kList) ? items.list() : Datum::List{items});
}

Shape as_dims(Call& call, const Datum& argument) {
  if (argument.is(Datum::Kind::kList)) {
    Shape dims;
    for (const Datum& item : argument.list()) std::ranges::copy(as_dims(call, item), std::back_inserter(dims));
    return dims;
  }
  const Flows flows = call.flows_in(argument);
  return flows.empty() ? Shape{argument.integer()} : call.evaluator().offsets(flows[0].value());
}

Ints as_integers(Call& call, const Datum& argument) { return to_ints(as_dims(call, argument)); }

DType dtype_argument(Call& call, std::string_view name, DType fallback) {
  return call.has(name) ? dtype_named(call.text(name)) : fallback;
}

}  // namespace kiln::keras
