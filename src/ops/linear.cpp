#include "ops/linear.h"

#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Shape batch_of(Value x) { return {x.shape().begin(), x.shape().end() - std::min<std::int64_t>(x.rank(), 2)}; }

/// Broadcasts `x` along the batch axes that it has. Those that it lacks need no letter, so weights are never repeated.
Value with_batch(Value x, const Shape& batch) {
  Shape shape = x.shape();
  std::copy(batch.end() - batch_of(x).size(), batch.end(), shape.begin());
  return broadcast_to(x, shape);
}

Values matmul_body(const Values& operands, const Attributes& attributes) {
  const Value a = operands[0];
  const Value b = operands[1];
  if (a.rank() == 0 || b.rank() == 0) fail("cannot multiply the matrices ", a.shape(), " and ", b.shape());
  const Shape batch = broadcast_shapes(batch_of(a), batch_of(b));
  const std::string outer = letters(0, batch.size());
  const auto labels = [&](Value x) { return outer.substr(outer.size() - batch_of(x).size()); };
  const std::string row = a.rank() > 1 ? letters(batch.size(), 1) : "";
  const std::string inner = letters(batch.size() + 1, 1);
  const std::string column = b.rank() > 1 ? letters(batch.size() + 2, 1) : "";
  const Value left = with_batch(a, batch);
  return {contract(left, with_batch(b, batch),
                   {labels(a) + row + inner, labels(b) + inner + column, outer + row + column},
                   attributes.has("to") ? std::optional(attributes.dtype("to")) : std::nullopt)};
}

const Op kMatmul{.name = "matmul", .arity = 2, .body = matmul_body};

}  // namespace

Family linear_ops() { return {&kMatmul}; }

Value matmul(Value a, Value b, std::optional<DType> to) {
  return emit(kMatmul, {a, b}, to ? Attributes{{"to", *to}} : Attributes{});
}

}  // namespace kiln::ops
