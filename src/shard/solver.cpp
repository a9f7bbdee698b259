// Memory is given a price in seconds, which makes the cap one more term of a sum. Bisection finds the price at which
// the best choice just fits. Branch and bound then closes the gap that prices leave, as far as its budget goes.
#include "shard/solver.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "shard/elimination.h"

namespace kiln::shard {
namespace {

constexpr double kPriceStep = 8;
constexpr int kMostRises = 10;
constexpr int kBisections = 7;
/// Memory is this much cheaper in the last term than in the first. Layers that are alike then give way one at a time,
/// and not all at one price.
constexpr double kTilt = 0.25;
constexpr std::int64_t kStepsOfWalk = 1 << 23;
/// Sums of the same seconds in another order differ by less.
constexpr double kRounding = 1e-9;

class Solver {
 public:
  Solver(const Problem& problem, double cap, double to_beat)
      : problem_(problem),
        cap_(cap),
        to_beat_(to_beat),
        order_(elimination_order(problem)),
        emphasis_(problem.moments, 1) {
    best_.cost = {INFINITY, INFINITY};
  }

  Solution run() {
    double price = 0;
    if (!fits_at(0) && !is_hopeless()) price = least_price_that_fits();
    if (is_hopeless()) return best_;
    const Elimination elimination(problem_, order_, prices(price, 0));
    double slowest = 0;
    for (const Term& term : problem_.terms) slowest += std::ranges::max(term.costs, {}, &Cost::seconds).seconds;
    const auto limit = [&] {
      const double seconds = std::min(to_beat_, best_.cost.bytes <= cap_ ? best_.cost.seconds : 2 * slowest + 1);
      return seconds * (1 - kRounding) + allowance(price);
    };
    best_.is_proved = elimination.walk(limit(), kStepsOfWalk, [&](const Choice& choice) {
      consider(choice);
      return limit();
    });
    return best_;
  }

 private:
  double allowance(double price) const { return price == 0 ? 0 : price * cap_; }

  bool is_hopeless() {
    best_.is_proved = bound_ >= to_beat_;
    return best_.is_proved;
  }

  /// What is priced is a weighted mean of the memory at each moment. It is never above the peak, so bounds stay true.
  std::vector<double> prices(double price, double tilt) const {
    std::vector<double> before(emphasis_.size() + 1);
    std::partial_sum(emphasis_.begin(), emphasis_.end(), before.begin() + 1);
    std::vector<double> each;
    for (const Term& term : problem_.terms) {
      const double share = (before[term.lifetime.last + 1] - before[term.lifetime.first]) / before.back();
      each.push_back(price * share * (1 - tilt * each.size() / problem_.terms.size()));
    }
    return each;
  }

  bool consider(const Choice& choice) {
    const Cost cost = problem_.cost(choice);
    if (is_better(cost, best_.cost, cap_)) best_ = {choice, cost};
    return cost.bytes <= cap_;
  }

  /// The moment at which a choice is over the cap counts for more from then on.
  bool fits_at(double price) {
    const Elimination elimination(problem_, order_, prices(price, kTilt));
    bound_ = std::max(bound_, elimination.bound() - allowance(price));
    const Choice choice = elimination.promising();
    if (consider(choice)) return true;
    const std::vector<double> memory = problem_.memory(choice);
    emphasis_[std::ranges::max_element(memory) - memory.begin()] += problem_.moments;
    return false;
  }

  double least_price_that_fits() {
    // At first all the memory costs a small part of the time.
    double high = (best_.cost.seconds + kRounding) / best_.cost.bytes / kPriceStep;
    double low = high / (kPriceStep * kPriceStep);
    for (int rises = 0; !fits_at(high); ++rises) {
      if (rises == kMostRises || is_hopeless()) return high;
      low = std::exchange(high, high * kPriceStep);
    }
    for (int i = 0; i < kBisections && !is_hopeless(); ++i) {
      const double middle = std::sqrt(low * high);
      (fits_at(middle) ? high : low) = middle;
    }
    return high;
  }

  const Problem& problem_;
  const double cap_;
  const double to_beat_;
  const std::vector<int> order_;
  std::vector<double> emphasis_;  // on each moment
  double bound_ = 0;              // on the seconds of what fits
  Solution best_;
};

}  // namespace

bool is_better(const Cost& a, const Cost& b, double cap) {
  return a.bytes <= cap && b.bytes <= cap ? a.seconds < b.seconds * (1 - kRounding) : a.bytes < b.bytes;
}

Solution solve(const Problem& problem, double cap, double to_beat) { return Solver(problem, cap, to_beat).run(); }

}  // namespace kiln::shard
