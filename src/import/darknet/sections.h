// The converters of Darknet's sections. A tensor is [batch, channel, height, width], or [batch, features].
#pragma once

#include "import/darknet/weights.h"
#include "import/network/layers.h"

namespace kiln::darknet {

class Section : public network::Call {
 public:
  Section(Draft& draft, const network::Layer& layer, Items inputs, Weights& weights)
      : Call(draft, layer, std::move(inputs)), weights_(weights) {}

  /// The next weights in the file.
  Value take(const std::string& role, const Shape& shape) {
    return weight(weights_.take(layer().name, role, product(shape).value()), shape, role);
  }
  Value take_matrix(const std::string& role, const Shape& shape) {
    return weights_.are_transposed() ? ops::transpose(take(role, {shape[1], shape[0]}), {1, 0}) : take(role, shape);
  }
  Value image() { return input(0).rank() == 2 ? ops::expand_dims(input(0), {2, 3}) : input(0); }
  Value activated(Value x, const std::string& fallback);

 private:
  Weights& weights_;
};

using Rows = std::vector<Converter<Section>>;

Rows weighted_sections();
const Converter<Section>* find_section(const std::string& type);

}  // namespace kiln::darknet
