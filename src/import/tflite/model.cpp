#include "import/tflite/model.h"

#include "support/error.h"

namespace kiln::tflite {

bool Declared::is_quantized() const {
  return is_integer(dtype) && size_of(dtype) <= 2 && (!quantization.scales.empty() || quantization.blocks);
}

double Declared::scale() const {
  if (quantization.scales.empty() && !quantization.blocks) fail("the tensor ", quote(name), " has no scale");
  if (quantization.scales.size() != 1) unsupported("the tensor ", quote(name), " must have a single scale");
  return quantization.scales[0];
}

std::int64_t Declared::zero_point() const {
  scale();
  return quantization.zero_points[0];
}

}  // namespace kiln::tflite
