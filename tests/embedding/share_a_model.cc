// share_a_model ARTIFACT: eight threads make 10,000 calls in all, of varying shape, of y = softmax(x * x) + x along the
// rows of a float32[rows, columns]. It checks each result, and prints the resident KiB after each fifth of the calls.
#include <unistd.h>

#include <barrier>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <kiln.hpp>
#include <random>
#include <thread>

namespace {

constexpr int kThreads = 8;
constexpr int kPhases = 5;
constexpr int kCalls = 10'000;

void call(kiln::Context& context, std::mt19937& random) {
  const auto rows = static_cast<int64_t>(1 + random() % 96);
  const auto columns = static_cast<int64_t>(1 + random() % 400);
  std::vector<float> x(rows * columns);
  for (float& element : x) element = static_cast<float>(random() % 64) / 32;
  context.set_input("x", KILN_FLOAT32, {rows, columns}, x.data());
  const auto* y = static_cast<const float*>(context.run().at(0).data);
  for (int64_t first = 0; first < rows * columns; first += columns) {
    double total = 0;
    for (int64_t i = first; i < first + columns; ++i) total += std::exp(x[i] * x[i]);
    for (int64_t i = first; i < first + columns; ++i) {
      if (!(std::abs(std::exp(x[i] * x[i]) / total + x[i] - y[i]) < 1e-5)) std::abort();
    }
  }
}

void print_memory() noexcept {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::printf("%ld\n", pages * getpagesize() / 1024);
}

}  // namespace

int main(int /*count*/, char** words) {
  const kiln::Model model(words[1]);
  std::barrier phase(kThreads, print_memory);
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < kThreads; ++seed) {
    threads.emplace_back([&, seed] {
      kiln::Context context(model, 2);
      std::mt19937 random(seed);
      for (int i = 1; i <= kCalls / kThreads; ++i) {
        call(context, random);
        if (i % (kCalls / kThreads / kPhases) == 0) phase.arrive_and_wait();
      }
    });
  }
}
