#include "runtime/cpu_count.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "support/text.h"

namespace kiln::runtime {
namespace {

/// The start of a small file, or nothing if it is absent. Streams would double the size of the runtime library.
std::string read_text(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  std::string text(8192, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

/// The CPUs that "QUOTA PERIOD" allows. A quota of "max" or -1 is no limit.
int cpus_in(const std::string& limit) {
  char* rest = nullptr;
  const long quota = std::strtol(limit.c_str(), &rest, 10);
  const long period = std::strtol(rest, nullptr, 10);
  return quota > 0 && period > 0 ? std::clamp<long>(quota / period, 1, INT_MAX) : INT_MAX;
}

/// The tightest limit on `group` and its ancestors. A container may see only the last of them, as the mount itself.
int cpus_along(const std::string& mount, std::string_view group) {
  const std::string folder = cat(mount, group, "/");
  const int here = std::min(cpus_in(read_text(folder + "cpu.max")),  // version 2, then version 1
                            cpus_in(read_text(folder + "cpu.cfs_quota_us") + read_text(folder + "cpu.cfs_period_us")));
  const std::size_t parent = group.rfind('/');
  return parent == std::string_view::npos ? here : std::min(here, cpus_along(mount, group.substr(0, parent)));
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root) {
  // Each line is "ID:CONTROLLERS:GROUP". Version 2 names no controllers; version 1 mounts each set under its names.
  const std::string groups = read_text(root + "/proc/self/cgroup");
  int cpus = INT_MAX;
  for (std::string_view rest = groups; !rest.empty();) {
    const auto field = [&rest](char separator) {
      const std::string_view text = rest.substr(0, rest.find(separator));
      rest.remove_prefix(std::min(text.size() + 1, rest.size()));
      return text;
    };
    field(':');
    const std::string_view controllers = field(':');
    const std::string_view group = field('\n');
    if (controllers.empty() || cat(",", controllers, ",").find(",cpu,") != std::string::npos) {
      cpus = std::min(cpus, cpus_along(cat(root, "/sys/fs/cgroup/", controllers), group));
    }
  }
  return cpus == INT_MAX ? std::nullopt : std::optional(cpus);
}

int available_cpus() {
  std::array<cpu_set_t, 8> mask{};  // Linux has at most 8192 CPUs, and one set holds 1024
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
  const char* ranks = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  const long sharers = ranks == nullptr ? 1 : std::max(std::strtol(ranks, nullptr, 10), 1L);
  const long machine = std::min<long>(sysconf(_SC_NPROCESSORS_CONF), cpu_quota().value_or(INT_MAX));
  return std::clamp<long>(machine / sharers, 1, CPU_COUNT_S(sizeof mask, mask.data()));
}

}  // namespace kiln::runtime
