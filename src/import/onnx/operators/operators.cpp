#include "import/onnx/operators/operators.h"

namespace kiln::onnx {

const Operator* find_operator(std::string_view name) {
  static const ConverterTable<Operator> table{
      activation_operators,
      attention_operators,
      control_operators,
      elementwise_operators,
      indexing_operators,
      linear_operators,
      loss_operators,
      microsoft_attention_operators,
      microsoft_fusion_operators,
      microsoft_quantization_operators,
      normalization_operators,
      ordering_operators,
      packing_operators,
      quantization_operators,
      random_operators,
      recurrent_operators,
      reduction_operators,
      region_operators,
      resize_operators,
      sampling_operators,
      sequence_operators,
      shape_operators,
      signal_operators,
      slicing_operators,
      source_operators,
      stateful_operators,
      token_operators,
      windowed_operators,
  };
  return table.find(name);
}

}  // namespace kiln::onnx
