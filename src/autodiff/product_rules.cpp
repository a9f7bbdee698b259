// Dense and sparse products, and the Fourier transform. Each gradient is one more of the same kind.
#include "autodiff/rules.h"
#include "ops/fourier.h"
#include "ops/ops.h"
#include "ops/sorting.h"
#include "ops/sparse_product.h"
#include "support/text.h"

namespace kiln::autodiff {
namespace {

using namespace ops;

/// Of the operand `own` of a contraction. Along an axis that it alone has the gradient repeats, and off the diagonal of
/// two axes with one label it is zero.
Value of_operand(Value gradient, const std::string& result, Value own, const std::string& labels, Value other,
                 const std::string& others) {
  std::string kept;
  Shape spaced;
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    const bool is_kept = labels.find(labels[axis]) == axis && has_label(result + others, labels[axis]);
    if (is_kept) kept += labels[axis];
    spaced.push_back(is_kept ? own.dim(axis) : 1);
  }
  const bool converts = gradient.dtype() != own.dtype() || other.dtype() != own.dtype();
  const DType wide = own.dtype() == DType::kFloat64 ? own.dtype() : compute_type(gradient.dtype());
  Value total = contract(gradient, other, {result, others, kept}, converts ? std::optional(wide) : std::nullopt);
  total = broadcast_to(reshape(cast(total, own.dtype()), spaced), own.shape());
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    const std::size_t first = labels.find(labels[axis]);
    if (first == axis) continue;
    const Value along_first = coordinate(own.graph(), own.shape(), first);
    const Value is_diagonal = equal(along_first, coordinate(own.graph(), own.shape(), axis));
    total = where(is_diagonal, total, scalar_like(total, 0));
  }
  return total;
}

/// Of [rows, length, parts], which was cut or padded to `length` and of whose transform some first bins were taken.
Value of_signal(Value gradient, Value x, const Dim& length) {
  const Value whole = inverse_fourier_transform(gradient, 1, length, Spectrum::kWhole);
  const Value scaled = whole * cast(dimension(x.graph(), length), x.dtype());
  return pad_or_crop(scaled, scalar_like(x, 0), Shape(3), {0, x.dim(1) - length, x.dim(2) - 2});
}

}  // namespace

Values contract_rule(const Visit& visit) {
  const auto [left, right, result] = Einsum::of(visit.node);
  const Values& x = visit.node.operands;
  Values terms(2);
  // The right one is mostly a weight. The left one's comes last, next to what it goes into.
  if (visit.wanted[1]) terms[1] = of_operand(visit.gradient(), result, x[1], right, x[0], left);
  if (visit.wanted[0]) terms[0] = of_operand(visit.gradient(), result, x[0], left, x[1], right);
  return terms;
}

Values sparse_product_rule(const Visit& visit) {
  const Values& x = visit.node.operands;
  const SparseRows matrix{x[0], x[1], x[2]};
  const Value rows = matrix.block_rows();
  const Value columns = cast(matrix.positions, DType::kInt64);
  Values terms(4);
  if (visit.wanted[0]) {
    // A dot product for each element of each block, of rows that are gathered as it goes.
    Graph& graph = visit.graph();
    const Shape& shape = matrix.blocks.shape();
    const Values places{expand_dims(rows, {1, 2}), coordinate(graph, shape, 1), expand_dims(columns, {1, 2}),
                        coordinate(graph, shape, 2)};
    const Value of_results = gather(transpose(visit.gradient(), {1, 2, 0, 3}), {places[0], places[1]});
    terms[0] = sum(of_results * gather(transpose(x[3], {1, 2, 0, 3}), {places[2], places[3]}), {3, 4});
  }
  if (visit.wanted[3]) {
    const Value order = sort_positions(columns, 0, false);
    terms[3] = sparse_product(in_rows(transpose(matrix.blocks, {0, 2, 1}), columns, rows, order, x[3].dim(1)),
                              visit.gradient());
  }
  return terms;
}

Values external_rule(const Visit& visit) {
  const std::string& routine = visit.node.attributes.text("routine");
  if (routine == "fft")
    return {of_signal(visit.gradient(), visit.node.operands[0], visit.node.operands[1]->attributes.dim("value"))};
  visit.obstacles.add(visit.node, cat(quote(routine), " has no gradient"));
  return {};
}

}  // namespace kiln::autodiff
