// Operators on complex tensors, each of which is a pair of real ones.
#include "import/pytorch/operators/operators.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

Complex complex_operand(Call& call, std::string_view name = "self") {
  const auto [real, imaginary] = call.parts(name);
  return {cast(real, call.working_type()), cast(imaginary, call.working_type())};
}

/// For an operator that only moves or adds elements, and so treats each part alike.
Items partwise(Call& call) {
  const Operator& definition = real_operator_for(call.statement());
  call.ignore("copy");
  call.choose_part(0);
  Items results = definition.convert(call);
  call.choose_part(1);
  const Values imaginary = tensors_in(call.draft(), definition.convert(call));
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = complex_item({tensor_in(call.draft(), results[i]), imaginary[i]});
  return results;
}

Items regardless_of_parts(Call& call) { return real_operator_for(call.statement()).convert(call); }

template <int kSign>
Items complex_sum(Call& call) {
  const Complex a = complex_operand(call);
  const Complex b = complex_operand(call, "other").scaled(call.operand("alpha", 1) * kSign);
  return {complex_item({a.real + b.real, a.imaginary + b.imaginary})};
}

template <typename Operation>
Items complex_binary(Call& call) {
  const Complex a = complex_operand(call);
  return {complex_item(Operation()(a, complex_operand(call, "other")))};
}

Items from_polar(Value magnitude, Value angle) { return {complex_item(Complex::from_polar(magnitude, angle))}; }

template <Value Complex::* kPart>
Value one_part(Call& call) {
  call.lose_track_of_views();
  return call.parts("self").*kPart;
}

Value viewed_as_real(Call& call) {
  call.lose_track_of_views();
  return call.parts("self").pairs();
}

Items viewed_as_complex(Call& call) {
  call.lose_track_of_views();
  return {complex_item(Complex::from_pairs(call.self()))};
}

}  // namespace

Operators complex_operators() {
  Operators operators{
      {"_assert_tensor_metadata", regardless_of_parts},
      {"_conj", [](Call& call) { return Items{complex_item(complex_operand(call).conjugate())}; }},
      {"abs", [](Call& call) { return complex_operand(call).magnitude(); }},
      {"add", complex_sum<1>},
      {"angle", [](Call& call) { return call.parts("self").angle(); }},
      {"complex", [](Call& call) { return Items{complex_item({call.tensor("real"), call.tensor("imag")})}; }},
      {"div", complex_binary<std::divides<>>},
      {"exp", [](Call& call) { return from_polar(exp(call.parts("self").real), call.parts("self").imaginary); }},
      {"imag", one_part<&Complex::imaginary>},
      {"mul", complex_binary<std::multiplies<>>},
      {"polar", [](Call& call) { return from_polar(call.tensor("abs"), call.tensor("angle")); }},
      {"real", one_part<&Complex::real>},
      {"sub", complex_sum<-1>},
      {"sym_numel", regardless_of_parts},
      {"sym_size", regardless_of_parts},
      {"view_as_complex", viewed_as_complex},
      {"view_as_real", viewed_as_real},
  };
  for (const char* name : {"_to_copy",  "_unsafe_view", "alias",         "cat",
                           "chunk",     "clone",        "contiguous",    "detach",
                           "expand",    "fft_fftshift", "fft_ifftshift", "flatten",
                           "flip",      "index",        "index_select",  "lift_fresh_copy",
                           "mean",      "narrow",       "neg",           "permute",
                           "repeat",    "reshape",      "resolve_conj",  "resolve_neg",
                           "roll",      "select",       "slice",         "split",
                           "squeeze",   "stack",        "sum",           "to",
                           "transpose", "unsqueeze",    "view"}) {
    operators.push_back({name, partwise});
  }
  return operators;
}

}  // namespace kiln::pytorch
