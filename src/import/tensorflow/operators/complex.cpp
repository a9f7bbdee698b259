// Complex tensors, each of which is two real ones, and Fourier transforms.
#include <algorithm>

#include "import/tensorflow/attributes.h"
#include "import/tensorflow/invocation.h"
#include "import/tensorflow/operators/operators.h"
#include "import/tensorflow/tensors.h"
#include "ops/fourier.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

/// A real input has an imaginary part of zero.
Complex complex_input(Invocation& call, std::size_t position) {
  if (const auto* z = std::get_if<Complex>(&call.operand(position))) {
    return {call.draft().local(z->real), call.draft().local(z->imaginary)};
  }
  const Value x = call.tensor(position);
  return {x, full(call.graph(), x.type(), 0)};
}

Operands from_parts(Invocation& call) {
  const Shape shape = broadcast_shapes(call.tensor(0).shape(), call.tensor(1).shape());
  return {Complex{broadcast_to(call.tensor(0), shape), broadcast_to(call.tensor(1), shape)}};
}

/// Along the last `kAxes` axes.
template <int kAxes, Value (*kTransform)(Value, std::int64_t, const Dim&, Spectrum)>
Operands transform(Invocation& call) {
  call.ignore("Tcomplex");
  Value x = complex_input(call, 0).pairs();
  for (int axis = -2; axis >= -1 - kAxes; --axis) x = kTransform(x, axis, x.dim(axis), Spectrum::kWhole);
  return {Complex::from_pairs(x)};
}

Shape transform_lengths(Invocation& call, std::size_t count) {
  call.ignore({"Tcomplex", "Treal"});
  Shape lengths = call.evaluator().extents(call.tensor(1));
  if (lengths.size() != count) fail("expected ", count, " lengths, not ", lengths);
  return lengths;
}

template <int kAxes>
Operands transform_real(Invocation& call) {
  const Shape lengths = transform_lengths(call, kAxes);
  Value x = fourier_transform(expand_dims(call.tensor(0), {-1}), -2, lengths.back(), Spectrum::kHalf);
  for (int i = 0; i < kAxes - 1; ++i) x = fourier_transform(x, i - kAxes - 1, lengths[i], Spectrum::kWhole);
  return {Complex::from_pairs(x)};
}

template <int kAxes>
Operands transform_to_real(Invocation& call) {
  const Shape lengths = transform_lengths(call, kAxes);
  Value x = complex_input(call, 0).pairs();
  for (int i = 0; i < kAxes - 1; ++i) x = inverse_fourier_transform(x, i - kAxes - 1, lengths[i], Spectrum::kWhole);
  return {squeeze(inverse_fourier_transform(x, -2, lengths.back(), Spectrum::kHalf), {-1})};
}

/// What the operator gives for real `inputs`.
Values on_reals(Invocation& call, const Values& inputs) {
  const Datum::Fields attributes = read_attributes(*call.operation().node);
  Call real(call.draft(), {inputs.begin(), inputs.end()}, attributes);
  Values results = tensors_in(call.draft(), find_operator(call.operation().kind)->convert(real));
  real.expect_all_read();
  for (const auto& [name, value] : attributes) call.ignore(name);
  return results;
}

/// The same with that part of each complex input.
Values on_part(Invocation& call, Value Complex::* part) {
  Values inputs;
  for (std::size_t i = 0; i < call.operands().size(); ++i) {
    inputs.push_back(std::holds_alternative<Complex>(call.operand(i)) ? complex_input(call, i).*part : call.tensor(i));
  }
  return on_reals(call, inputs);
}

Operands of_real_part(Invocation& call) {
  const Values results = on_part(call, &Complex::real);
  return {results.begin(), results.end()};
}

/// For an operator that is linear in its complex inputs together.
Operands by_parts(Invocation& call) {
  const Values reals = on_part(call, &Complex::real);
  const Values imaginaries = on_part(call, &Complex::imaginary);
  Operands results;
  for (std::size_t i = 0; i < reals.size(); ++i) results.emplace_back(Complex{reals[i], imaginaries[i]});
  return results;
}

Operands bilinear(Invocation& call) {
  const auto factor = [&](int position, std::string_view adjoint) {
    return call.flag(adjoint) ? complex_input(call, position).conjugate() : complex_input(call, position);
  };
  if (call.operands().size() != 2) unsupported("only a product of two complex tensors is supported");
  const Complex a = factor(0, "adj_x");
  return {a.times(factor(1, "adj_y"), [&](Value x, Value y) { return on_reals(call, {x, y})[0]; })};
}

Operands complex_square(Invocation& call) {
  const Complex z = complex_input(call, 0);
  return {z * z};
}

Operands complex_quotient(Invocation& call) {
  const Complex dividend = complex_input(call, 0);
  return {dividend / complex_input(call, 1)};
}

Operands complex_exponential(Invocation& call) {
  const auto [real, imaginary] = complex_input(call, 0);
  return {Complex::from_polar(exp(real), imaginary)};
}

Operands complex_cast(Invocation& call) {
  const std::optional<DType> part = part_type(call.text("DstT"));
  if (!part) return of_real_part(call);
  if (call.flag("Truncate")) unsupported("a cast that truncates the mantissa is not supported");
  const Complex z = complex_input(call, 0);
  return {Complex{cast(z.real, *part), cast(z.imaginary, *part)}};
}

StructuralOperators complex_overloads() {
  StructuralOperators rows{
      {"BatchMatMul", bilinear},
      {"BatchMatMulV2", bilinear},
      {"Cast", complex_cast},
      {"ConjugateTranspose",
       [](Invocation& call) { return Operands{std::get<Complex>(by_parts(call)[0]).conjugate()}; }},
      {"Div", complex_quotient},
      {"Einsum", bilinear},
      {"Exp", complex_exponential},
      {"MatMul", bilinear},
      {"Mul", bilinear},
      {"Rank", of_real_part},
      {"RealDiv", complex_quotient},
      {"Shape", of_real_part},
      {"Size", of_real_part},
      {"Square", complex_square},
  };
  for (const std::string_view name :
       {"Add",          "AddN", "AddV2",     "BroadcastTo", "ConcatV2",  "ExpandDims", "Fill",     "GatherNd",
        "GatherV2",     "Mean", "MirrorPad", "Neg",         "Pack",      "Pad",        "PadV2",    "Reshape",
        "ReverseV2",    "Roll", "Select",    "SelectV2",    "Slice",     "Split",      "SplitV",   "Squeeze",
        "StridedSlice", "Sub",  "Sum",       "Tile",        "Transpose", "Unpack",     "ZerosLike"}) {
    rows.push_back({name, by_parts});
  }
  return rows;
}

}  // namespace

const StructuralOperator* find_complex_overload(const Operation& operation, const Operands& operands) {
  static const ConverterTable<StructuralOperator> table{complex_overloads};
  const auto is_complex = [](const Operand& operand) { return std::holds_alternative<Complex>(operand); };
  const bool makes_one = operation.kind == "Cast" && part_type(type_name(attribute_of(*operation.node, "DstT").type()));
  return makes_one || std::ranges::any_of(operands, is_complex) ? table.find(operation.kind) : nullptr;
}

StructuralOperators complex_operators() {
  return {
      {"Angle", [](Invocation& call) { return Operands{complex_input(call, 0).angle()}; }},
      {"Complex", from_parts},
      {"ComplexAbs", [](Invocation& call) { return Operands{complex_input(call, 0).magnitude()}; }},
      {"Conj", [](Invocation& call) { return Operands{complex_input(call, 0).conjugate()}; }},
      {"FFT", transform<1, fourier_transform>},
      {"FFT2D", transform<2, fourier_transform>},
      {"FFT3D", transform<3, fourier_transform>},
      {"IFFT", transform<1, inverse_fourier_transform>},
      {"IFFT2D", transform<2, inverse_fourier_transform>},
      {"IFFT3D", transform<3, inverse_fourier_transform>},
      {"IRFFT", transform_to_real<1>},
      {"IRFFT2D", transform_to_real<2>},
      {"IRFFT3D", transform_to_real<3>},
      {"Imag", [](Invocation& call) { return Operands{complex_input(call, 0).imaginary}; }},
      {"RFFT", transform_real<1>},
      {"RFFT2D", transform_real<2>},
      {"RFFT3D", transform_real<3>},
      {"Real", [](Invocation& call) { return Operands{complex_input(call, 0).real}; }},
  };
}

}  // namespace kiln::tensorflow
