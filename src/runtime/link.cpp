#include "runtime/link.h"

#include <algorithm>
#include <chrono>

namespace kiln::runtime {
namespace {

constexpr std::size_t kLongMessage = 1 << 22;
constexpr int kTries = 15;

}  // namespace

Link measure_link(Ranks& ranks) {
  Link link{};
  ranks.together("measuring the link", [&](routines::Peers& peers) {
    const std::int64_t step = ranks.count() / 2;
    const auto median_seconds = [&](std::size_t bytes) {
      std::vector<std::byte> content(bytes);
      std::vector<std::byte> room(bytes);
      std::vector<double> times;
      for (int i = 0; i < kTries; ++i) {
        const routines::Outgoing sent{(peers.rank() + step) % ranks.count(), content};
        const routines::Incoming received{(peers.rank() + ranks.count() - step) % ranks.count(), room};
        std::ranges::fill(content, static_cast<std::byte>(i));  // as a kernel would have just written it
        const auto start = std::chrono::steady_clock::now();
        peers.trade({&sent, 1}, {&received, 1});
        times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      }
      std::ranges::sort(times);
      return times[kTries / 2];
    };
    link.latency_seconds = median_seconds(1);
    link.bytes_per_second = kLongMessage / median_seconds(kLongMessage);
  });
  return link;
}

}  // namespace kiln::runtime
