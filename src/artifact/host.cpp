#include "artifact/host.h"

#include <sys/auxv.h>

#include <algorithm>
#include <iterator>

#include "support/error.h"

namespace kiln::artifact {
namespace {

struct Feature {
  std::string_view name;  // LLVM's
  bool present;
};

/// A feature that is not listed counts as absent: refusing to load beats an illegal instruction.
bool host_has(std::string_view name) {
#if defined(__x86_64__)
  // The builtin takes only a literal. It also checks that the kernel saves the registers that a feature needs.
#define KILN_FEATURE(name) Feature{name, __builtin_cpu_supports(name) != 0}
  __builtin_cpu_init();
  const Feature features[] = {
      KILN_FEATURE("sse"),        KILN_FEATURE("sse2"),
      KILN_FEATURE("sse3"),       KILN_FEATURE("ssse3"),
      KILN_FEATURE("sse4.1"),     KILN_FEATURE("sse4.2"),
      KILN_FEATURE("popcnt"),     KILN_FEATURE("avx"),
      KILN_FEATURE("avx2"),       KILN_FEATURE("fma"),
      KILN_FEATURE("f16c"),       KILN_FEATURE("bmi"),
      KILN_FEATURE("bmi2"),       KILN_FEATURE("lzcnt"),
      KILN_FEATURE("movbe"),      KILN_FEATURE("avxvnni"),
      KILN_FEATURE("avx512f"),    KILN_FEATURE("avx512bw"),
      KILN_FEATURE("avx512cd"),   KILN_FEATURE("avx512dq"),
      KILN_FEATURE("avx512vl"),   KILN_FEATURE("avx512vnni"),
      KILN_FEATURE("avx512vbmi"), KILN_FEATURE("avx512bf16"),
      KILN_FEATURE("avx512fp16"), KILN_FEATURE("avx512vpopcntdq"),
  };
#undef KILN_FEATURE
#elif defined(__aarch64__)
  const unsigned long capabilities = getauxval(AT_HWCAP);
  const Feature features[] = {
      {"neon", (capabilities & HWCAP_ASIMD) != 0},
      {"fullfp16", (capabilities & HWCAP_ASIMDHP) != 0},
      {"dotprod", (capabilities & HWCAP_ASIMDDP) != 0},
  };
#endif
  const Feature* feature = std::ranges::find(features, name, &Feature::name);
  return feature != std::end(features) && feature->present;
}

/// What `code` needs and this machine lacks.
std::vector<std::string> unmet_needs(const Code& code) {
  if (code.architecture != kHostArchitecture) return {cat("architecture ", quote(code.architecture))};
  std::vector<std::string> needs;
  for (const std::string& feature : code.features) {
    if (!host_has(feature)) needs.push_back(quote(feature));
  }
  return needs;
}

}  // namespace

const Variant& variant_for_host(const Artifact& artifact) {
  std::string reasons;
  for (const Variant& variant : artifact.variants) {
    const std::vector<std::string> needs = unmet_needs(variant.code);
    if (needs.empty()) return variant;
    reasons += cat("\n  its code for ", quote(variant.code.target), " needs ", join(needs));
  }
  unsupported("cannot run ", quote(artifact.name), " on this ", kHostArchitecture, " CPU", reasons,
              "\n  compile the model again on this machine, or for a target that it supports");
}

}  // namespace kiln::artifact
