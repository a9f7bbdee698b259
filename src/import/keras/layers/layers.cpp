#include "import/keras/layers/layers.h"

#include "import/converters.h"

namespace kiln::keras {

Flows LayerClass::convert(Call& call) const {
  if (const auto* plain = std::get_if<Value (*)(Call&)>(&function)) return {(*plain)(call)};
  return std::get<Flows (*)(Call&)>(function)(call);
}

Value spread_mask(Value mask, Value x) {
  if (mask.rank() > x.rank()) fail("the mask ", mask.shape(), " does not suit a tensor of ", x.shape());
  return ops::expand_dims(mask, ops::axes_between(mask.rank(), x.rank()));
}

Value masked(Value x, Value mask, double fill) {
  if (!mask) return x;
  const Value spread = spread_mask(mask, x);
  return ops::where(spread, x, ops::scalar_like(x, fill));
}

void expect_inference(const Call& call, std::string_view effect) {
  if (call.is_training()) {
    unsupported("the model calls it with training=True, so it ", effect, "; build the model without that argument");
  }
}

const LayerClass* find_layer(std::string_view name) {
  static const ConverterTable<LayerClass> table{
      activation_layers,    application_layers,   graph_node_layers, attention_layers, audio_layers,
      convolution_layers,   core_layers,          image_layers,      merging_layers,   pooling_layers,
      normalization_layers, preprocessing_layers, recurrent_layers,  reshaping_layers, wrapper_layers};
  return table.find(name);
}

const LayerClass* find_operation(std::string_view name) {
  static const ConverterTable<LayerClass> table{elementwise_operations, indexing_operations, network_operations,
                                                reduction_operations, shape_operations};
  return table.find(name);
}

}  // namespace kiln::keras
