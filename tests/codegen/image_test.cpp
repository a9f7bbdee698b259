#include <gmock/gmock.h>

#include <future>

#include "codegen/codegen.h"
#include "codegen/linker.h"
#include "codegen/machine.h"
#include "codegen/running.h"
#include "support/testing.h"

namespace kiln::codegen {
namespace {

using loop::Builder;

constexpr int kKernels = 6;

/// Kernel k stores k times the first word, which takes a constant of its own.
loop::Program several_kernels() {
  loop::Program program = entry_program([](Builder& b) {
    for (int k = 0; k < kKernels; ++k) b.launch(k, {b.load({}, {b.inputs(), 0}), b.load({}, {b.inputs(), 1})}, 1, 0);
  });
  for (int k = 0; k < kKernels; ++k) {
    Builder b(loop::Routine::Kind::kKernel);
    const loop::Register x = b.apply(Function::kCast, {b.argument(0)}, DType::kFloat32);
    b.store(b.apply(Function::kMul, {x, b.integer(k, DType::kFloat32)}), {b.argument(1), k});
    program.kernels.push_back(b.finish());
  }
  return program;
}

TEST(Image, EachLaunchFindsItsKernelAndEachKernelItsConstants) {
  std::vector<float> out(kKernels);
  Executable(several_kernels(), find_target("host")).run({3, word(out.data())});
  EXPECT_THAT(out, testing::ElementsAre(0, 3, 6, 9, 12, 15));
}

TEST(Image, IsTheSameFromThreadsThatCompileAtOnce) {
  const auto bytes = [] { return generate(several_kernels(), find_target("x86-64-v4")).bytes; };
  auto other = std::async(std::launch::async, bytes);
  const std::vector<std::byte> own = bytes();
  EXPECT_EQ(own, other.get());
}

TEST(Image, ProgressEndsAtTheTotalAndCanCancel) {
  Ints reports;
  const auto record = [&](std::int64_t done, std::int64_t total) { reports.insert(reports.end(), {done, total}); };
  generate(several_kernels(), find_target("host"), {record});
  EXPECT_EQ(Ints(reports.end() - 2, reports.end()), Ints(2, kKernels + 1));
  const auto cancel = [](std::int64_t, std::int64_t) { fail("cancelled"); };
  EXPECT_TRUE(refused([&] { generate(several_kernels(), find_target("host"), {cancel}); }, "cancelled"));
}

TEST(Image, DumpsHaveEveryRoutine) {
  std::vector<std::string> extensions;
  const auto dump = [&](std::string_view extension, const std::string& text) {
    extensions.emplace_back(extension);
    EXPECT_THAT(text, testing::HasSubstr(extension == "s" ? "kernel5:" : "define hidden void @kernel5("));
    EXPECT_THAT(text, testing::HasSubstr(extension == "s" ? "entry:" : "define hidden void @entry("));
  };
  generate(several_kernels(), find_target("host"), {.dump = dump});
  EXPECT_THAT(extensions, testing::ElementsAre("ll", "s"));
}

TEST(Image, AnUndefinedSymbolIsABug) {
  Machine machine(find_target("host"));
  const std::vector objects{machine.compile(several_kernels().entry, "entry", Machine::Format::kObject)};
  EXPECT_THAT([&] { link(objects, "entry"); },
              testing::ThrowsMessage<InternalError>(testing::HasSubstr("undefined symbol \"kernel0\"")));
}

}  // namespace
}  // namespace kiln::codegen
