#include "loop/builder.h"

#include <gmock/gmock.h>

#include "loop/printer.h"
#include "support/error.h"

namespace kiln::loop {
namespace {

using enum Function;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string kernel_text(const std::function<void(Builder&)>& build) {
  Builder b(Routine::Kind::kKernel);
  build(b);
  return to_string(b.finish());
}

TEST(LoopBuilder, FoldsSharesAndDropsArithmetic) {
  const auto build = [](Builder& b) {
    const Register x = b.argument(0);
    b.apply(kNeg, {b.load({}, {x})});
    const Register six = b.apply(kDiv, {b.integer(13), b.integer(2)});
    const Register product = b.apply(kMul, {six, b.apply(kAdd, {x, b.integer(0)})});
    b.store(b.apply(kSub, {product, b.apply(kMul, {x, b.integer(6)})}), {x});
  };
  EXPECT_EQ(kernel_text(build), R"(kernel {
  %0: int64 = argument 0
  %1: int64 = mul %0, 6
  %2: int64 = sub %1, %1
  store %0, %2
}
)");
}

TEST(LoopBuilder, AddressesHoistAndLoadsDoNot) {
  const auto build = [](Builder& b) {
    b.repeat(5, [&](const Dim& i) {
      b.repeat(7, [&](const Dim& j) {
        const Register x = b.load({DType::kFloat32}, {b.argument(0)});
        b.store(x, {b.argument(0), j + i * 100 + 3});
      });
    });
  };
  EXPECT_EQ(kernel_text(build), R"(kernel {
  %0: int64 = argument 0
  %1: int64 = repeat 0, 5 {
    %2: int64 = mul %1, 100
    %3: int64 = mul %2, 4
    %4: int64 = add %0, %3
    %5: int64 = repeat 0, 7 {
      %6: float32 = load %0
      store (%4 + 12)[%5], %6
    }
  }
}
)");
}

TEST(LoopBuilder, ConstantsDecideControlAndMasks) {
  const auto build = [](Builder& b) {
    b.repeat(0, [](const Dim&) { FAIL(); });
    b.repeat(-3, [](const Dim&) { FAIL(); });
    b.repeat(1, [&](const Dim& i) {
      const auto store = [&] { b.store(b.integer(1, DType::kInt8), {b.scratch(), i}, b.first_lanes(9, 4)); };
      b.branch(b.apply(kLess, {b.integer(2), b.integer(1)}), [] { FAIL(); }, store);
    });
  };
  EXPECT_EQ(kernel_text(build), "kernel {\n  %0: int64 = scratch\n  store %0, int8x4(1)\n}\n");
}

TEST(LoopBuilder, AsksOnceForAnUnboundSymbol) {
  int asked = 0;
  Builder b(Routine::Kind::kKernel, [&](const Dim&) { return b.argument(asked++); });
  b.repeat(2, [&](const Dim& i) { b.value(i + Dim::symbol("n")); });
  b.value(Dim::symbol("n") * Dim::symbol("m"));
  EXPECT_EQ(asked, 2);
}

TEST(LoopBuilder, MistakesAreBugs) {
  Builder b(Routine::Kind::kKernel);
  Dim escaped;
  b.repeat(2, [&](const Dim& i) { escaped = i; });
  const Dim lane = b.variable(b.lane_numbers(4), 4);
  EXPECT_THAT([&] { b.value(escaped + 1); }, ThrowsMessage<InternalError>(HasSubstr("after the end of its block")));
  EXPECT_THAT([&] { b.value(Dim::symbol("n")); }, ThrowsMessage<InternalError>(HasSubstr("\"n\" has no value")));
  EXPECT_THAT([&] { b.load({}, {b.scratch(), lane}); }, ThrowsMessage<InternalError>(HasSubstr("between lanes")));
  EXPECT_THAT([&] { b.splat(b.lane_numbers(4), 8); }, ThrowsMessage<InternalError>(HasSubstr("int64x4 as 8 lanes")));
}

TEST(LoopPrinter, WritesAProgram) {
  Builder kernel(Routine::Kind::kKernel);
  kernel.for_each_task(9, [&](const Dim& task) {
    const Register mask = kernel.load({DType::kBool, 2}, {kernel.scratch(), task});
    kernel.store(kernel.integer(3, DType::kFloat16), {kernel.scratch()}, mask);
  });
  Builder entry(Routine::Kind::kEntry);
  entry.launch(0, {entry.text("a\n")}, 9, 64);
  EXPECT_EQ(to_string(Program{entry.finish(), {kernel.finish()}}), R"(kernel0 {
  %0: int64 = tasks_begin
  %1: int64 = tasks_end
  %2: int64 = scratch
  %3: int64 = repeat %0, %1 {
    %4: boolx2 = load %2[%3]
    store %2, float16x2(3.0) where %4
  }
}

entry {
  %0: int64 = text "a\x0a"
  %1: int64 = stack 64
  store %1, %0
  call launch(kernel0, %1, 9, 64)
  %2: bool = failed
  if %2 {
    leave
  }
}
)");
}

TEST(LoopPrinter, TellsNeighbouringFloatsApart) {
  const auto text = [](double value) {
    return kernel_text(
        [&](Builder& b) { b.store(b.constant(Tensor::of_floats(DType::kFloat32, {}, {&value, 1})), {b.scratch()}); });
  };
  EXPECT_NE(text(0.0), text(-0.0));
  EXPECT_NE(text(1), text(1 + 0x1p-23));
}

}  // namespace
}  // namespace kiln::loop
