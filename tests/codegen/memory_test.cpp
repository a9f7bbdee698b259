#include <gtest/gtest.h>

#include "codegen/running.h"
#include "support/text.h"

namespace kiln::codegen {
namespace {

using enum DType;
using loop::Builder;
using loop::Register;

const Dim kCount = Dim::symbol("n");

/// Copies each number of elements up to two vectors and a bit, between buffers that end at a guard page.
void check_masked_copy(const Target& target, loop::Type type, bool by_lane) {
  SCOPED_TRACE(cat(target.name, " ", type, by_lane ? " by lane" : ""));
  const auto build = [&](Builder& b) {
    b.repeat(ceil_div(kCount, type.lanes), [&](const Dim& i) {
      const Register mask = b.first_lanes(kCount - i * type.lanes, type.lanes);
      const Dim offset = i * type.lanes + (by_lane ? b.variable(b.lane_numbers(type.lanes), type.lanes) : 0);
      const Register x =
          by_lane ? b.gather(type, {b.argument(1), offset}, mask) : b.load(type, {b.argument(1), offset}, mask);
      by_lane ? b.scatter(x, {b.argument(2), offset}, mask) : b.store(x, {b.argument(2), offset}, mask);
      b.store(x, {b.argument(3), i * type.lanes});
    });
  };
  const Executable copy(kernel_program(build), target);
  for (std::int64_t count = 0; count < 2 * type.lanes + 2; ++count) {
    const std::int64_t bytes = count * size_of(type.dtype);
    const runtime::Buffer from = runtime::allocate_guarded(bytes);
    const runtime::Buffer to = runtime::allocate_guarded(bytes);
    std::vector<std::byte> expected(ceil_div(count, type.lanes).value() * type.lanes * size_of(type.dtype));
    std::vector<std::byte> loaded(expected.size(), std::byte{9});
    for (std::int64_t i = 0; i < bytes; ++i)
      from.get()[i] = expected[i] = std::byte(type.dtype == kBool ? i % 2 : i + 1);
    copy.run({count, word(from.get()), word(to.get()), word(loaded.data())});
    EXPECT_TRUE(std::equal(from.get(), from.get() + bytes, to.get())) << count;
    EXPECT_EQ(loaded, expected) << count;
  }
}

TEST(CompiledMemory, MaskedLanesTouchNothingAndLoadAsZero) {
  for (const Target& target : runnable_targets()) {
    for (const DType dtype : {kBool, kFloat16, kFloat32, kInt64}) {
      for (const int lanes : {1, 2, 16}) {
        check_masked_copy(target, {dtype, lanes}, false);
        check_masked_copy(target, {dtype, lanes}, true);
      }
    }
  }
}

TEST(CompiledMemory, AnyByteButZeroIsTrue) {
  std::vector<std::uint8_t> bytes{0, 1, 2, 128};
  const auto build = [](Builder& b) { b.store(b.load({kBool, 4}, {b.argument(0)}), {b.argument(0)}); };
  Executable(kernel_program(build), find_target("host")).run({word(bytes.data())});
  EXPECT_EQ(bytes, (std::vector<std::uint8_t>{0, 1, 1, 1}));
}

TEST(CompiledMemory, GatherReachesFurtherThanAnInt32) {
  constexpr std::int64_t kFar = std::int64_t{1} << 40;
  const auto build = [](Builder& b) {
    const Dim position = b.variable(b.load({kInt64, 4}, {b.argument(1)}), 2 * kFar);
    b.store(b.gather({kInt64, 4}, {b.argument(2), position - kFar}), {b.argument(1)});
  };
  for (const Target& target : runnable_targets()) {
    Ints positions{kFar + 2, kFar, kFar + 1, kFar + 2};
    const Ints table{10, 11, 12};
    Executable(kernel_program(build), target).run({0, word(positions.data()), word(table.data())});
    EXPECT_EQ(positions, (Ints{12, 10, 11, 12}));
  }
}

TEST(CompiledMemory, StacksAreAlignedAndApart) {
  Ints out(3);
  const auto build = [](Builder& b) {
    const Register small = b.words({b.integer(7)});
    const Register large = b.stack(100'000);
    b.repeat(100'000 / 8, [&](const Dim& i) { b.store(b.integer(0), {large, i}); });
    b.prefetch({b.integer(0), 8});
    b.store(small, {b.argument(0), 0});
    b.store(large, {b.argument(0), 1});
    b.store(b.load({}, {small}), {b.argument(0), 2});
  };
  Executable(kernel_program(build), find_target("host")).run({word(out.data())});
  EXPECT_EQ((Ints{out[0] % 64, out[1] % 64, out[2]}), (Ints{0, 0, 7}));
}

TEST(CompiledVectors, LanesAreShuffledAndReduced) {
  const auto build = [](Builder& b) {
    const Register lanes = b.lane_numbers(16);
    const Register x = b.apply(Function::kAdd, {lanes, b.argument(0)});
    const Register halves = b.apply(Function::kCast, {x}, kFloat16);
    b.store(b.shuffle(x, lanes, {15, 16, 3, 31}), {b.argument(1), 0});
    b.store(b.shuffle(b.argument(0), b.integer(5), {1, 0}), {b.argument(1), 4});
    b.store(b.reduce_lanes(Function::kAdd, b.multiply_add(lanes, b.integer(2), x)), {b.argument(1), 6});
    b.store(b.apply(Function::kCast, {b.reduce_lanes(Function::kMax, halves)}, kInt64), {b.argument(1), 7});
    b.store(b.apply(Function::kCast, {b.reduce_lanes(Function::kAnd, b.first_lanes(15, 16))}, kInt64),
            {b.argument(1), 8});
  };
  for (const Target& target : runnable_targets()) {
    Ints out(9, -1);
    Executable(kernel_program(build), target).run({100, word(out.data())});
    EXPECT_EQ(out, (Ints{115, 0, 103, 15, 5, 100, 1960, 115, 0}));
  }
}

TEST(CompiledVectors, OnlyMultiplyAddIsFused) {
  std::vector<float> x{1 + 0x1p-20F, 1 - 0x1p-20F, -1};
  const auto build = [](Builder& b) {
    const auto at = [&](int i) { return b.load({kFloat32}, {b.argument(0), i}); };
    const Register fused = b.multiply_add(at(0), at(1), at(2));
    b.store(b.apply(Function::kAdd, {b.apply(Function::kMul, {at(0), at(1)}), at(2)}), {b.argument(0), 1});
    b.store(fused, {b.argument(0), 0});
  };
  Executable(kernel_program(build), find_target("host")).run({word(x.data())});
  EXPECT_EQ(x, (std::vector<float>{-0x1p-40F, 0, -1}));
}

}  // namespace
}  // namespace kiln::codegen
