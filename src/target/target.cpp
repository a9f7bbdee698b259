#include "target/target.h"

#include <sys/auxv.h>
#include <unistd.h>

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
          .level2_bytes = 512 * kKibibyte};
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

Target host_level() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return level4();
  if (__builtin_cpu_supports("x86-64-v3")) return level3();
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0) return neon();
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

}  // namespace

std::vector<Target> named_targets() { return {level3(), level4(), neon()}; }

Target find_target(std::string_view name) {
  if (name == "host") return host();
  std::string names = "host";
  for (const Target& target : named_targets()) {
    if (target.name == name) return target;
    names += cat(", ", target.name);
  }
  fail("there is no target ", quote(name), "; the targets are ", names);
}

}  // namespace kiln
