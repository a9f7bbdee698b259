#include "driver/pipeline.h"

#include <algorithm>

#include "driver/gpu.h"
#include "passes/common_subexpressions.h"
#include "passes/dot_products.h"
#include "passes/drop_barriers.h"
#include "passes/fold_constants.h"
#include "passes/half_products.h"
#include "passes/keep_masks.h"
#include "passes/narrow_weights.h"
#include "passes/orient_contractions.h"
#include "passes/pack_operands.h"
#include "passes/planar_convolutions.h"
#include "passes/skip_padding.h"
#include "passes/sparsify.h"
#include "passes/split_sums.h"
#include "passes/winograd.h"
#include "support/error.h"

namespace kiln {
namespace {

void expect_optional(const std::vector<NamedPass>& passes, const std::string& name) {
  std::vector<std::string> names;
  for (const NamedPass& pass : passes) {
    if (pass.name != passes.front().name) {
      if (std::ranges::count(names, pass.name) == 0) names.emplace_back(pass.name);
    } else if (pass.name == name) {
      fail("the pass ", quote(name), " cannot be disabled, since only primitives have code");
    }
  }
  names.emplace_back(kFusion);
  if (std::ranges::count(names, name) == 0) fail("there is no pass ", quote(name), "; the passes are ", join(names));
}

void add_cpu_passes(std::vector<NamedPass>& passes, const Target& target) {
  const auto add = [&](std::string_view name, Graph (*pass)(const Graph&, const Target&)) {
    passes.push_back({name, [pass, target](const Graph& graph) { return pass(graph, target); }});
  };
  add("dot_products", passes::use_dot_products);
  add("sparsify", passes::sparsify);
  add("planar_convolutions", passes::planar_convolutions);
  passes.push_back({"orient_contractions", passes::orient_contractions});
  add("winograd", passes::use_winograd);
  passes.push_back({"skip_padding", passes::skip_padding});
  add("split_sums", passes::split_sums);
  passes.push_back({"narrow_weights", passes::keep_weights_narrow});
  passes.push_back({"drop_barriers", passes::drop_barriers});
  passes.push_back({"keep_masks", passes::keep_masks});
  add("pack_operands", passes::pack_operands);
}

}  // namespace

Pipeline pipeline_without(const std::vector<std::string>& disabled, const Target& target) {
  std::vector<NamedPass> passes = optimizing_passes();
  if (target.gpu) {
    passes.push_back({"half_products", passes::use_half_products});
    passes.push_back({"fold_constants", passes::fold_constants});
    passes.push_back({"common_subexpressions", passes::merge_common_subexpressions});
    passes.push_back({"orient_contractions", passes::orient_contractions});
    passes.push_back({"narrow_weights", passes::keep_weights_narrow});
    passes.push_back({"drop_barriers", passes::drop_barriers});
    std::erase_if(passes, [](const NamedPass& pass) { return pass.name == "bit_products"; });
  } else {
    add_cpu_passes(passes, target);
  }
  for (const std::string& name : disabled) expect_optional(passes, name);

  const auto is_disabled = [&](std::string_view name) { return std::ranges::count(disabled, name) > 0; };
  std::erase_if(passes, [&](const NamedPass& pass) { return is_disabled(pass.name); });
  return {for_device_at_hand(target), std::move(passes), !is_disabled(kFusion)};
}

}  // namespace kiln
