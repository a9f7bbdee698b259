#include "target/target.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <span>

#include "support/error.h"

namespace kiln {
namespace {

constexpr std::int64_t kKibibyte = 1024;

Target level3() {
  return {.name = "x86-64-v3",
          .architecture = "x86_64",
          .features = {"sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx", "avx2", "fma", "f16c",
                       "bmi", "bmi2", "lzcnt", "movbe"},
          .vector_bytes = 32,
          .vector_registers = 16,
          .level1_bytes = 32 * kKibibyte,
          .level2_bytes = 512 * kKibibyte,
          .byte_dot = ByteDot::kInPairs};
}

Target level4() {
  Target target = level3();
  target.name = "x86-64-v4";
  target.features.insert(target.features.end(), {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"});
  target.vector_bytes = 64;
  target.vector_registers = 32;
  target.level2_bytes = 1024 * kKibibyte;
  return target;
}

Target neon() {
  return {.name = "aarch64",
          .architecture = "aarch64",
          .features = {"neon"},
          .vector_bytes = 16,
          .vector_registers = 32,
          .level1_bytes = 64 * kKibibyte,
          .level2_bytes = 512 * kKibibyte,
          // LLVM pairs the loads of neighbouring steps, which takes more registers than a tile leaves.
          .unrolled_steps = 1};
}

std::vector<Target> levels() { return {level3(), level4(), neon()}; }

/// Instructions for integers that only some CPUs of a level have.
struct Extension {
  std::string_view level;
  std::string_view name;
  std::string_view feature;
  /// None for the one that counts bits.
  ByteDot byte_dot = ByteDot::kNone;
};

constexpr Extension kExtensions[] = {
    {"x86-64-v3", "vnni", "avxvnni", ByteDot::kMixed},
    {"x86-64-v4", "vnni", "avx512vnni", ByteDot::kMixed},
    {"x86-64-v4", "vpopcnt", "avx512vpopcntdq"},
    {"aarch64", "dotprod", "dotprod", ByteDot::kSigned},
};

Target extended(Target target, const std::function<bool(const Extension&)>& is_wanted) {
  const std::string level = target.name;
  for (const Extension& extension : kExtensions) {
    if (extension.level != level || !is_wanted(extension)) continue;
    target.name += cat("+", extension.name);
    target.features.emplace_back(extension.feature);
    if (extension.byte_dot == ByteDot::kNone) {
      target.counts_bits = true;
    } else {
      target.byte_dot = extension.byte_dot;
    }
  }
  return target;
}

Target host_level() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  const auto is_present = [](const Extension& extension) {
    return (extension.feature == "avxvnni" && __builtin_cpu_supports("avxvnni")) ||
           (extension.feature == "avx512vnni" && __builtin_cpu_supports("avx512vnni")) ||
           (extension.feature == "avx512vpopcntdq" && __builtin_cpu_supports("avx512vpopcntdq"));
  };
  if (__builtin_cpu_supports("x86-64-v4")) return extended(level4(), is_present);
  if (__builtin_cpu_supports("x86-64-v3")) return extended(level3(), is_present);
#elif defined(__aarch64__)
  const auto is_present = [](const Extension&) { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; };
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0) return extended(neon(), is_present);
#endif
  unsupported("cannot compile for this CPU: Kiln needs x86-64 with AVX2 and FMA (x86-64-v3), or aarch64 with NEON");
}

Target host() {
  Target target = host_level();
  // Arm CPUs and some virtual machines do not tell.
  if (const long bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.level1_bytes = bytes;
  if (const long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.level2_bytes = bytes;
  return target;
}

/// Tensor cores take 16 by 16 halves from this architecture on.
constexpr int kFirstWithTensorCores = 80;

Target with_gpu(std::string_view name, const std::vector<std::string_view>& parts) {
  Gpu gpu{parts[0] == "cuda" ? Gpu::Api::kCuda : Gpu::Api::kOpenCl};
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const bool is_architecture = part.starts_with("sm_") && gpu.architecture == 0 &&
                                 std::from_chars(part.begin() + 3, part.end(), gpu.architecture).ptr == part.end() &&
                                 gpu.architecture > 0;
    if (gpu.api != Gpu::Api::kCuda || !(is_architecture || part == "tf32"))
      fail("there is no target ", quote(name), "; those for GPUs are opencl and cuda[+sm_NN][+tf32]");
    gpu.allows_tf32 = gpu.allows_tf32 || part == "tf32";
  }
  gpu.has_tensor_cores =
      gpu.api == Gpu::Api::kCuda && (gpu.architecture == 0 || gpu.architecture >= kFirstWithTensorCores);
#if defined(__x86_64__)
  Target target = level3();
#else
  Target target = neon();
#endif
  target.name = name;
  target.gpu = gpu;
  return target;
}

}  // namespace

std::vector<Target> named_targets() {
  std::vector<Target> targets = levels();
  for (const Target& level : levels()) targets.push_back(extended(level, [](const Extension&) { return true; }));
  return targets;
}

Target find_target(std::string_view name) {
  if (name == "host") return host();
  if (name.find(',') != std::string_view::npos) fail("only one target can be given here, not ", quote(name));
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(name, '+')) parts.emplace_back(part.begin(), part.end());
  if (!parts.empty() && (parts[0] == "opencl" || parts[0] == "cuda")) return with_gpu(name, parts);
  std::string names = "host";
  for (const Target& level : levels()) {
    Target target = extended(level, [&](const Extension& each) { return std::ranges::count(parts, each.name) > 0; });
    if (name.substr(0, name.find('+')) == level.name && target.name.size() == name.size()) return target;
    names += cat(", ", level.name);
    for (const Extension& each : kExtensions) names += each.level == level.name ? cat("[+", each.name, "]") : "";
  }
  fail("there is no target ", quote(name), "; the targets are ", names, ", opencl, cuda[+sm_NN][+tf32]");
}

}  // namespace kiln
