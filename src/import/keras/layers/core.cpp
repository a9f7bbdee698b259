// Products with a matrix, tables of vectors, the sources of masks, and what does nothing in inference.
#include "import/keras/layers/layers.h"
#include "import/keras/layers/named_activations.h"
#include "import/keras/literals.h"
#include "ops/arithmetic.h"

namespace kiln::keras {
namespace {

using namespace ops;

Value dense_kernel(Call& call) { return call.weight("kernel", {call.input().dim(-1), call.integer("units")}); }

Value finish_dense(Call& call, Value products) {
  call.ignore({"use_bias", "quantization_config"});
  return activation_of(call)(plus_bias(products, call.weight("bias", {products.dim(-1)})));
}

Value dense(Call& call) { return finish_dense(call, matmul(call.input(), dense_kernel(call))); }

Value ternary_dense(Call& call) {
  const Value kernel = widened(dense_kernel(call));
  const Value typical = mean(abs(kernel), {0, 1});
  const Value threshold = call.has("threshold") ? scalar_like(kernel, call.real("threshold")) : typical * 0.5;
  const Value signs = sign(kernel) * cast(less(threshold, abs(kernel)), kernel.dtype());
  return finish_dense(call,
                      matmul(call.input(), cast(call.has("threshold") ? signs : signs * typical, call.float_type())));
}

Variables einsum_variables(const Datum& config) { return {{"kernel"}, {"bias", !config["bias_axes"].is_null()}}; }

Value einsum_dense(Call& call) {
  // The stored shapes say the same.
  call.ignore({"output_shape", "bias_axes", "quantization_config"});
  const Value y = einsum(call.text("equation"), {call.input(), cast(call.variable("kernel"), call.float_type())});
  const Value bias = call.variable("bias");
  return activation_of(call)(bias ? y + cast(bias, y.dtype()) : y);
}

Variables embedding_variables(const Datum& config) {
  return {{"embeddings"}, {"reverse_embeddings", !is_set(config, "tie_weights", true)}};
}

Value embedding_table(Call& call) {
  call.ignore({"input_length", "sparse", "mask_zero", "use_one_hot_matmul", "quantization_config"});
  return call.weight("embeddings", {call.integer("input_dim"), call.integer("output_dim")});
}

Value differs(Value x, double from) { return map(Function::kNot, {equal(x, scalar_like(x, from))}); }

Flows embedding(Call& call) {
  // Indices that come as floats must not be rounded to the layer's type.
  const Value indices = call.masked_operands()[0].value();
  const Value vectors = take(embedding_table(call), cast(indices, DType::kInt64), 0);
  return {{vectors, call.flag("mask_zero") ? differs(indices, 0) : Value()}};
}

Flows reversible_embedding(Call& call) {
  call.ignore({"tie_weights", "reverse_dtype", "logit_soft_cap"});
  const Datum& reverse = call.argument(1, {"reverse"});
  if (reverse.is_null() || !reverse.flag()) return embedding(call);
  const Value table = embedding_table(call);
  const Value untied = call.weight("reverse_embeddings", {table.dim(1), table.dim(0)});
  const DType dtype = call.has("reverse_dtype") ? dtype_named(call.text("reverse_dtype")) : call.float_type();
  const Value logits = matmul(cast(call.input(), dtype), cast(untied ? untied : transpose(table, {1, 0}), dtype));
  const double cap = call.real("logit_soft_cap", 0);
  return {cap == 0 ? logits : tanh(logits / cap) * cap};
}

Flows masking(Call& call) {
  const Value x = call.operand().value();
  const Value mask = reduce(Function::kOr, differs(x, call.real("mask_value", 0)), {-1});
  return {{masked(x, mask), mask}};
}

Flows identity(Call& call) { return call.operands(); }

Flows activity_regularization(Call& call) {
  call.ignore({"l1", "l2"});
  return identity(call);
}

Flows noise(Call& call) {
  call.ignore({"noise_shape", "data_format"});
  if (call.real("rate", 0) > 0 || call.real("stddev", 0) > 0) expect_inference(call, "is random");
  return identity(call);
}

}  // namespace

LayerClasses core_layers() {
  return {
      {"ActivityRegularization", activity_regularization},
      {"AlphaDropout", noise},
      {"Dense", keeping_mask<dense>, kernel_and_bias},
      {"Dropout", noise},
      {"EinsumDense", einsum_dense, einsum_variables},
      {"Embedding", embedding, embedding_variables},
      {"GaussianDropout", noise},
      {"GaussianNoise", noise},
      {"Identity", [](Call& call) { return call.is_keras2() ? Flows{call.operand().value()} : identity(call); }},
      {"Masking", masking},
      {"ReversibleEmbedding", reversible_embedding, embedding_variables},
      {"SpatialDropout1D", noise},
      {"SpatialDropout2D", noise},
      {"SpatialDropout3D", noise},
      {"TernaryDense", keeping_mask<ternary_dense>, kernel_and_bias},
  };
}

}  // namespace kiln::keras
