// What `kiln quantize` decides, and its file. docs/quantization.md describes the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kiln::quantize {

/// int7 is int8 with half the range, which x86 CPUs without VNNI multiply faster.
enum class Storage { kInt8, kInt7, kInt4, kFloat16, kBfloat16 };

/// Of uint8 codes.
struct InputCodes {
  double scale;
  std::int64_t zero_point;

  bool operator==(const InputCodes&) const = default;
};

struct LayerRecipe {
  std::string name;
  /// Of its weight, to tell another model's recipe.
  std::int64_t elements;
  Storage weights;
  /// How many integer weights share a scale. Zero means all that go into one result.
  std::int64_t block_size = 0;
  /// Without it the layer computes in floats.
  std::optional<InputCodes> input;
};

/// A layer that it does not have stays as it is.
using Recipe = std::vector<LayerRecipe>;

Recipe read_recipe(const std::string& path);
void write_recipe(const std::string& path, const Recipe& recipe);

}  // namespace kiln::quantize
