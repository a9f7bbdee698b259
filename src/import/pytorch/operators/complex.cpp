// Operators on complex tensors, each of which is a pair of real ones.
#include "import/pytorch/operators/operators.h"
#include "ops/special_functions.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

struct Complex {
  Complex(Value real, Value imaginary) : real(real), imaginary(imaginary) {}
  Complex(Call& call, std::string_view name)
      : real(cast(call.parts(name)[0], call.working_type())),
        imaginary(cast(call.parts(name)[1], call.working_type())) {}

  Items result() const { return {List{real.dtype(), {real, imaginary}}}; }
  Value squared_magnitude() const { return real * real + imaginary * imaginary; }
  Complex conjugate() const { return {real, -imaginary}; }
  Complex scaled(Value factor) const { return {real * factor, imaginary * factor}; }
  Complex operator*(const Complex& other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }

  Value real;
  Value imaginary;
};

/// For an operator that only moves or adds elements, and so treats each part alike.
Items partwise(Call& call) {
  const Operator& definition = real_operator_for(call.statement());
  call.ignore("copy");
  call.choose_part(0);
  Items results = definition.convert(call);
  call.choose_part(1);
  const Values imaginary = tensors_in(call.draft(), definition.convert(call));
  for (std::size_t i = 0; i < results.size(); ++i)
    results[i] = Complex(tensor_in(call.draft(), results[i]), imaginary[i]).result()[0];
  return results;
}

Items regardless_of_parts(Call& call) { return real_operator_for(call.statement()).convert(call); }

template <int kSign>
Items complex_sum(Call& call) {
  const Complex a(call, "self");
  const Complex b = Complex(call, "other").scaled(call.operand("alpha", 1) * kSign);
  return Complex(a.real + b.real, a.imaginary + b.imaginary).result();
}

Items complex_quotient(Call& call) {
  const Complex divisor(call, "other");
  return (Complex(call, "self") * divisor.conjugate()).scaled(1.0 / divisor.squared_magnitude()).result();
}

Items from_polar(Value magnitude, Value angle) {
  return Complex(map(Function::kCos, {angle}), map(Function::kSin, {angle})).scaled(magnitude).result();
}

template <int kPart>
Value one_part(Call& call) {
  call.lose_track_of_views();
  return call.parts("self")[kPart];
}

Value viewed_as_real(Call& call) {
  call.lose_track_of_views();
  return pairs_of(call.parts("self"));
}

Items viewed_as_complex(Call& call) {
  call.lose_track_of_views();
  return {complex_of_pairs(call.self())};
}

}  // namespace

Operators complex_operators() {
  Operators operators{
      {"_assert_tensor_metadata", regardless_of_parts},
      {"_conj", [](Call& call) { return Complex(call, "self").conjugate().result(); }},
      {"abs", [](Call& call) { return sqrt(Complex(call, "self").squared_magnitude()); }},
      {"add", complex_sum<1>},
      {"angle", [](Call& call) { return atan2(call.parts("self")[1], call.parts("self")[0]); }},
      {"complex", [](Call& call) { return Complex(call.tensor("real"), call.tensor("imag")).result(); }},
      {"div", complex_quotient},
      {"exp", [](Call& call) { return from_polar(exp(call.parts("self")[0]), call.parts("self")[1]); }},
      {"imag", one_part<1>},
      {"mul", [](Call& call) { return (Complex(call, "self") * Complex(call, "other")).result(); }},
      {"polar", [](Call& call) { return from_polar(call.tensor("abs"), call.tensor("angle")); }},
      {"real", one_part<0>},
      {"sub", complex_sum<-1>},
      {"sym_numel", regardless_of_parts},
      {"sym_size", regardless_of_parts},
      {"view_as_complex", viewed_as_complex},
      {"view_as_real", viewed_as_real},
  };
  for (const char* name :
       {"_to_copy", "_unsafe_view", "alias",  "cat",     "chunk",        "clone",           "contiguous", "detach",
        "expand",   "flatten",      "flip",   "index",   "index_select", "lift_fresh_copy", "mean",       "narrow",
        "neg",      "permute",      "repeat", "reshape", "roll",         "select",          "slice",      "split",
        "squeeze",  "stack",        "sum",    "to",      "transpose",    "unsqueeze",       "view"}) {
    operators.push_back({name, partwise});
  }
  return operators;
}

}  // namespace kiln::pytorch
