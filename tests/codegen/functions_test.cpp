// Every function on every type, as machine code, against the interpreter.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "codegen/running.h"
#include "reference/arithmetic.h"
#include "support/error.h"

namespace kiln::codegen {
namespace {

using enum DType;
using loop::Builder;
using loop::Register;

/// Each type has this many, so that their pairs fill whole vectors.
constexpr std::int64_t kEdges = 32;

Tensor edge_values(DType dtype) {
  if (is_float(dtype)) {
    const double values[kEdges] = {0,      -0.0,     1,         -1,     0.5,    -0.5,   1.5,          -2.5,
                                   NAN,    INFINITY, -INFINITY, 3,      1e-7,   -0.3,   127.5,        -128.9,
                                   255.5,  256,      32768,     65504,  65520,  0x1p31, -0x1p31,      0x1p32,
                                   0x1p63, -0x1p63,  0x1p64,    3.4e38, -1e300, 88.5,   2049.0000001, 258.99999999};
    return Tensor::of_floats(dtype, {kEdges}, values);
  }
  const std::int64_t values[kEdges] = {0,         1,         -1,         2,         3,         -3,     7,     8,
                                       15,        16,        31,         32,        63,        64,     65,    -7,
                                       127,       -128,      255,        256,       32767,     -32768, 65535, 16777217,
                                       INT32_MAX, INT32_MIN, UINT32_MAX, INT64_MAX, INT64_MIN, 100,    -100,  2049};
  return Tensor::of_integers(dtype, {kEdges}, values);
}

struct Case {
  Function function;
  DType to;
};

std::vector<Case> cases_for(DType dtype) {
  std::vector<Case> cases;
  for (const FunctionInfo& row : all_functions()) {
    std::vector<DType> operands(row.arity, dtype);
    if (row.function == Function::kSelect) operands[0] = kBool;
    for (int to = 0; to < (row.result == FunctionInfo::Result::kChosen ? kDTypeCount : 1); ++to) {
      try {
        cases.push_back({row.function, result_type(row.function, operands, DType(to))});
      } catch (const Error&) {
        continue;  // not defined on this type
      }
    }
  }
  return cases;
}

/// The operands that `function` takes. A select's condition is its last operand as a bool.
template <typename T, typename Truth>
std::vector<T> operands_for(Function function, const T& a, const T& b, const Truth& truth) {
  if (function == Function::kSelect) return {truth(b), a, b};
  return info(function).arity == 1 ? std::vector{a} : std::vector{a, b};
}

Register apply(Builder& b, const Case& test, Register x, Register y) {
  const auto truth = [&](Register z) { return b.apply(Function::kCast, {z}, kBool); };
  return b.apply(test.function, operands_for(test.function, x, y, truth), test.to);
}

bool agrees(const Case& test, const std::byte* actual, const std::byte* expected) {
  if (!is_float(test.to)) return std::equal(actual, actual + size_of(test.to), expected);
  const double a = read_float(test.to, actual);
  const double e = read_float(test.to, expected);
  if (!std::isfinite(a) || !std::isfinite(e)) return a == e || (std::isnan(a) && std::isnan(e));
  const bool any_zero = test.function == Function::kMin || test.function == Function::kMax;
  if (a == e) return any_zero || std::signbit(a) == std::signbit(e);
  if (a == 0 && std::abs(e) < (test.to == kFloat64 ? DBL_MIN : FLT_MIN)) return true;
  const bool approximate = info(test.function).cost > info(Function::kDiv).cost;
  const double tolerance = test.to == kFloat64 ? 0 : test.to == kFloat32 ? 1e-6 : test.to == kFloat16 ? 1e-3 : 8e-3;
  return approximate && std::abs(a - e) <= tolerance * std::abs(e);
}

/// Pairs of operands, and room for what each case gives for them.
class Trial {
 public:
  /// Every edge value on the left, with those from `first` up to `first + count` on the right.
  explicit Trial(DType dtype, std::int64_t first = 0, std::int64_t count = kEdges)
      : cases(cases_for(dtype)), size(count * kEdges), results_(cases.size() * size) {
    using namespace reference;
    const Array edges = to_array(edge_values(dtype));
    left = clone(broadcast(reshape(edges, {1, kEdges}), {count, kEdges}));
    right = clone(broadcast(reshape(slice(edges, {first}, {1}, {count}), {count, 1}), {count, kEdges}));
  }

  void store(Builder& b, std::int64_t which, const Dim& position, Register x) const {
    b.store(x, {b.argument(2), which * size * 8 / size_of(x.type.dtype) + position});
  }

  void check(const Target& target, const Build& build) {
    Executable(kernel_program(build), target).run({word(left.data), word(right.data), word(results_.data())});
    for (std::size_t which = 0; which < cases.size(); ++which) check(which, target);
  }

  std::vector<Case> cases;
  std::int64_t size;
  reference::Array left, right;

 private:
  void check(std::size_t which, const Target& target) const {
    const Case& test = cases[which];
    const auto truth = [](const reference::Array& x) { return reference::map(Function::kCast, {x}, kBool); };
    const auto expected = reference::map(test.function, operands_for(test.function, left, right, truth), test.to);
    for (std::int64_t i = 0; i < size; ++i) {
      const auto* actual = reinterpret_cast<const std::byte*>(&results_[which * size]) + i * size_of(test.to);
      ASSERT_TRUE(agrees(test, actual, expected.at(i)))
          << cat(target.name, ": ", test.function, " of ", left.dtype, " to ", test.to) << " on "
          << read_float(left.dtype, left.at(i)) << " and " << read_float(left.dtype, right.at(i)) << " gave "
          << read_float(test.to, actual) << ", not " << read_float(test.to, expected.at(i));
    }
  }

  Ints results_;
};

Register constant_at(Builder& b, const reference::Array& x, std::int64_t position) {
  return b.constant(Tensor(x.dtype, {}, {x.at(position), x.at(position + 1)}, x.owner));
}

class CompiledFunctions : public testing::TestWithParam<int> {
 protected:
  const DType dtype = DType(GetParam());
};

TEST_P(CompiledFunctions, AgreeWithTheInterpreter) {
  Trial trial(dtype);
  for (const Target& target : runnable_targets()) {
    for (const int lanes : {1, static_cast<int>(target.vector_bytes / 4)}) {
      SCOPED_TRACE(cat(lanes, " lanes"));
      trial.check(target, [&](Builder& b) {
        b.repeat(trial.size / lanes, [&](const Dim& i) {
          const Register x = b.load({dtype, lanes}, {b.argument(0), i * lanes});
          const Register y = b.load({dtype, lanes}, {b.argument(1), i * lanes});
          for (std::size_t n = 0; n < trial.cases.size(); ++n)
            trial.store(b, n, i * lanes, apply(b, trial.cases[n], x, y));
        });
      });
    }
  }
}

TEST_P(CompiledFunctions, AgreeWithAConstantOperand) {
  constexpr int kLanes = 4;
  for (const std::int64_t edge : {0, 2, 8}) {
    Trial trial(dtype, edge, 1);
    std::erase_if(trial.cases, [](const Case& test) { return info(test.function).arity == 1; });
    trial.check(find_target("host"), [&](Builder& b) {
      b.repeat(trial.size / kLanes, [&](const Dim& i) {
        const Register x = b.load({dtype, kLanes}, {b.argument(0), i * kLanes});
        const Register y = constant_at(b, trial.right, 0);
        for (std::size_t n = 0; n < trial.cases.size(); ++n)
          trial.store(b, n, i * kLanes, apply(b, trial.cases[n], x, y));
      });
    });
  }
}

TEST_P(CompiledFunctions, AgreeWhenFolded) {
  Trial trial(dtype, 4, 1);
  std::swap(trial.left, trial.right);
  std::erase_if(trial.cases, [](const Case& test) { return info(test.function).arity == 1; });
  Trial singles(dtype, 0, 1);
  std::erase_if(singles.cases, [](const Case& test) { return info(test.function).cost > 1; });
  for (Trial* each : {&trial, &singles}) {
    each->check(find_target("host"), [&](Builder& b) {
      for (std::int64_t i = 0; i < each->size; ++i) {
        // A block for each, as LLVM is slow on long runs of stores.
        b.branch(b.apply(Function::kLess, {b.integer(i), b.argument(0)}), [&] {
          const Register x = constant_at(b, each->left, i);
          const Register y = constant_at(b, each->right, i);
          for (std::size_t n = 0; n < each->cases.size(); ++n) each->store(b, n, i, apply(b, each->cases[n], x, y));
        });
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, CompiledFunctions, testing::Range(0, kDTypeCount),
                         [](const auto& test) { return to_string(DType(test.param)); });

}  // namespace
}  // namespace kiln::codegen
