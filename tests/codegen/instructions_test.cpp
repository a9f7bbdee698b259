// That inner loops are the instructions that the schedules count on.
#include <gmock/gmock.h>

#include "codegen/inner_loops.h"
#include "codegen/running.h"

namespace kiln::codegen {
namespace {

using loop::Builder;
using loop::Register;

constexpr int kRows = 6;

InnerLoop inner_loop(const Build& build, const Target& target, const std::string& mnemonic) {
  return loops_with(assembly(kernel_program(build), target), mnemonic).at(0);
}

/// Where, in the left operand, the row of a tile starts.
using RowStart = std::function<Dim(const Dim& row)>;

void multiply_tiles(Builder& b, int lanes, int vectors, const Dim& depth, const RowStart& row_start) {
  const loop::Type vector{DType::kFloat32, lanes};
  const int width = lanes * vectors;
  b.for_each_task(10, [&](const Dim& panel) {
    b.repeat(20, [&](const Dim& tile) {
      std::vector<loop::Cell> sums(kRows * vectors);
      for (loop::Cell& sum : sums) sum = b.cell(b.splat(b.integer(0, vector.dtype), lanes));
      b.repeat(depth, [&](const Dim& k) {
        const Dim packed = (panel * depth + k) * width;
        b.prefetch({b.argument(2), packed * 4 + 4096});
        std::vector<Register> right(vectors);
        for (int v = 0; v < vectors; ++v) right[v] = b.load(vector, {b.argument(2), packed + v * lanes});
        for (int r = 0; r < kRows; ++r) {
          const Register left = b.load({vector.dtype}, {b.argument(1), row_start(tile * kRows + r) + k});
          for (int v = 0; v < vectors; ++v) {
            b.write(sums[r * vectors + v], b.multiply_add(left, right[v], b.read(sums[r * vectors + v])));
          }
        }
      });
      for (int i = 0; i < kRows * vectors; ++i) {
        // Its many constants must not take the registers of the loop above.
        const Register activated = b.apply(Function::kErf, {b.read(sums[i])});
        b.store(activated, {b.argument(3), ((tile * kRows + i / vectors) * 10 + panel) * width + i % vectors * lanes});
      }
    });
  });
}

void expect_tight_tile(const Dim& depth, const RowStart& row_start) {
  constexpr int kMostBookkeeping = 5;  // to step the addresses, test and jump
  for (const auto& [name, vectors, registers] : {std::tuple("x86-64-v3", 2, "%ymm"), {"x86-64-v4", 4, "%zmm"}}) {
    const Target target = find_target(name);
    const InnerLoop loop = inner_loop(
        [&](Builder& b) { multiply_tiles(b, target.vector_bytes / 4, vectors, depth, row_start); }, target, "vfmadd");
    SCOPED_TRACE(loop.text());
    EXPECT_EQ(loop.count("vfmadd231ps", registers), kRows * vectors);
    EXPECT_EQ(loop.count("vbroadcastss", "("), kRows);
    EXPECT_EQ(loop.count("vmovups", "),"), vectors);
    EXPECT_EQ(loop.count("prefetcht1"), 1);
    EXPECT_EQ(loop.count("v"), kRows * vectors + kRows + vectors);
    EXPECT_EQ(loop.count("", "%rsp") + loop.count("mov"), 0);
    EXPECT_LE(loop.count("") - loop.count("v") - 1, kMostBookkeeping);
  }
}

TEST(Instructions, ATileWithRowsAtFixedDistancesIsTight) {
  expect_tight_tile(384, [](const Dim& row) { return row * 384; });
}

TEST(Instructions, ATileWithRowsAtSymbolicDistancesIsTight) {
  expect_tight_tile(Dim::symbol("n"), [](const Dim& row) { return row * Dim::symbol("n"); });
}

TEST(Instructions, ATileWithRowsThatWrapIsTight) {
  expect_tight_tile(192, [](const Dim& row) { return (floor_div(row, 7) * 9 + mod(row, 7)) * 64; });
}

/// A loop that applies `map` to whole vectors.
InnerLoop mapping(const Target& target, const std::function<Register(Builder&, Register)>& map) {
  const int lanes = target.vector_bytes / 4;
  const auto build = [&](Builder& b) {
    b.repeat(100, [&](const Dim& i) {
      b.store(map(b, b.load({DType::kFloat32, lanes}, {b.argument(1), i * lanes})), {b.argument(2), i * lanes});
    });
  };
  return inner_loop(build, target, "vmov");
}

int arithmetic(const InnerLoop& loop) { return loop.count("v") - loop.count("vmov") - loop.count("vbroadcast"); }

TEST(Instructions, AClipIsOneMaximumAndOneMinimum) {
  for (const char* name : {"x86-64-v3", "x86-64-v4"}) {
    const InnerLoop loop = mapping(find_target(name), [](Builder& b, Register x) {
      x = b.apply(Function::kMax, {x, b.integer(0, DType::kFloat32)});
      return b.apply(Function::kMin, {b.integer(6, DType::kFloat32), x});
    });
    EXPECT_EQ((Ints{loop.count("vmaxps"), loop.count("vminps"), arithmetic(loop)}), (Ints{1, 1, 2})) << loop.text();
  }
}

TEST(Instructions, ExpAndErfAreShort) {
  for (const char* name : {"x86-64-v3", "x86-64-v4"}) {
    for (const auto& [function, most] : {std::pair(Function::kExp, 12), {Function::kErf, 16}}) {
      const InnerLoop loop = mapping(find_target(name), [&](Builder& b, Register x) { return b.apply(function, {x}); });
      EXPECT_LE(arithmetic(loop), most) << loop.text();
    }
  }
}

TEST(Instructions, AGatherWithSmallOffsetsIsOneInstruction) {
  for (const char* name : {"x86-64-v3", "x86-64-v4"}) {
    const Target target = find_target(name);
    const int lanes = target.vector_bytes / 4;
    const auto build = [&](Builder& b) {
      b.repeat(100, [&](const Dim& i) {
        const Dim position = i * lanes + b.variable(b.lane_numbers(lanes), lanes);
        const Dim offset = Dim::symbol("n") + floor_div(position, 7) + mod(position, 7) * 300 + 5;
        b.store(b.gather({DType::kFloat32, lanes}, {b.argument(1), offset}), {b.argument(2), i * lanes});
      });
    };
    const InnerLoop loop = inner_loop(build, target, "vgather");
    EXPECT_EQ((Ints{loop.count("vgatherdps"), loop.count("vgatherq"), loop.count("mul")}), (Ints{1, 0, 0}))
        << loop.text();
  }
}

}  // namespace
}  // namespace kiln::codegen
