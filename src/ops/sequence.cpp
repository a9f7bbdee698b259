#include "ops/sequence.h"

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/registry.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Values append_body(const Values& operands, const Attributes&) {
  const Sequence sequence{operands[0], operands[1]};
  const Value x = operands[2];
  const auto cell = [&](const Dim& dim) { return reshape(dimension(x.graph(), dim), {1, 1}); };
  Values row{cell(sequence.data.dim(0))};
  for (const Dim& extent : x.shape()) row.push_back(cell(extent));
  return {concat({sequence.data, reshape(x, {product(x.shape())})}, 0), concat({sequence.table, concat(row, 1)}, 0)};
}

Values at_body(const Values& operands, const Attributes& attributes) {
  const Sequence sequence{operands[0], operands[1]};
  const Shape& symbols = attributes.dims("defines");
  if (symbols.empty() || sequence.table.dim(1) != Dim(std::ssize(symbols))) {
    fail("sequence_at must define a start and each extent");
  }
  const Value row = gather(sequence.table, {reshape(operands[2], {})});
  for (std::int64_t i = 0; i < symbols.size(); ++i) bind_as(reshape(slice_axis(row, 0, i, 1), {}), symbols[i]);

  const Shape shape(symbols.begin() + 1, symbols.end());
  require(row.graph(), min(sequence.data.dim(0) - symbols[0] - product(shape), 0), {"a sequence is malformed"});
  return {reshape(slice_axis(sequence.data, 0, symbols[0], product(shape)), shape)};
}

const Op kAppend{.name = "sequence_append", .arity = 3, .body = append_body};
const Op kAt{.name = "sequence_at", .arity = 3, .body = at_body};

}  // namespace

Family sequence_ops() { return {&kAppend, &kAt}; }

Sequence empty_sequence(Graph& graph, DType dtype, std::int64_t rank) {
  return {full(graph, {dtype, {0}}, 0), full(graph, {DType::kInt64, {0, rank + 1}}, 0)};
}

Sequence append(const Sequence& sequence, Value x) {
  const Node& node = x.graph().add(kAppend, {sequence.data, sequence.table, x});
  return {node.result(0), node.result(1)};
}

Value at(const Sequence& sequence, Value position) {
  Shape symbols(sequence.table.dim(1).value());
  for (Dim& symbol : symbols) symbol = position.graph().fresh_symbol("element");
  return emit(kAt, {sequence.data, sequence.table, position}, {{"defines", symbols}});
}

}  // namespace kiln::ops
