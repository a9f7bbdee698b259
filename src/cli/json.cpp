#include <nlohmann/json.hpp>

#include "cli/reports.h"

namespace kiln::cli {
namespace {

using Json = nlohmann::ordered_json;

/// Keys are only ever added. This changes if one must change its meaning.
constexpr int kSchemaVersion = 1;

std::string print(const Json& report) {
  Json versioned{{"schema_version", kSchemaVersion}};
  versioned.update(report);
  return versioned.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json describe(const std::vector<artifact::Port>& ports, const artifact::Signature& signature) {
  Json list = Json::array();
  for (const artifact::Port& port : ports) {
    Json shape = Json::array();
    for (const artifact::Extent& extent : port.shape) std::visit([&](const auto& it) { shape.push_back(it); }, extent);
    list.push_back({{"name", port.name}, {"dtype", to_string(port.dtype)}, {"shape", shape}});
    if (port.role == artifact::Port::Role::kShapes) list.back()["role"] = "shapes";
    if (port.role == artifact::Port::Role::kPresence) list.back()["role"] = "presence";
    if (port.alias) list.back()["overwrites"] = signature.inputs[*port.alias].name;
  }
  return list;
}

Json describe(const Inspection::Variant& variant) {
  const artifact::Code& code = variant.code;
  Json kernels = Json::array();
  for (const auto& [strategy, sources] : code.kernels)
    kernels.push_back({{"strategy", strategy}, {"sources", sources}});
  return {{"target", code.target},
          {"architecture", code.architecture},
          {"features", code.features},
          {"guard_pages", code.guard_pages},
          {"code_bytes", code.image.size()},
          {"weight_bytes", variant.weight_bytes},
          {"kernels", kernels}};
}

}  // namespace

std::string to_json(const Inspection& inspection) {
  const artifact::Signature& signature = inspection.signature;
  Json variants = Json::array();
  for (const Inspection::Variant& variant : inspection.variants) variants.push_back(describe(variant));
  return print({{"inputs", describe(signature.inputs, signature)},
                {"outputs", describe(signature.outputs, signature)},
                {"variants", variants}});
}

std::string to_json(const Measurement& measurement) {
  return print({{"target", measurement.target},
                {"threads", measurement.threads},
                {"random_inputs", measurement.random_inputs},
                {"input_shapes", measurement.input_shapes},
                {"runs", measurement.runs},
                {"minimum_ms", measurement.minimum_ms},
                {"median_ms", measurement.median_ms},
                {"p90_ms", measurement.p90_ms}});
}

}  // namespace kiln::cli
