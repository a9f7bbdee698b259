#include "cli/inspect.h"

#include <filesystem>

#include "cli/interpreted.h"
#include "cli/source.h"

namespace kiln::cli {
namespace {

/// With no variant yet.
Inspection inspection_of(const Arguments& arguments, const artifact::Signature& signature) {
  Inspection inspection{std::filesystem::path(arguments.model).filename(), signature};
  if (!is_artifact_file(arguments.model)) inspection.graph = analysis::summarize(read_source(arguments));
  return inspection;
}

}  // namespace

Inspection inspect(const Arguments& arguments) {
  if (is_artifact_file(arguments.model)) {
    const artifact::Artifact artifact = read_artifact(arguments);
    Inspection inspection = inspection_of(arguments, artifact.signature);
    for (const artifact::Variant& variant : artifact.variants)
      inspection.variants.push_back({variant.code, std::ssize(variant.weights)});
    return inspection;
  }
  if (arguments.target == kReferenceTarget)
    return inspection_of(arguments, signature_of(read_for_interpreter(arguments)));

  ProgressLine progress;
  const artifact::Contents contents = compile_source(arguments, progress);
  Inspection inspection = inspection_of(arguments, contents.signature);
  for (const auto& [code, weights] : contents.variants)
    inspection.variants.push_back({code, weights.empty() ? 0 : weights.back().offset + weights.back().bytes});
  return inspection;
}

Inspection inspect(const Arguments& arguments, const runtime::Model& model) {
  Inspection inspection = inspection_of(arguments, model.artifact().signature);
  inspection.variants = {{model.variant().code, std::ssize(model.variant().weights)}};
  return inspection;
}

}  // namespace kiln::cli
