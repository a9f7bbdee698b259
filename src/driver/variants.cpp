#include "driver/variants.h"

#include <map>
#include <ranges>

#include "artifact/encoding.h"
#include "support/error.h"
#include "target/target.h"

namespace kiln {

artifact::Contents compile_for_each(const std::string& targets, bool is_dumped_or_sharded,
                                    const std::function<artifact::Contents(const std::string& target)>& compile) {
  if (targets.find(',') == std::string::npos) return compile(targets);
  if (is_dumped_or_sharded) fail("a model is dumped or sharded for one target, not ", quote(targets));
  std::map<std::pair<std::int64_t, std::string>, std::string> best_first;
  for (const auto part : std::views::split(targets, ',')) {
    const std::string name(part.begin(), part.end());
    const Target target = find_target(name);
    if (target.gpu) fail("only targets for CPUs can share an artifact, and ", quote(name), " is for a GPU");
    best_first.try_emplace({-std::ssize(target.features), target.name}, name);
  }

  artifact::Contents all;
  for (const std::string& name : std::views::values(best_first)) {
    artifact::Contents one = compile(name);
    if (!all.variants.empty() && encode(one.signature.states) != encode(all.signature.states))
      unsupported("the targets ", quote(targets),
                  " lay the model's state out differently, so they cannot share an artifact");
    all.signature = std::move(one.signature);
    all.variants.push_back(std::move(one.variants[0]));
  }
  return all;
}

}  // namespace kiln
