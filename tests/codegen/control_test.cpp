#include <gmock/gmock.h>

#include "codegen/running.h"

namespace kiln::codegen {
namespace {

using loop::Builder;
using loop::Cell;
using loop::Register;
using loop::Service;
using testing::ElementsAre;

const Dim kCount = Dim::symbol("n");

/// What `build` adds up, for each value of "n".
Ints totals(const Ints& counts,
            const std::function<void(Builder&, const std::function<void(const Dim&)>& add)>& build) {
  const auto kernel = [&](Builder& b) {
    const Cell total = b.cell(b.integer(0));
    build(b, [&](const Dim& x) { b.write(total, b.apply(Function::kAdd, {b.read(total), b.value(x)})); });
    b.store(b.read(total), {b.argument(1)});
  };
  const Executable executable(kernel_program(kernel), find_target("host"));
  Ints results(counts.size(), -1);
  for (std::size_t i = 0; i < counts.size(); ++i) executable.run({counts[i], word(&results[i])});
  return results;
}

TEST(CompiledControl, RepeatRunsAsOftenAsItsCount) {
  const auto build = [](Builder& b, const auto& add) { b.repeat(kCount - 2, [&](const Dim& i) { add(i + 10); }); };
  EXPECT_THAT(totals({0, 2, 3, 5}, build), ElementsAre(0, 0, 10, 33));
}

TEST(CompiledControl, RepeatHonoursACountOfAtMostOne) {
  const auto build = [](Builder& b, const auto& add) { b.repeat(min(kCount, 1), [&](const Dim& i) { add(i + 10); }); };
  EXPECT_THAT(totals({0, 1, 2}, build), ElementsAre(0, 10, 10));
}

TEST(CompiledControl, WhileTestsBeforeEachRound) {
  const auto build = [](Builder& b, const auto& add) {
    const Cell left = b.cell(b.value(kCount));
    const auto more = [&] { return b.apply(Function::kLess, {b.integer(0), b.read(left)}); };
    const Cell condition = b.cell(more());
    b.repeat_while(condition, [&] {
      add(1);
      b.write(left, b.apply(Function::kDiv, {b.read(left), b.integer(2)}));
      b.write(condition, more());
    });
  };
  EXPECT_THAT(totals({0, 1, 255, 256}, build), ElementsAre(0, 1, 8, 9));
}

TEST(CompiledControl, BranchTakesOneSideAndLeaveReturns) {
  const auto build = [](Builder& b, const auto& add) {
    const auto is = [&](int x) { return b.apply(Function::kEqual, {b.value(kCount), b.integer(x)}); };
    b.branch(is(0), [&] { add(5); }, [&] { add(7); });
    b.repeat(3, [&](const Dim&) { b.branch(is(2), [&] { b.leave(); }); });
  };
  EXPECT_THAT(totals({0, 1, 2}, build), ElementsAre(5, 7, -1));
}

TEST(CompiledControl, ABindingLastsUntilTheEndOfItsBlock) {
  const auto build = [](Builder& b, const auto& add) {
    for (const int rounds : {1, 2}) {
      b.repeat(rounds, [&](const Dim&) {
        b.bind(kCount, b.integer(100));
        add(kCount);
      });
    }
    add(kCount);
  };
  EXPECT_THAT(totals({3}, build), ElementsAre(303));
}

TEST(CompiledControl, EachTaskRunsOnce) {
  const auto build = [](Builder& b) {
    b.for_each_task(kCount, [&](const Dim& task) {
      b.store(b.value(task + 1), {b.scratch()});
      const loop::Address slot{b.argument(1), task};
      b.store(b.apply(Function::kAdd, {b.load({}, slot), b.load({}, {b.scratch()})}), slot);
    });
  };
  Ints out(6);
  Executable(kernel_program(build, kCount), find_target("host")).run({5, word(out.data())});
  EXPECT_THAT(out, ElementsAre(1, 2, 3, 4, 5, 0));
}

TEST(CompiledDims, HaveTheValuesThatSubstitutionGives) {
  constexpr int kLanes = 8;
  const std::function<Dim(const Dim&, const Dim&)> formulas[] = {
      [](const Dim& n, const Dim& i) { return floor_div(i * 5 - 17, 3) + floor_div(n - 9, 4); },
      [](const Dim& n, const Dim& i) { return floor_div(i * 3 - 11, n + 1) + mod(i + n, 7); },
      [](const Dim& n, const Dim& i) { return min(i * i, n) - max(i - 3, 0) * n; },
      [](const Dim&, const Dim& i) { return floor_div(i * 3'000'000'001 - 4'000'000'000, 7); }};
  for (const auto& formula : formulas) {
    const auto build = [&](Builder& b) {
      b.store(b.value(formula(kCount, b.variable(b.lane_numbers(kLanes), kLanes))), {b.argument(1)});
      b.repeat(kLanes, [&](const Dim& i) { b.store(b.value(formula(kCount, i)), {b.argument(1), i + kLanes}); });
    };
    const Executable executable(kernel_program(build), find_target("host"));
    for (const std::int64_t n : {0, 2, 13}) {
      Ints out(2 * kLanes);
      executable.run({n, word(out.data())});
      for (int i = 0; i < 2 * kLanes; ++i) EXPECT_EQ(out[i], formula(n, i % kLanes).value()) << n << " " << i;
    }
  }
}

TEST(CompiledDims, ADivisorOfZeroDoesNotTrap) {
  const auto build = [](Builder& b, const auto& add) {
    b.repeat(kCount, [&](const Dim&) { add(floor_div(12, kCount)); });
  };
  EXPECT_THAT(totals({0, 5}, build), ElementsAre(0, 10));
}

TEST(CompiledServices, GetTheirArgumentsAndAFailureLeaves) {
  const auto build = [](Builder& b) {
    const Register arena = b.call(Service::kArena, {b.load({}, {b.weights(), 0})});
    const Register memory = b.call(Service::kAllocate, {b.load({}, {b.inputs(), 1})});
    b.store(b.integer(42), {memory});
    b.call(Service::kRelease, {memory});
    b.call(Service::kExternal, {b.text("unique"), arena, b.integer(1), arena, b.integer(4)});
    b.call(Service::kSetOutput, {b.integer(3), memory, b.words({b.integer(5), b.integer(6)})});
    b.call(Service::kFail, {b.text("too late"), b.words({b.integer(-9)})});
    b.call(Service::kRelease, {memory});
  };
  const Executable executable(entry_program(build), find_target("host"));
  EXPECT_THAT(executable.run({64, 8}), ElementsAre("arena 64", "allocate 8", "release 42", "external unique 1 4",
                                                   "set_output 3 5 6", "fail too late -9"));
  EXPECT_THAT(executable.run({64, -1}), ElementsAre("arena 64", "allocate -1"));
  EXPECT_THAT(executable.run({-1, 8}), ElementsAre("arena -1"));
}

}  // namespace
}  // namespace kiln::codegen
