#include "ir/dim.h"

#include <algorithm>
#include <array>

#include "support/random.h"
#include "support/testing.h"

namespace kiln {
namespace {

const Dim kN = Dim::symbol("n");
const Dim kM = Dim::symbol("m");

/// Values for n, m and the variables of `variables`.
using Point = std::array<std::int64_t, 7>;

const Index& variables() {
  static const Index all{Dim::variable(0, 4), Dim::variable(1, 16), Dim::variable(2, kN), Dim::variable(3, kM * 2 + 1),
                         Dim::variable(4, ceil_div(kN, 4))};
  return all;
}

std::int64_t floored(std::int64_t a, std::int64_t b) { return (a - ((a % b) + b) % b) / b; }

/// Evaluates a form as it stands, as generated code does, with none of the code under test.
std::int64_t value_at(const Dim& dim, const Point& point) {
  const auto atom_value = [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kSymbol) return point[atom.name == "n" ? 0 : 1];
    if (atom.kind == Atom::Kind::kVariable) return point[2 + atom.number];
    const std::int64_t a = value_at(atom.first, point);
    const std::int64_t b = value_at(atom.second, point);
    if (atom.kind == Atom::Kind::kFloorDiv) return b == 0 ? 0 : floored(a, b);
    return atom.kind == Atom::Kind::kMin ? std::min(a, b) : std::max(a, b);
  };
  std::int64_t total = dim.constant_term();
  for (const Dim::Term& term : dim.terms()) {
    std::int64_t part = term.coefficient;
    for (const auto& atom : term.atoms) part *= atom_value(*atom);
    total += part;
  }
  return total;
}

/// A dimension, and what plain integer arithmetic makes of it at each point.
struct Sample {
  Dim dim;
  Ints values;
};

/// Combines dimensions at random, so that later ones are related to earlier ones and there is something to prove.
class Algebra {
 public:
  explicit Algebra(std::uint64_t seed) : random_(seed) {
    // A variable exists only where its extent is positive, so n can be 0 only where none runs up to it.
    const bool indexed = !random_.one_in(3);
    for (Point& point : points_) {
      point = {random_.between(indexed, random_.one_in(2) ? 3 : 40), random_.between(0, random_.one_in(2) ? 2 : 20)};
      for (std::size_t i = 0; indexed && i < variables().size(); ++i) {
        const std::int64_t last = value_at(variables()[i].atom()->first, point) - 1;
        point[2 + i] = random_.pick<std::int64_t>({0, last, random_.between(0, last)});
      }
    }
    Shape leaves{kN, kM};
    for (int i = 0; indexed && i < 3; ++i) leaves.push_back(random_.pick(variables()));
    for (const Dim& leaf : leaves) samples_.push_back({leaf, values_of(leaf)});
  }

  Ints values_of(const Dim& dim) const {
    Ints values;
    for (const Point& point : points_) values.push_back(value_at(dim, point));
    return values;
  }

  const std::vector<Sample>& samples() const { return samples_; }

  /// Adds a sample, and says how it was made.
  std::string grow() {
    const Sample a = random_.one_in(2) ? samples_.back() : random_.pick(samples_);
    const Dim constant = random_.pick<int>({-3, -1, 1, 2, 2, 3, 4, 4, 8, 16, 64});
    const Sample b = random_.one_in(2) ? random_.pick(samples_) : Sample{constant, values_of(constant)};
    const auto with = [&](const char* name, const Dim& dim, std::int64_t (*plain)(std::int64_t, std::int64_t)) {
      Sample& sample = samples_.emplace_back(Sample{dim, a.values});
      std::ranges::transform(a.values, b.values, sample.values.begin(), plain);
      return cat(name, "(", a.dim, ", ", b.dim, ") = ", dim);
    };
    const bool divides = b.dim.is_constant() ? b.dim != 0 : std::ranges::min(b.values) > 0;
    const bool small =
        std::ranges::all_of(a.values, [](auto x) { return std::abs(x) < 2000; }) && a.dim.terms().size() < 4;
    const std::int64_t choice = random_.between(0, 9);
    if (choice < 2 && small) return with("mul", a.dim * b.dim, [](auto x, auto y) { return x * y; });
    if (choice < 4 && divides) return with("div", floor_div(a.dim, b.dim), floored);
    if (choice == 4 && divides)
      return with("mod", mod(a.dim, b.dim), [](auto x, auto y) { return x - y * floored(x, y); });
    if (choice == 5) return with("min", min(a.dim, b.dim), [](auto x, auto y) { return std::min(x, y); });
    if (choice == 6) return with("max", max(a.dim, b.dim), [](auto x, auto y) { return std::max(x, y); });
    if (choice == 7) return with("sub", a.dim - b.dim, [](auto x, auto y) { return x - y; });
    return with("add", a.dim + b.dim, [](auto x, auto y) { return x + y; });
  }

 private:
  Random random_;
  std::array<Point, 32> points_;
  std::vector<Sample> samples_;
};

constexpr int kSteps = 8;

TEST(DimProperty, SimplificationKeepsTheValueWithinItsRange) {
  for (const std::uint64_t seed : seeds(500)) {
    Algebra algebra(seed);
    for (int step = 0; step < kSteps; ++step) {
      SCOPED_TRACE(cat("seed ", seed, ": ", algebra.grow()));
      const auto& [dim, values] = algebra.samples().back();
      ASSERT_EQ(algebra.values_of(dim), values);
      ASSERT_LE(range_of(dim).lower, std::ranges::min(values));
      ASSERT_GE(range_of(dim).upper, std::ranges::max(values));
    }
  }
}

TEST(DimProperty, NoBoundIsProvedThatAPointBreaks) {
  for (const std::uint64_t seed : seeds(300)) {
    Algebra algebra(seed);
    for (int step = 0; step < kSteps; ++step) algebra.grow();
    for (const Sample& a : algebra.samples()) {
      for (const Sample& b : algebra.samples()) {
        // The false claim that is nearest to being true.
        std::int64_t gap = INT64_MAX;
        for (std::size_t i = 0; i < a.values.size(); ++i) gap = std::min(gap, b.values[i] - a.values[i]);
        ASSERT_FALSE(provably_at_most(a.dim + gap + 1, b.dim))
            << cat("seed ", seed, ": ", a.dim + gap + 1, " <= ", b.dim);
      }
    }
  }
}

TEST(DimProperty, SubstitutionSlopesAndQuotientsAgreeWithValues) {
  for (const std::uint64_t seed : seeds(300)) {
    Algebra algebra(seed);
    for (int step = 0; step < kSteps; ++step) algebra.grow();
    const Dim a = algebra.samples().back().dim;
    const Dim b = algebra.samples()[seed % kSteps].dim;
    SCOPED_TRACE(cat("seed ", seed, ": ", a, " and ", b));
    if (b != 0) ASSERT_TRUE(exact_div(a * b, b) == a);
    if (const auto quotient = exact_div(a, b)) ASSERT_TRUE(*quotient * b == a);
    if (const auto step = slope(a, kN)) ASSERT_TRUE(substitute(a, kN, kN + 1) == a + *step);
    const Dim fixed = substitute(a, kM, 2);
    ASSERT_FALSE(mentions(fixed, kM));
    for (std::size_t i = 0; i < algebra.samples()[1].values.size(); ++i) {
      if (algebra.samples()[1].values[i] == 2)
        ASSERT_EQ(algebra.values_of(fixed)[i], algebra.samples().back().values[i]);
    }
  }
}

TEST(Dim, EqualPolynomialsHaveOneForm) {
  EXPECT_EQ(to_string((kN + 1) * (kN - 1) - kM * 2), "n*n - 2*m - 1");
  EXPECT_EQ(to_string(kN * kM - kM * kN), "0");
  EXPECT_EQ(to_string(min(kN, kM) - min(kM, kN)), "0");
  EXPECT_EQ(to_string(Dim::symbol("batch size") + Dim::symbol("min")), R"($"batch size" + $"min")");
}

TEST(Dim, IndexArithmeticSimplifies) {
  const Dim lane = Dim::variable(0, 16);
  const Dim row = Dim::variable(1, kN);
  EXPECT_EQ(to_string(floor_div(row * 16 + lane, 16)), "%1");
  EXPECT_EQ(to_string(mod(row * 16 + lane, 16)), "%0");
  EXPECT_EQ(to_string(floor_div(row * 16 + lane, 64)), "div(%1, 4)");
  EXPECT_EQ(to_string(floor_div(lane * kN + row, kN)), "%0");
  EXPECT_EQ(to_string(floor_div(floor_div(kN, 2), 3)), "div(n, 6)");
  EXPECT_EQ(to_string(min(kN, INT64_MAX)), "n");
  const Shape shape{kN, 1, 7, kM};
  const Dim position = Dim::variable(0, product(shape));
  EXPECT_EQ(to_string(flatten(unflatten(position, shape), shape)), "%0");
}

TEST(Dim, UnflattensOverAnExtentThatIsASum) {
  const Shape shape{12, kN, kN + kM};
  const Index index{Dim::variable(0, shape[0]), Dim::variable(1, shape[1]), Dim::variable(2, shape[2])};
  EXPECT_EQ(unflatten(flatten(index, shape), shape), index);
}

TEST(Dim, ProvesWhatLoopsNeed) {
  const Dim tile = Dim::variable(0, floor_div(kN, 8));
  const Dim lane = Dim::variable(1, 8);
  EXPECT_TRUE(provably_at_most(tile * 8 + lane + 1, kN));
  EXPECT_FALSE(provably_at_most(Dim::variable(0, ceil_div(kN, 8)) * 8 + lane + 1, kN));
  EXPECT_TRUE(provably_at_most(kN, ceil_div(kN, 8) * 8));
  EXPECT_TRUE(provably_at_most(0, mod(kN, 8)) && provably_at_most(mod(kN, 8), 7));
  EXPECT_TRUE(provably_at_most(min(kN, kM), max(kN, 3)));
}

TEST(Dim, OverflowAndUnknownValuesAreErrors) {
  EXPECT_TRUE(refused([] { Dim(INT64_MAX) + 1; }, "a size overflows"));
  EXPECT_TRUE(refused([] { (kN * INT64_MAX) * 2; }, "a size overflows"));
  EXPECT_TRUE(refused([] { floor_div(INT64_MIN, -1); }, "a size overflows"));
  EXPECT_TRUE(refused([] { exact_div(INT64_MIN, -1); }, "a size overflows"));
  EXPECT_TRUE(refused([] { kN.value(); }, "the size n must be known", Error::Kind::kUnsupported));
}

TEST(Dim, BoundsThatSaturateProveNothing) {
  const Dim vast = kN * kM;
  EXPECT_FALSE(provably_at_most(vast, INT64_MAX - 1));
  EXPECT_FALSE(provably_at_most(vast - 5, 1000));
  EXPECT_EQ(range_of(floor_div(vast, 3)).upper, INT64_MAX);
  EXPECT_EQ(range_of(-vast).lower, INT64_MIN);
}

}  // namespace
}  // namespace kiln
