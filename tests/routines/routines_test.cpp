#include "routines/routines.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <deque>
#include <vector>

#include "support/error.h"

namespace kiln::routines {
namespace {

using Indices = std::vector<std::int64_t>;

template <typename T>
struct Distinct {
  std::vector<T> values;
  Indices first, inverse, counts;
};

template <typename T>
std::vector<T> elements_of(const abi::Tensor& tensor) {
  const T* begin = static_cast<const T*>(tensor.data);
  return {begin, begin + tensor.shape[0]};
}

template <typename T>
Distinct<T> unique_of(DType dtype, std::vector<T> elements) {
  const std::int64_t length = elements.size();
  const abi::Tensor operand{elements.data(), &length, 1, static_cast<std::int64_t>(dtype)};
  std::array<std::int64_t, 4> lengths{};
  std::array<abi::Tensor, 4> results{};
  for (int i = 0; i < 4; ++i) {
    results[i] = {nullptr, &lengths[i], 1, static_cast<std::int64_t>(i == 0 ? dtype : DType::kInt64)};
  }
  std::deque<std::vector<std::byte>> memory;
  run("unique", {&operand, 1}, results, [&](std::int64_t bytes) { return memory.emplace_back(bytes).data(); });
  return {elements_of<T>(results[0]), elements_of<std::int64_t>(results[1]), elements_of<std::int64_t>(results[2]),
          elements_of<std::int64_t>(results[3])};
}

TEST(Routines, UniqueSortsAndIndexesSignedIntegers) {
  const auto distinct = unique_of<std::int8_t>(DType::kInt8, {5, -128, 5, 0, -1, 127, -1, 5});
  EXPECT_EQ(distinct.values, (std::vector<std::int8_t>{-128, -1, 0, 5, 127}));
  EXPECT_EQ(distinct.first, (Indices{1, 4, 3, 0, 5}));
  EXPECT_EQ(distinct.inverse, (Indices{3, 0, 3, 2, 1, 4, 1, 3}));
  EXPECT_EQ(distinct.counts, (Indices{1, 2, 1, 3, 1}));
}

TEST(Routines, UniqueSortsUnsignedIntegersWithTheTopBitLast) {
  EXPECT_EQ(unique_of<std::uint64_t>(DType::kUint64, {UINT64_MAX, 1, 0}).first, (Indices{2, 1, 0}));
}

TEST(Routines, UniqueMergesZerosAndPutsOneNanLast) {
  const auto distinct = unique_of<float>(DType::kFloat32, {NAN, 0.0F, -2, INFINITY, -0.0F, -NAN, -INFINITY, -1});
  EXPECT_EQ(distinct.first, (Indices{6, 2, 7, 1, 3, 0}));
  EXPECT_EQ(distinct.counts, (Indices{1, 1, 1, 2, 1, 2}));
}

TEST(Routines, UniqueTellsTheTwoNarrowFloatsApart) {
  const std::vector<std::uint16_t> bits{0x7e00, 0x7d00, 0xbc00};  // the first two are NaN only in float16
  EXPECT_EQ(unique_of(DType::kFloat16, bits).inverse, (Indices{1, 1, 0}));
  EXPECT_EQ(unique_of(DType::kBfloat16, bits).inverse, (Indices{2, 1, 0}));
}

TEST(Routines, UniqueOfNothingIsEmpty) { EXPECT_TRUE(unique_of<double>(DType::kFloat64, {}).counts.empty()); }

TEST(Routines, AnUnknownNameOrAWrongCountIsAnError) {
  EXPECT_THROW(run("no such routine", {}, {}, {}), Error);
  EXPECT_THROW(run("unique", {}, {}, {}), Error);
}

}  // namespace
}  // namespace kiln::routines
