#include "quantize/recipe.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "support/atomic_file.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace kiln::quantize {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFormat = "kiln quantization";
/// A reader accepts every version up to its own.
constexpr std::int64_t kFormatVersion = 1;
/// In the order of `Storage`.
constexpr std::string_view kStorageNames[] = {"int8", "int7", "int4", "float16", "bfloat16"};

std::int64_t whole_number(const Json& object, const char* key, std::int64_t most = INT64_MAX) {
  const Json& value = object.at(key);
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > most) fail(quote(key), " cannot be ", value.dump());
  return value;
}

/// People edit recipes, and a misspelt key would change the model unseen.
void expect_keys(const Json& object, const std::vector<std::string>& known) {
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(known, key) == 0) fail("there is no key ", quote(key), "; the keys are ", join(known));
  }
}

LayerRecipe parse_layer(const Json& entry) {
  expect_keys(entry, {"name", "elements", "weights", "block_size", "input"});
  const std::string storage = entry.at("weights");
  const auto* known = std::ranges::find(kStorageNames, storage);
  if (known == std::end(kStorageNames)) fail("weights are one of ", join(kStorageNames), ", not ", quote(storage));
  LayerRecipe layer{entry.at("name"), whole_number(entry, "elements"), static_cast<Storage>(known - kStorageNames)};
  if (entry.contains("block_size")) layer.block_size = whole_number(entry, "block_size", INT32_MAX);
  if (!entry.contains("input")) return layer;
  layer.input = {entry["input"].at("scale"), whole_number(entry["input"], "zero_point", UINT8_MAX)};
  expect_keys(entry["input"], {"scale", "zero_point"});
  if (layer.input->scale < 0 || !std::isnormal(static_cast<float>(layer.input->scale)))
    fail("a scale must be positive and finite");
  return layer;
}

Recipe parse(std::span<const std::byte> bytes) try {
  const Json file = Json::parse(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  if (!file.contains("format") || file["format"] != kFormat) fail("it is not a file that `kiln quantize` wrote");
  if (const std::int64_t version = whole_number(file, "version"); version > kFormatVersion) {
    unsupported("it has format version ", version, ", and this release reads up to ", kFormatVersion, "; upgrade Kiln");
  }
  Recipe recipe;
  std::set<std::string> names;
  for (const Json& entry : file.at("layers").get<std::vector<Json>>()) {
    const std::string name = entry.at("name");
    if (!names.insert(name).second) fail("it has the layer ", quote(name), " twice");
    try {
      recipe.push_back(parse_layer(entry));
    } catch (const Error& error) {
      throw error.within(cat("layer ", quote(name)));
    }
  }
  return recipe;
} catch (const Json::parse_error& error) {
  fail("it is damaged, or not JSON, at byte ", error.byte);
} catch (const Json::exception& error) {
  const std::string_view what = error.what();
  fail("it is damaged: ", what.substr(what.find("] ") + 2));
}

}  // namespace

Recipe read_recipe(const std::string& path) {
  const MappedFile file(path);
  try {
    return parse(file.bytes());
  } catch (const Error& error) {
    throw error.within(cat("cannot use the recipe ", quote(path)));
  }
}

void write_recipe(const std::string& path, const Recipe& recipe) {
  Json layers = Json::array();
  for (const LayerRecipe& layer : recipe) {
    Json entry{{"name", layer.name},
               {"elements", layer.elements},
               {"weights", kStorageNames[static_cast<int>(layer.weights)]}};
    if (layer.block_size > 0) entry["block_size"] = layer.block_size;
    if (layer.input) entry["input"] = {{"scale", layer.input->scale}, {"zero_point", layer.input->zero_point}};
    layers.push_back(entry);
  }
  const Json file{{"format", kFormat}, {"version", kFormatVersion}, {"layers", layers}};
  const std::string text = file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  write_atomically(path, std::as_bytes(std::span(text)));
}

}  // namespace kiln::quantize
