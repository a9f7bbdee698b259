#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "artifact/signature.h"
#include "cli/npy.h"
#include "cli/reports.h"
#include "ir/tensor.h"
#include "support/quantities.h"
#include "support/text.h"

namespace kiln::cli {
namespace {

constexpr std::int64_t kElementsShown = 8;
constexpr std::size_t kSourcesShown = 3;
constexpr const char* kAtUnitSizes = ", with each open size at 1";
/// On a budget that is suggested, since the next search may compile more slowly than this one.
constexpr double kBudgetMargin = 1.25;

/// Aligned to the right.
std::string fixed(double value, int decimals, std::size_t width = 0) {
  std::array<char, 64> text{};
  std::to_chars(text.begin(), text.end() - 1, value, std::chars_format::fixed, decimals);
  const std::string digits = text.data();
  return std::string(width - std::min(width, digits.size()), ' ') + digits;
}

/// Enough decimals for three significant digits, or for a nanosecond.
std::string milliseconds(double value) {
  int decimals = 0;
  for (double scaled = value; scaled < 100 && decimals < 6; scaled *= 10) ++decimals;
  return fixed(value, decimals) + " ms";
}

std::string counted(std::int64_t count, std::string_view noun) { return cat(count, " ", noun, count == 1 ? "" : "s"); }

std::string quote_all(std::vector<std::string> texts) {
  for (std::string& text : texts) text = quote(text);
  return join(texts);
}

std::string element_to_text(DType dtype, const std::byte* element) {
  if (is_float(dtype)) return float_to_string(read_float(dtype, element), dtype);
  const std::int64_t integer = read_integer(dtype, element);
  return dtype == DType::kUint64 ? to_string(static_cast<std::uint64_t>(integer)) : to_string(integer);
}

/// A line for each.
std::string ports_to_text(std::string_view side, const std::vector<artifact::Port>& ports,
                          const artifact::Signature& signature) {
  using enum artifact::Port::Role;
  std::string text;
  const artifact::Port* value = ports.data();
  for (const artifact::Port& port : ports) {
    text += cat(side, quote(port.name), " ", type_of(port));
    if (port.role == kValue) value = &port;
    if (port.role == kShapes)
      text += cat(", which divides ", quote(value->name), " into a ", sequence_type_of(*value, port));
    if (port.role == kPresence) text += cat(", which says whether ", quote(value->name), " has a value");
    if (port.alias) text += cat(", which overwrites ", quote(signature.inputs[*port.alias].name));
    text += "\n";
  }
  return text;
}

std::string states_to_text(const artifact::Signature& signature) {
  std::string text;
  for (const auto& [input, output, growth] : signature.states) {
    text += cat("state  ", quote(signature.inputs[input].name), " ", type_of(signature.inputs[input]), ", from ",
                quote(signature.outputs[output].name),
                growth ? cat(", which grows in place along axis ", growth->axis) : "", "\n");
  }
  return text;
}

std::string variant_to_text(const Inspection::Variant& variant) {
  const artifact::Code& code = variant.code;
  std::string text = cat("target ", quote(code.target), code.guard_pages ? " with guard pages" : "", ": ",
                         counted(code.kernels.size(), "kernel"), ", ", code.image.size(), " bytes of code, ",
                         variant.weight_bytes, " bytes of weights\n");
  if (const auto peak = variant.peak_bytes())
    text += cat("  peak memory ", size_to_string(*peak), " on one thread, with an arena of ",
                size_to_string(code.footprint->arena_bytes), code.footprint->is_fixed ? "" : kAtUnitSizes, "\n");
  if (!code.features.empty()) text += cat("  needs ", quote_all(code.features), "\n");
  for (std::size_t index = 0; index < code.kernels.size(); ++index) {
    const auto& [strategy, sources] = code.kernels[index];
    text += cat("  kernel ", index, " ", quote(strategy), sources.empty() ? "" : " for ", quote_all(sources), "\n");
  }
  return text;
}

/// The commonest first.
std::string counts_to_text(const analysis::Counts& counts) {
  std::set<std::pair<std::int64_t, std::string>> sorted;
  for (const auto& [name, count] : counts) sorted.emplace(-count, name);
  std::vector<std::string> items;
  for (const auto& [negated, name] : sorted) items.push_back(cat(name, " ", -negated));
  return join(items);
}

std::string graph_to_text(const analysis::Summary& graph) {
  const Dim& products = graph.multiply_accumulates;
  const std::string count = graph.count(products)
                                ? cat(*graph.count(products), products.is_constant() ? "" : kAtUnitSizes)
                                : "unknown; fix the open sizes with --dim or --shape";
  const analysis::Weight all = graph.all_weights();
  std::string text =
      cat("operators: ", counts_to_text(graph.operators), "\ndepth: ", graph.depth, "\nmultiply-accumulates: ", count,
          "\nweights: ", counted(all.elements, "element"), " in ", counted(graph.weights.size(), "tensor"), ", ",
          size_to_string(all.bytes), ", ", fixed(100 * all.sparsity(), 1),
          "% zeros\nfeatures: ", graph.features.empty() ? "none" : join(graph.features), "\ncalls:\n");
  for (const auto& [caller, callees] : graph.calls) text += cat("  ", caller, ": ", counts_to_text(callees), "\n");
  return text;
}

std::string sources_to_text(const std::vector<std::string>& sources) {
  const std::size_t shown = std::min(sources.size(), kSourcesShown);
  return cat(sources.empty() ? "" : " for ", quote_all({sources.begin(), sources.begin() + shown}),
             shown < sources.size() ? cat(" and ", sources.size() - shown, " more") : "");
}

std::string kernel_to_text(const Profile::Kernel& kernel, double whole_seconds) {
  const auto& [strategy, sources] = kernel.summary;
  return cat(fixed(kernel.number, 0, 6), fixed(kernel.seconds * 1e3, 4, 10),
             fixed(100 * kernel.seconds / whole_seconds, 1, 6), "%",
             fixed(kernel.operations / kernel.seconds / 1e9, 1, 9), fixed(kernel.bytes / kernel.seconds / 1e9, 1, 8),
             fixed(100 * kernel.roofline_share(), 0, 5), "% of ", kernel.bound(), "  ", quote(strategy),
             kernel.launches > 1 ? cat(" ", kernel.launches, " times") : "", sources_to_text(sources), "\n");
}

std::string run_to_text(const Verification::Run& run) {
  const std::string prefix = run.name.empty() ? "" : cat(quote(run.name), ": ");
  if (run.failure) return cat(prefix, "the model fails: ", *run.failure, "\n");
  const char* oracle = run.against_interpreter ? "the interpreter" : "what is expected";
  std::string text;
  for (const auto& [name, difference] : run.outputs) {
    text += cat(prefix, "output ", quote(name),
                difference ? cat(" differs from ", oracle, ": ", *difference) : cat(" matches ", oracle), "\n");
  }
  return text;
}

std::string fault_to_text(const Verification::Fault& fault) {
  if (fault.stage == Verification::Stage::kImport) {
    return "compiled code matches the interpreter, so the fault is in the import or in the expected outputs\n";
  }
  if (fault.stage == Verification::Stage::kRandom) {
    return cat("node ", quote(fault.node), " draws random numbers without a seed, so two runs need not agree\n");
  }
  return cat(
      fault.node.empty() ? "" : cat("the first node that differs is ", quote(fault.node), "\n"), "the fault is in ",
      fault.stage == Verification::Stage::kPass ? cat("the pass ", quote(fault.pass)) : "lowering or code generation",
      "\n");
}

std::string trial_to_text(const tune::Trial& trial) {
  return cat(trial.option, " instead of ", trial.replaced,
             sources_to_text({trial.sources.begin(), trial.sources.end()}), "\n  ", trial.key, "\n");
}

std::string verdict_to_text(const tune::Findings& findings) {
  if (!findings.default_seconds) return "the search ended before the model had been compiled and timed";
  const std::string before = milliseconds(*findings.default_seconds * 1e3);
  if (findings.tuned_seconds == findings.default_seconds) return cat("the default stays, at ", before);
  return cat("the model takes ", milliseconds(*findings.tuned_seconds * 1e3), ", against ", before, " by default",
             findings.gains.empty() ? "; its records stay as they were" : "");
}

/// Why the search ended early, if it did.
std::string ending_to_text(const Tuning& tuning) {
  if (tuning.findings.complete) return "";
  if (tuning.interrupted) return "; the search was interrupted";
  if (!tuning.findings.missing_seconds) return "; a larger budget would try more";
  const double needed = kBudgetMargin * (tuning.budget_seconds + *tuning.findings.missing_seconds);
  return cat("; one round of trials needs a budget of about ", fixed(std::ceil(needed), 0), " s");
}

}  // namespace

std::string to_text(const std::vector<Device>& devices) {
  std::string text;
  for (const Device& device : devices) {
    text += device.target;
    if (!device.name.empty()) text += cat(" ", device.number, ": ", quote(device.name));
    if (device.memory_bytes > 0) text += cat(", ", size_to_string(device.memory_bytes));
    text += !device.problem.empty() ? cat(" is not usable: ", device.problem)
            : device.is_chosen      ? ", runs this target's models"
                                    : ", is usable";
    text += device.cannot_compile.empty() ? "\n" : cat("\n  ", device.cannot_compile, "\n");
  }
  return text;
}

std::string to_text(const Inspection& inspection) {
  const artifact::Signature signature = without_state(inspection.signature);
  std::string text = ports_to_text("input  ", signature.inputs, signature) +
                     ports_to_text("output ", signature.outputs, signature) + states_to_text(inspection.signature);
  if (has_peers(signature))
    text += cat("sharded over ", signature.share.value().ranks, " ranks; this is the share of the first\n");
  if (inspection.graph) text += graph_to_text(*inspection.graph);
  for (const Inspection::Variant& variant : inspection.variants) text += variant_to_text(variant);
  return text;
}

std::string to_text(const Measurement& measurement) {
  return cat("median ", milliseconds(measurement.median_ms), ", minimum ", milliseconds(measurement.minimum_ms),
             ", 90th percentile ", milliseconds(measurement.p90_ms), "\n", counted(measurement.runs, "run"), " on ",
             measurement.ranks > 1 ? cat(measurement.ranks, " ranks of ") : "", counted(measurement.threads, "thread"),
             ", target ", quote(measurement.target), measurement.random_inputs ? ", random inputs" : "", "\n");
}

std::string to_text(const Profile& profile) {
  std::string text = "kernel        ms  share  GFLOP/s    GB/s  roofline         strategy and nodes\n";
  double outside = profile.seconds;
  for (const Profile::Kernel& kernel : profile.kernels) {
    text += kernel_to_text(kernel, profile.seconds);
    outside -= kernel.seconds;
  }
  return cat(text, "median ", milliseconds(profile.seconds * 1e3), ", of which ",
             milliseconds(std::max(outside, 0.0) * 1e3), " outside kernels\n", counted(profile.runs, "run"), " on ",
             counted(profile.threads, "thread"), ", target ", quote(profile.target),
             profile.random_inputs ? ", random inputs" : "", "\nthis machine peaks at ",
             fixed(profile.peak_operations / 1e9, 0), " GFLOP/s, and reads weights of this size at ",
             fixed(profile.weight_bandwidth / 1e9, 0), " GB/s\n");
}

std::string to_text(const Verification& verification) {
  std::string text = verification.weights_checked ? "the weights match their checksum\n" : "";
  if (verification.runs.empty()) text += "no results were compared: an artifact needs --expected for that\n";
  for (const Verification::Run& run : verification.runs) text += run_to_text(run);
  return verification.fault ? text + fault_to_text(*verification.fault) : text;
}

std::string to_text(const Quantization& quantization) {
  constexpr std::size_t kLayersShown = 5;
  const auto percent = [](double share) { return fixed(100 * std::min(share, 1e4), 3, 9) + "%"; };
  std::string text =
      cat(counted(std::ssize(quantization.choice.recipe), "layer"), " as ", quantization.mode,
          quantization.path ? "; wrote " + quote(*quantization.path) : "", "\n\nerror of each output, over ",
          counted(quantization.runs, "run"), quantization.random_inputs ? " of random inputs" : "", "\n");
  for (const auto& [name, relative, largest] : quantization.outputs)
    text += cat(percent(relative), "  ", quote(name), ", at most ", float_to_string(largest, DType::kFloat32), "\n");
  if (!quantization.layers.empty()) text += "\nlayers that hurt most, each quantised alone\n";
  for (const auto& [name, relative] :
       std::span(quantization.layers).first(std::min(kLayersShown, quantization.layers.size())))
    text += cat(percent(relative), "  ", quote(name), "\n");
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [name, reason] : quantization.choice.float_layers) by_reason[reason].push_back(name);
  if (!by_reason.empty()) text += "\nstayed float\n";
  for (auto& [reason, names] : by_reason) {
    const std::size_t hidden = names.size() - std::min(names.size(), kSourcesShown);
    names.resize(names.size() - hidden);
    text += cat("  ", reason, ": ", quote_all(names), hidden > 0 ? cat(" and ", hidden, " more") : "", "\n");
  }
  return text;
}

std::string to_text(const shard::Report& plan) {
  const auto padded = [](std::string word, std::size_t width) { return word.append(width - word.size(), ' '); };
  std::string text;
  for (const auto& [name, kind, shape, slices] : plan.tensors) {
    const bool is_whole = std::ranges::count(slices, 1) == std::ssize(slices);
    text += cat(padded(kind, 7), quote(name), " ", shape,
                is_whole ? " is whole" : cat(" in ", join(slices, "x"), " slices"), "\n");
  }
  if (!plan.collectives.empty()) text += "\n";
  for (const auto& [kind, tensor, bytes, seconds] : plan.collectives)
    text += cat(padded(kind, 15), quote(tensor), ", ", size_to_string(bytes), ", ", milliseconds(seconds * 1e3), "\n");
  text +=
      cat("\n", counted(shard::Mesh{plan.mesh}.devices(), "device"),
          plan.mesh.size() > 1 ? cat(" as a ", join(plan.mesh, "x"), " mesh") : "", " and ",
          counted(std::ssize(plan.collectives), "collective"),
          plan.is_proved ? "; the search ruled out every other plan" : "; the search did not rule out every other plan",
          "\n");
  for (const auto& [name, size] : plan.sizes)
    text += cat("planned for ", quote(name), " = ", size, "; --expect sets that\n");
  const auto& [operations, memory, link, latency] = plan.speeds;
  return cat(text, "predicted time ", milliseconds((plan.compute_seconds + plan.communication_seconds) * 1e3),
             ", of which ", milliseconds(plan.communication_seconds * 1e3), " is communication\npredicted memory ",
             size_to_string(plan.peak_bytes), " on each device, of which ", size_to_string(plan.weight_bytes),
             " is weights\nfor devices of ", fixed(operations / 1e9, 0), " GFLOP/s and ", fixed(memory / 1e9, 0),
             " GB/s, and links of ", fixed(link / 1e9, 2), " GB/s and ", milliseconds(latency * 1e3), "\n");
}

std::string to_text(const Tuning& tuning) {
  const tune::Findings& findings = tuning.findings;
  std::string text;
  for (const auto& [trial, before, after] : findings.gains.empty() ? findings.unconfirmed : findings.gains)
    text += cat(milliseconds(before * 1e3), " to ", milliseconds(after * 1e3), " with ", trial_to_text(trial));
  if (!findings.unconfirmed.empty()) text += "these are not recorded, since the whole model was not clearly faster\n";
  for (const tune::Trial& trial : findings.wrong) text += cat("the outputs changed with ", trial_to_text(trial));
  return cat(text, verdict_to_text(findings), "\n", counted(findings.tried, "alternative"), " timed on ",
             counted(tuning.records.threads, "thread"), ", target ", quote(tuning.records.target),
             tuning.random_inputs ? ", random inputs" : "", ending_to_text(tuning), "\n", quote(tuning.path), " has ",
             counted(tuning.records.choices.size(), "record"), "\n");
}

std::string to_text(const std::string& name, const abi::Tensor& output) {
  const auto dtype = static_cast<DType>(output.dtype);
  const Ints shape(output.shape, output.shape + output.rank);
  const std::int64_t count = byte_count(dtype, shape) / size_of(dtype);
  std::vector<std::string> elements(std::min(count, kElementsShown));
  for (std::size_t index = 0; index < elements.size(); ++index) {
    elements[index] = element_to_text(dtype, static_cast<const std::byte*>(output.data) + index * size_of(dtype));
  }
  if (count > kElementsShown) elements.emplace_back("...");
  return cat(quote(name), " ", dtype, shape, " ", elements, "\n");
}

}  // namespace kiln::cli
