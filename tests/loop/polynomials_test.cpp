#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "codegen/running.h"

namespace kiln::loop {
namespace {

using Floats = std::vector<float>;

constexpr int kLanes = 8;
constexpr std::int64_t kSamples = 1 << 18;

Floats computed(Function function, Floats x) {
  const std::size_t size = x.size();
  x.resize(size + kLanes);
  const Program program = codegen::kernel_program([&](Builder& b) {
    b.repeat(Dim::symbol("n"), [&](const Dim& i) {
      const Address place{b.argument(1), i * kLanes};
      b.store(b.apply(function, {b.load({DType::kFloat32, kLanes}, place)}), place);
    });
  });
  codegen::Executable(program, find_target("host")).run({std::ssize(x) / kLanes, codegen::word(x.data())});
  x.resize(size);
  return x;
}

/// Half are evenly spaced as numbers, and half as bits. The ends are positive.
Floats samples(float low, float high) {
  const double first = std::bit_cast<std::uint32_t>(low);
  const double last = std::bit_cast<std::uint32_t>(high);
  Floats x;
  for (std::int64_t i = 0; i <= kSamples; ++i) {
    x.push_back(low + (double{high} - low) * i / kSamples);
    x.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(first + (last - first) * i / kSamples)));
  }
  return x;
}

Floats negated(Floats x) {
  for (float& each : x) each = -each;
  return x;
}

/// In units of the last place.
double worst_error(Function function, double (*exact)(double), const Floats& x) {
  const Floats y = computed(function, x);
  double worst = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double expected = exact(x[i]);
    const double error =
        std::abs(y[i] - expected) / std::ldexp(double{FLT_EPSILON}, std::ilogb(std::abs(expected) + DBL_MIN));
    if (std::isnan(error)) return INFINITY;
    worst = std::max(worst, error);
  }
  return worst;
}

TEST(Polynomials, ExpIsWithinItsBound) {
  EXPECT_LE(worst_error(Function::kExp, std::exp, samples(FLT_MIN, 16)), 3);
  EXPECT_LE(worst_error(Function::kExp, std::exp, negated(samples(FLT_MIN, 16))), 3);
  EXPECT_LE(worst_error(Function::kExp, std::exp, samples(16, 88.7228)), 6);
  EXPECT_LE(worst_error(Function::kExp, std::exp, negated(samples(16, 86.6))), 6);
}

TEST(Polynomials, ExpOverflowsAndUnderflows) {
  EXPECT_EQ(computed(Function::kExp, {0, 88.723, 1e30, INFINITY, -87.4, -1e30, -INFINITY}),
            (Floats{1, INFINITY, INFINITY, INFINITY, 0, 0, 0}));
}

TEST(Polynomials, LogIsWithinItsBound) {
  EXPECT_LE(worst_error(Function::kLog, std::log, samples(FLT_MIN, FLT_MAX)), 2);
  EXPECT_LE(worst_error(Function::kLog, std::log, samples(0.25, 4)), 2);
  EXPECT_EQ(computed(Function::kLog, {1, 0, -0.0, FLT_MIN / 2, INFINITY}),
            (Floats{0, -INFINITY, -INFINITY, -INFINITY, INFINITY}));
}

TEST(Polynomials, TanhAndErfAreWithinTheirBound) {
  EXPECT_LE(worst_error(Function::kTanh, std::tanh, samples(FLT_MIN, 10)), 6);
  EXPECT_LE(worst_error(Function::kErf, std::erf, samples(FLT_MIN, 5)), 6);
}

TEST(Polynomials, TanhAndErfAreOddAndLevelOffAtOne) {
  for (const Function function : {Function::kTanh, Function::kErf}) {
    const Floats x = samples(1, 12);
    const Floats y = computed(function, x);
    EXPECT_EQ(*std::ranges::max_element(y), 1);
    EXPECT_TRUE(computed(function, negated(x)) == negated(y));
    EXPECT_EQ(computed(function, {9.1, 1e20, FLT_MAX, INFINITY}), Floats(4, 1));
  }
}

}  // namespace
}  // namespace kiln::loop
