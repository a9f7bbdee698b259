#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "artifact/signature.h"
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

Json describe_states(const artifact::Signature& signature) {
  Json list = Json::array();
  for (const auto& [input, output, growth] : signature.states) {
    list.push_back(describe({signature.inputs[input]}, signature)[0]);
    list.back()["from"] = signature.outputs[output].name;
    if (growth) list.back()["grows_in_place_along"] = growth->axis;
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
          {"peak_bytes", variant.peak_bytes() ? Json(*variant.peak_bytes()) : Json()},
          {"arena_bytes", code.footprint ? Json(code.footprint->arena_bytes) : Json()},
          {"kernels", kernels}};
}

Json count_or_null(std::optional<std::int64_t> count) { return count ? Json(*count) : Json(); }

Json describe(const analysis::Summary& graph) {
  Json weights = Json::array();
  for (const auto& [name, type, elements, bytes, zeros] : graph.weights)
    weights.push_back({{"name", name}, {"type", type}, {"elements", elements}, {"bytes", bytes}, {"zeros", zeros}});
  const analysis::Weight all = graph.all_weights();
  return {{"operators", graph.operators},
          {"depth", graph.depth},
          {"multiply_accumulates", count_or_null(graph.count(graph.multiply_accumulates))},
          {"multiply_accumulates_formula", to_string(graph.multiply_accumulates)},
          {"weight_elements", all.elements},
          {"weight_bytes", all.bytes},
          {"sparsity", all.sparsity()},
          {"features", graph.features},
          {"calls", graph.calls},
          {"weights", weights}};
}

Json describe(const Profile::Kernel& kernel) {
  return {{"kernel", kernel.number},
          {"strategy", kernel.summary.strategy},
          {"sources", kernel.summary.sources},
          {"launches", kernel.launches},
          {"ms", kernel.seconds * 1e3},
          {"operations", kernel.operations},
          {"bytes", kernel.bytes},
          {"gflops", kernel.operations / kernel.seconds / 1e9},
          {"gbps", kernel.bytes / kernel.seconds / 1e9},
          {"roofline_share", kernel.roofline_share()},
          {"bound", kernel.bound()}};
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe(const Verification::Run& run) {
  Json outputs = Json::array();
  for (const auto& [name, difference] : run.outputs) {
    outputs.push_back({{"name", name}, {"difference", text_or_null(difference.value_or(""))}});
  }
  return {{"name", text_or_null(run.name)},
          {"against", run.against_interpreter ? "interpreter" : "expected"},
          {"random_inputs", run.random_inputs},
          {"matches", run.matches()},
          {"failure", text_or_null(run.failure.value_or(""))},
          {"outputs", outputs}};
}

Json describe(const Verification::Fault& fault) {
  constexpr std::array kStages{"import", "pass", "lowering", "random"};
  return {{"stage", kStages.at(static_cast<int>(fault.stage))},
          {"node", text_or_null(fault.node)},
          {"pass", text_or_null(fault.pass)}};
}

Json describe(const tune::Trial& trial) {
  return {{"decision", trial.key}, {"option", trial.option}, {"replaced", trial.replaced}, {"sources", trial.sources}};
}

Json describe(const std::vector<tune::Gain>& gains) {
  Json list = Json::array();
  for (const auto& [trial, before, after] : gains) {
    list.push_back(describe(trial));
    list.back().update({{"before_ms", before * 1e3}, {"after_ms", after * 1e3}});
  }
  return list;
}

Json milliseconds_or_null(std::optional<double> seconds) { return seconds ? Json(*seconds * 1e3) : Json(); }

}  // namespace

std::string to_json(const std::vector<Device>& devices) {
  Json list = Json::array();
  for (const Device& device : devices) {
    list.push_back({{"target", device.target},
                    {"number", device.number},
                    {"name", text_or_null(device.name)},
                    {"memory_bytes", device.memory_bytes},
                    {"usable", device.problem.empty()},
                    {"chosen", device.is_chosen},
                    {"problem", text_or_null(device.problem)},
                    {"cannot_compile", text_or_null(device.cannot_compile)}});
  }
  return print({{"devices", list}});
}

std::string to_json(const Inspection& inspection) {
  const artifact::Signature signature = without_state(inspection.signature);
  Json variants = Json::array();
  for (const Inspection::Variant& variant : inspection.variants) variants.push_back(describe(variant));
  return print({{"name", inspection.name},
                {"inputs", describe(signature.inputs, signature)},
                {"outputs", describe(signature.outputs, signature)},
                {"state", describe_states(inspection.signature)},
                {"ranks", signature.share ? signature.share->ranks : 1},
                {"graph", inspection.graph ? describe(*inspection.graph) : Json()},
                {"variants", variants}});
}

std::string layers_to_json(const analysis::Summary& graph) {
  Json list = Json::array();
  for (const analysis::Layer& layer : graph.layers) {
    list.push_back({{"sources", layer.sources},
                    {"operators", layer.operators},
                    {"type", layer.type},
                    {"reads", layer.reads},
                    {"weights", layer.weights},
                    {"multiply_accumulates", count_or_null(graph.count(layer.multiply_accumulates))}});
  }
  return print({{"layers", list}});
}

std::string to_json(const Measurement& measurement) {
  return print({{"target", measurement.target},
                {"threads", measurement.threads},
                {"ranks", measurement.ranks},
                {"random_inputs", measurement.random_inputs},
                {"input_shapes", measurement.input_shapes},
                {"runs", measurement.runs},
                {"minimum_ms", measurement.minimum_ms},
                {"median_ms", measurement.median_ms},
                {"p90_ms", measurement.p90_ms}});
}

std::string to_json(const Profile& profile) {
  Json kernels = Json::array();
  for (const Profile::Kernel& kernel : profile.kernels) kernels.push_back(describe(kernel));
  return print({{"target", profile.target},
                {"threads", profile.threads},
                {"random_inputs", profile.random_inputs},
                {"runs", profile.runs},
                {"median_ms", profile.seconds * 1e3},
                {"peak_gflops", profile.peak_operations / 1e9},
                {"weight_gbps", profile.weight_bandwidth / 1e9},
                {"kernels", kernels}});
}

std::string to_chrome_trace(const Profile& profile) {
  Json events = Json::array();
  for (const auto& [position, start, seconds] : profile.events) {
    const Profile::Kernel& kernel = profile.kernels[position];
    events.push_back({{"name", kernel.summary.strategy},
                      {"ph", "X"},
                      {"pid", 0},
                      {"tid", 0},
                      {"ts", start * 1e6},
                      {"dur", seconds * 1e6},
                      {"args", describe(kernel)}});
  }
  return print({{"traceEvents", events}});
}

std::string to_json(const Verification& verification) {
  Json runs = Json::array();
  for (const Verification::Run& run : verification.runs) runs.push_back(describe(run));
  return print({{"matches", verification.matches()},
                {"weights_checked", verification.weights_checked},
                {"runs", runs},
                {"fault", verification.fault ? describe(*verification.fault) : Json()}});
}

std::string to_json(const Quantization& quantization) {
  Json report{{"recipe", quantization.path ? Json(*quantization.path) : Json()},
              {"mode", quantization.mode},
              {"random_inputs", quantization.random_inputs},
              {"runs", quantization.runs},
              {"quantized_layers", quantization.choice.recipe.size()},
              {"outputs", Json::array()},
              {"layers", Json::array()},
              {"float_layers", Json::array()}};
  for (const auto& [name, relative, largest] : quantization.outputs)
    report["outputs"].push_back({{"name", name}, {"relative_error", relative}, {"largest_error", largest}});
  for (const auto& [name, relative] : quantization.layers)
    report["layers"].push_back({{"name", name}, {"relative_error", relative}});
  for (const auto& [name, reason] : quantization.choice.float_layers)
    report["float_layers"].push_back({{"name", name}, {"reason", reason}});
  return print(report);
}

std::string to_json(const shard::Report& plan) {
  Json tensors = Json::array();
  for (const auto& [name, kind, shape, slices] : plan.tensors) {
    Json extents = Json::array();
    for (const Dim& extent : shape)
      extents.push_back(extent.is_constant() ? Json(extent.value()) : Json(to_string(extent)));
    tensors.push_back({{"name", name}, {"kind", kind}, {"shape", extents}, {"slices", slices}});
  }
  Json collectives = Json::array();
  for (const auto& [kind, tensor, bytes, seconds] : plan.collectives)
    collectives.push_back({{"kind", kind}, {"tensor", tensor}, {"bytes", std::llround(bytes)}, {"ms", seconds * 1e3}});
  return print({{"devices", shard::Mesh{plan.mesh}.devices()},
                {"mesh", plan.mesh},
                {"optimal", plan.is_proved},
                {"predicted_ms", (plan.compute_seconds + plan.communication_seconds) * 1e3},
                {"compute_ms", plan.compute_seconds * 1e3},
                {"communication_ms", plan.communication_seconds * 1e3},
                {"memory_bytes", std::llround(plan.peak_bytes)},
                {"weight_bytes", std::llround(plan.weight_bytes)},
                {"peak_gflops", plan.speeds.operations / 1e9},
                {"memory_gbps", plan.speeds.memory / 1e9},
                {"link_gbps", plan.speeds.link / 1e9},
                {"link_latency_ms", plan.speeds.latency * 1e3},
                {"expected_sizes", plan.sizes},
                {"tensors", tensors},
                {"collectives", collectives}});
}

std::string to_json(const Tuning& tuning) {
  const tune::Findings& findings = tuning.findings;
  Json wrong = Json::array();
  for (const tune::Trial& trial : findings.wrong) wrong.push_back(describe(trial));
  return print({{"output", tuning.path},
                {"records", tuning.records.choices.size()},
                {"target", tuning.records.target},
                {"threads", tuning.records.threads},
                {"random_inputs", tuning.random_inputs},
                {"tried", findings.tried},
                {"complete", findings.complete},
                {"interrupted", tuning.interrupted},
                {"default_ms", milliseconds_or_null(findings.default_seconds)},
                {"tuned_ms", milliseconds_or_null(findings.tuned_seconds)},
                {"gains", describe(findings.gains)},
                {"unconfirmed", describe(findings.unconfirmed)},
                {"wrong", wrong}});
}

}  // namespace kiln::cli
