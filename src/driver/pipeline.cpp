#include "driver/pipeline.h"

#include <algorithm>

#include "passes/expand_composites.h"
#include "passes/orient_contractions.h"
#include "support/error.h"

namespace kiln {
namespace {

void expect_optional(const std::vector<NamedPass>& passes, const std::string& name) {
  std::vector<std::string> names;
  for (const NamedPass& pass : passes) {
    if (pass.run != passes::expand_composites) {
      if (std::ranges::count(names, pass.name) == 0) names.emplace_back(pass.name);
    } else if (pass.name == name) {
      fail("the pass ", quote(name), " cannot be disabled, since only primitives have code");
    }
  }
  names.emplace_back(kFusion);
  if (std::ranges::count(names, name) == 0) fail("there is no pass ", quote(name), "; the passes are ", join(names));
}

}  // namespace

Pipeline pipeline_without(const std::vector<std::string>& disabled) {
  std::vector<NamedPass> passes = optimizing_passes();
  passes.push_back({"orient_contractions", passes::orient_contractions});
  for (const std::string& name : disabled) expect_optional(passes, name);

  const auto is_disabled = [&](std::string_view name) { return std::ranges::count(disabled, name) > 0; };
  std::erase_if(passes, [&](const NamedPass& pass) { return is_disabled(pass.name); });
  return {std::move(passes), !is_disabled(kFusion)};
}

}  // namespace kiln
