// Stockham's mixed-radix transform, and Bluestein's for lengths with a large prime factor. Both work in float64.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "routines/algorithms.h"
#include "routines/tensors.h"
#include "support/error.h"

namespace kiln::routines {
namespace {

/// The product of std::complex calls a library to tell infinities from NaNs, which takes several times as long.
struct Complex {
  double real = 0;
  double imaginary = 0;
};
using Signal = std::vector<Complex>;

Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
Complex operator*(Complex a, double b) { return {a.real * b, a.imaginary * b}; }
Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}
Complex conjugate(Complex a) { return {a.real, -a.imaginary}; }
Complex times_i(Complex a) { return {-a.imaginary, a.real}; }

/// The point on the unit circle that is `part / whole` of a turn clockwise from one.
Complex root_of_unity(std::int64_t part, std::int64_t whole) {
  const double angle = -2 * std::numbers::pi * part / whole;
  return {std::cos(angle), std::sin(angle)};
}

/// A transform of a few points, in place. `roots` are those of unity.
template <std::size_t kRadix>
void butterfly(std::array<Complex, kRadix>& x, const std::array<Complex, kRadix>& roots) {
  if constexpr (kRadix == 2) {
    x = {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (kRadix == 4) {
    const Complex turned = times_i(x[3] - x[1]);
    x = {(x[0] + x[2]) + (x[1] + x[3]), (x[0] - x[2]) + turned, (x[0] + x[2]) - (x[1] + x[3]), (x[0] - x[2]) - turned};
  } else {
    // Points and results both come in pairs whose roots are conjugate.
    const std::array<Complex, kRadix> given = x;
    for (std::size_t k = 1; k <= kRadix / 2; ++k) {
      Complex even = given[0];
      Complex odd;
      for (std::size_t j = 1; j <= kRadix / 2; ++j) {
        even = even + (given[j] + given[kRadix - j]) * roots[j * k % kRadix].real;
        odd = odd + (given[j] - given[kRadix - j]) * roots[j * k % kRadix].imaginary;
      }
      x[0] = x[0] + (given[k] + given[kRadix - k]);
      x[k] = even + times_i(odd);
      x[kRadix - k] = even - times_i(odd);
    }
  }
}

/// `from` holds `count` interleaved signals that await a transform. Leaves in `to` `kRadix` times as many shorter ones.
template <std::size_t kRadix>
void split(const Signal& from, Signal& to, std::size_t count, const Signal& roots) {
  const std::size_t part = from.size() / kRadix;
  std::array<Complex, kRadix> own_roots;
  for (std::size_t k = 0; k < kRadix; ++k) own_roots[k] = roots[k * part];
  for (std::size_t first = 0; first < part; first += count) {
    for (std::size_t signal = 0; signal < count; ++signal) {
      std::array<Complex, kRadix> points;
      for (std::size_t k = 0; k < kRadix; ++k) points[k] = from[first + k * part + signal];
      butterfly(points, own_roots);
      to[first * kRadix + signal] = points[0];
      for (std::size_t k = 1; k < kRadix; ++k) to[first * kRadix + k * count + signal] = points[k] * roots[first * k];
    }
  }
}

struct Pass {
  std::size_t radix;
  decltype(&split<2>) run;
};
constexpr Pass kPasses[] = {{4, split<4>}, {2, split<2>}, {3, split<3>}, {5, split<5>}, {7, split<7>}};

/// The passes whose radices multiply to `length`, or none if there are no such.
std::vector<Pass> passes_for(std::size_t length) {
  std::vector<Pass> passes;
  for (const Pass& pass : kPasses) {
    for (; length % pass.radix == 0; length /= pass.radix) passes.push_back(pass);
  }
  return length == 1 ? passes : std::vector<Pass>();
}

/// For a length that is a product of the radices.
class Stockham {
 public:
  explicit Stockham(std::size_t length) : passes_(passes_for(length)), roots_(length), spare_(length) {
    for (std::size_t k = 0; k < length; ++k) roots_[k] = root_of_unity(k, length);
  }

  void operator()(Signal& x) {
    std::size_t count = 1;
    for (const Pass& pass : passes_) {
      pass.run(x, spare_, count, roots_);
      x.swap(spare_);
      count *= pass.radix;
    }
  }

 private:
  std::vector<Pass> passes_;
  Signal roots_;
  Signal spare_;
};

/// For any length, as a circular convolution with a chirp whose length is a power of two.
class Bluestein {
 public:
  explicit Bluestein(std::size_t length) : chirp_(length), filter_(std::bit_ceil(2 * length)), inner_(filter_.size()) {
    std::size_t square = 0;  // of k, modulo a whole turn
    for (std::size_t k = 0; k < length; ++k) {
      chirp_[k] = root_of_unity(square, 2 * length);
      filter_[k] = filter_[(filter_.size() - k) % filter_.size()] = conjugate(chirp_[k]) * (1.0 / filter_.size());
      square = (square + 2 * k + 1) % (2 * length);
    }
    inner_(filter_);
  }

  void operator()(Signal& x) {
    for (std::size_t k = 0; k < chirp_.size(); ++k) x[k] = x[k] * chirp_[k];
    x.resize(filter_.size());
    inner_(x);
    for (std::size_t k = 0; k < filter_.size(); ++k) x[k] = conjugate(x[k] * filter_[k]);
    inner_(x);
    x.resize(chirp_.size());
    for (std::size_t k = 0; k < chirp_.size(); ++k) x[k] = conjugate(x[k]) * chirp_[k];
  }

 private:
  Signal chirp_;
  Signal filter_;
  Stockham inner_;
};

/// For a real signal of even length, which it takes as a complex one of half that length.
template <typename Transform>
class Halved {
 public:
  explicit Halved(std::size_t length) : inner_(length / 2), packed_(length / 2), roots_(length / 2) {
    for (std::size_t k = 0; k < roots_.size(); ++k) roots_[k] = root_of_unity(k, length);
  }

  void operator()(Signal& x) {
    const std::size_t half = roots_.size();
    for (std::size_t k = 0; k < half; ++k) packed_[k] = {x[2 * k].real, x[2 * k + 1].real};
    inner_(packed_);
    for (std::size_t k = 0; k < half; ++k) {
      const Complex mirrored = conjugate(packed_[k == 0 ? 0 : half - k]);
      const Complex of_even = (mirrored + packed_[k]) * 0.5;
      const Complex of_odd = times_i(mirrored - packed_[k]) * 0.5 * roots_[k];
      x[k] = of_even + of_odd;
      x[k + half] = of_even - of_odd;
    }
  }

 private:
  Transform inner_;
  Signal packed_;
  Signal roots_;
};

std::function<void(Signal&)> transform_for(std::size_t length, bool real) {
  const bool direct = length == 1 || !passes_for(length).empty();
  if (real && length % 2 == 0) {
    if (direct) return Halved<Stockham>(length);
    return Halved<Bluestein>(length);
  }
  if (direct) return Stockham(length);
  return Bluestein(length);
}

template <typename Real>
void transform_rows(const abi::Tensor& x, std::int64_t length, const abi::Tensor& result) {
  const std::int64_t parts = x.shape[2];
  const auto* from = static_cast<const Real*>(x.data);
  auto* to = static_cast<Real*>(result.data);
  const auto transform = transform_for(length, parts == 1);
  Signal signal;
  for (std::int64_t row = 0; row < x.shape[0]; ++row, from += x.shape[1] * parts) {
    signal.assign(length, {});
    for (std::int64_t k = 0; k < std::min(length, x.shape[1]); ++k) {
      signal[k] = {from[k * parts], parts == 2 ? from[k * parts + 1] : 0};
    }
    transform(signal);
    for (std::int64_t k = 0; k < result.shape[1]; ++k) {
      *to++ = signal[k].real;
      *to++ = signal[k].imaginary;
    }
  }
}

}  // namespace

void fft(Operands operands, Results results, const Allocate& allocate) {
  const abi::Tensor& x = operands[0];
  const bool wide = dtype_of(x) == DType::kFloat64;
  expect_type(x, wide ? DType::kFloat64 : DType::kFloat32, 3);
  const std::int64_t length = *elements_of<std::int64_t>(operands[1], DType::kInt64, 0);
  const std::int64_t bins = *elements_of<std::int64_t>(operands[2], DType::kInt64, 0);
  if (bins < 1 || bins > length) fail("cannot take ", bins, " bins of a transform of length ", length);
  if (x.shape[2] != 1 && x.shape[2] != 2) fail("a number has 1 or 2 parts, not ", x.shape[2]);
  make_room(results[0], dtype_of(x), {x.shape[0], bins, 2}, allocate);
  if (x.shape[0] == 0) return;
  if (wide) {
    transform_rows<double>(x, length, results[0]);
  } else {
    transform_rows<float>(x, length, results[0]);
  }
}

}  // namespace kiln::routines
