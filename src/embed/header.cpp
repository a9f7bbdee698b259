#include "embed/header.h"

#include <algorithm>
#include <cctype>
#include <regex>

#include "artifact/signature.h"
#include "runtime/workspace.h"
#include "support/text.h"

namespace kiln::embedded {
std::string_view c_header();
}

namespace kiln::embed {
namespace {

constexpr std::string_view kOpening =
    R"(/* The model, which is part of this library. Link with -lm -lpthread. Its threads never end, so a shared
 * library that has it and may be unloaded also needs -Wl,-z,nodelete. */
extern const unsigned char kiln_artifact[];
extern const size_t kiln_artifact_bytes;
static inline kiln_status kiln_model_open(kiln_model** model) {
  return kiln_model_load_memory(kiln_artifact, kiln_artifact_bytes, model);
}

)";
/// The model's part goes before it.
constexpr std::string_view kClosing = "#ifdef __cplusplus\n}";

/// All but the plainest characters are escaped, so none can end it, or make a trigraph or a comment.
std::string literal(std::string_view text) {
  std::string escaped = "\"";
  for (const unsigned char c : text) {
    const bool is_plain =
        c < 128 && (std::isalnum(c) != 0 || std::string_view("_.:-/ ").find(c) != std::string_view::npos);
    escaped += is_plain ? std::string(1, c) : cat("\\", c >> 6, c >> 3 & 7, c & 7);
  }
  return escaped + "\"";
}

std::string names_of(const std::string& macro, const std::vector<artifact::Port>& ports) {
  std::string lines;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    std::vector<std::string> sizes;
    for (const artifact::Extent& extent : ports[i].shape)
      sizes.push_back(extent.index() == 0 ? to_string(std::get<0>(extent)) : "n");
    lines += cat("#define ", macro, i, " ", literal(ports[i].name), " /* ", ports[i].dtype, sizes, " */\n");
  }
  return lines;
}

/// It serves whichever variant runs.
std::string workspace_of(const std::string& macro, const artifact::Artifact& artifact) {
  artifact::Footprint most;
  for (const artifact::Variant& variant : artifact.variants) {
    const std::optional<artifact::Footprint>& own = variant.code.footprint;
    if (!own || !own->is_fixed || variant.code.gpu) return "";
    most = {std::max(most.arena_bytes, own->arena_bytes), std::max(most.scratch_bytes, own->scratch_bytes)};
  }
  const auto bytes = [&](int threads) {
    return runtime::workspace_bytes(most.arena_bytes, most.scratch_bytes, threads);
  };
  return cat("/* The size of a workspace for a context of one thread or more. */\n#define ", macro, "(threads) (",
             bytes(0), " + (size_t)(threads) * ", bytes(1) - bytes(0), ")\n\n");
}

}  // namespace

std::string header_for(const artifact::Artifact& artifact, const std::string& prefix) {
  std::string capitals = prefix;
  std::ranges::transform(prefix, capitals.begin(), [](unsigned char c) { return std::toupper(c); });

  std::string text(embedded::c_header());
  const std::size_t compiling = text.find("kiln_status kiln_compile(");
  const std::size_t paragraph = text.rfind("\n\n", compiling);
  text.erase(paragraph, text.find("\n\n", compiling) - paragraph);
  text.insert(text.find(kClosing), kOpening);
  text = std::regex_replace(text, std::regex(R"(\bkiln_(?!plugin\.h))"), prefix + "_");
  text = std::regex_replace(text, std::regex(R"(\bKILN_)"), capitals + "_");

  const artifact::Signature signature = without_state(artifact.signature);
  text.insert(0, cat(kHeaderMark, "\n"));
  return text.insert(
      text.find(kClosing),
      cat("/* The names of its inputs and outputs. A size that is only known in a run is shown as n. */\n",
          names_of(capitals + "_INPUT_", signature.inputs), names_of(capitals + "_OUTPUT_", signature.outputs), "\n",
          workspace_of(capitals + "_WORKSPACE_BYTES", artifact)));
}

}  // namespace kiln::embed
