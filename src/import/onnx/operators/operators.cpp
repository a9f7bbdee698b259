#include "import/onnx/operators/operators.h"

#include <map>

namespace kiln::onnx {

Items Operator::convert(Call& call) const {
  if (const auto* function = std::get_if<Value (*)(Call&)>(&converter)) return {(*function)(call)};
  if (const auto* function = std::get_if<Items (*)(Call&)>(&converter)) return (*function)(call);
  const Values results = std::get<Values (*)(Call&)>(converter)(call);
  return {results.begin(), results.end()};
}

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, Operator> operators;
    for (const auto family : {activation_operators,
                              attention_operators,
                              control_operators,
                              elementwise_operators,
                              indexing_operators,
                              linear_operators,
                              loss_operators,
                              microsoft_attention_operators,
                              microsoft_fusion_operators,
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
                              windowed_operators}) {
      for (const Operator& row : family()) operators.emplace(row.name, row);
    }
    return operators;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : &found->second;
}

Value widened(Value x) {
  if (!is_float(x.dtype())) fail("expected floats, not ", x.type());
  return ops::cast(x, compute_type(x.dtype()));
}

void expect_rank(Value x, std::int64_t least) {
  if (x.rank() < least) fail("expected a rank of at least ", least, ", not ", x.shape());
}

}  // namespace kiln::onnx
