// Products of codes, bits and sparse matrices, on the schedules of every target.
#include <cmath>

#include "ops/ops.h"
#include "ops/quantization.h"
#include "ops/sparse_product.h"
#include "support/lowering.h"

namespace kiln {
namespace {

using namespace ops;
using enum DType;

/// Half are at the ends of the range, or `limit` from zero.
Tensor extreme_codes(DType dtype, const Ints& shape, Random& random, double limit = INFINITY) {
  std::vector<double> values(product(to_shape(shape)).value());
  for (double& value : values) value = random.one_in(2) ? (random.one_in(2) ? limit : -limit) : random.between(-60, 60);
  return Tensor::of_floats(dtype, shape, values);
}

struct Codes {
  DType data;
  DType weight;
  double limit = INFINITY;
};

TEST(DotProducts, ConvolutionsAreExact) {
  Random random(0);
  for (const Codes& codes : {Codes{kUint8, kInt8}, {kInt8, kInt8, 64}, {kUint8, kUint8}, {kInt16, kInt8}}) {
    for (const auto& [channels, groups] : {std::pair(3, 1), {20, 1}, {18, 18}}) {
      Graph graph;
      const Ints shape{1, channels, 7, 9};
      const Value x = graph.add_input("x", {codes.data, to_shape(shape)});
      const Value weights =
          constant(graph, extreme_codes(codes.weight, {18, channels / groups, 3, 3}, random, codes.limit));
      const Value zero = codes.weight == kUint8 ? scalar_like(weights, 3) : Value();
      graph.add_output("y", conv(centered(x, scalar_like(x, 11)), centered(weights, zero),
                                 {{2, 1}, {1, 1}, {1, 1}, {1, 0}}, groups));
      EXPECT_TRUE(matches_interpreter_on(graph, {{extreme_codes(codes.data, shape, random)}}));
    }
  }
}

TEST(DotProducts, TwoInputsAreExact) {
  Random random(1);
  for (const DType dtype : {kUint8, kInt8}) {
    Graph graph;
    const Value a = graph.add_input("a", {dtype, {2, Dim::symbol("m"), 38}});
    const Value b = graph.add_input("b", {dtype, {2, 38, 21}});
    graph.add_output("y", matmul(centered(a, scalar_like(a, 5)), centered(b, scalar_like(b, 120))));
    EXPECT_TRUE(matches_interpreter_on(
        graph, {{extreme_codes(dtype, {2, 9, 38}, random), extreme_codes(dtype, {2, 38, 21}, random)}}));
  }
}

TEST(DotProducts, AWordMayBeComputed) {
  Graph graph;
  const Value counts = cast(coordinate(graph, {5, 24}, 1), kUint8);
  graph.add_output("y",
                   matmul(cast(graph.add_input("a", {kInt8, {Dim::symbol("m"), 5}}), kInt32), cast(counts, kInt32)));
  const Value rows = cast(coordinate(graph, {Dim::symbol("m"), 24}, 1), kUint8);
  graph.add_output("z", matmul(cast(rows, kInt32), cast(graph.add_input("b", {kInt8, {24, 20}}), kInt32)));
  EXPECT_TRUE(matches_interpreter(graph, {{{"m", 3}}}));
}

TEST(DotProducts, BitsAreCounted) {
  Graph graph;
  const Value a = graph.add_input("a", {kBool, {Dim::symbol("m"), 100}});
  const Value b = graph.add_input("b", {kBool, {100, 37}});
  graph.add_output("y", matmul(cast(a, kInt32), cast(b, kInt32)));
  EXPECT_TRUE(matches_interpreter(graph, {{{"m", 1}}, {{"m", 14}}}));
}

TEST(SparseProducts, BlocksShareATile) {
  Random random(2);
  for (const Ints& block : {Ints{1, 1}, {3, 2}}) {
    Graph graph;
    const Value x = graph.add_input("x", {kFloat32, {Dim::symbol("m"), 12}});
    const SparseRows matrix{constant(graph, random_tensor(kFloat32, {5, block[0], block[1]}, random)),
                            constant(graph, Tensor::of_integers(kInt32, {5}, Ints{5, 0, 2, 2, 1})),
                            constant(graph, Tensor::of_integers(kInt32, {4}, Ints{0, 2, 2, 5}))};
    graph.add_output("y", tanh(times_sparse(x, matrix, 48)));
    EXPECT_TRUE(matches_interpreter(graph, {{{"m", 1}}, {{"m", 101}}}));
  }
}

}  // namespace
}  // namespace kiln
