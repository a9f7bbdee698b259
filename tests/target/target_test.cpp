#include "target/target.h"

#include <gmock/gmock.h>

#include "support/testing.h"

namespace kiln {
namespace {

TEST(Target, LevelsHaveTheirVectors) {
  const Target narrow = find_target("x86-64-v3");
  const Target wide = find_target("x86-64-v4");
  EXPECT_EQ(narrow.vector_bytes * narrow.vector_registers, 32 * 16);
  EXPECT_EQ(wide.vector_bytes * wide.vector_registers, 64 * 32);
  EXPECT_THAT(wide.features, testing::IsSupersetOf(narrow.features));
  EXPECT_THAT(narrow.features, testing::Not(testing::Contains("avx512f")));
}

TEST(Target, HostIsTheBestLevelOfThisCpu) {
  const Target host = find_target("host");
#if defined(__x86_64__)
  EXPECT_THAT(host.name, testing::StartsWith(__builtin_cpu_supports("avx512vl") ? "x86-64-v4" : "x86-64-v3"));
#else
  EXPECT_THAT(host.name, testing::StartsWith("aarch64"));
#endif
  EXPECT_EQ(host.features, find_target(host.name).features);
  EXPECT_GT(host.level2_bytes, host.level1_bytes);
}

TEST(Target, ExtensionsComeInAnyOrder) {
  const Target target = find_target("x86-64-v4+vpopcnt+vnni");
  EXPECT_EQ(target.name, "x86-64-v4+vnni+vpopcnt");
  EXPECT_THAT(target.features, testing::IsSupersetOf({"avx512vnni", "avx512vpopcntdq"}));
}

TEST(Target, AnUnknownNameIsRefusedWithTheKnownOnes) {
  EXPECT_TRUE(
      refused([] { find_target("z80"); },
              R"("z80"; the targets are host, x86-64-v3[+vnni], x86-64-v4[+vnni][+vpopcnt], aarch64[+dotprod])"));
  for (const char* name : {"x86-64-v3+dotprod", "x86-64-v4+", "x86-64-v4+vnni+vnni"}) {
    EXPECT_TRUE(refused([&] { find_target(name); }, "there is no target"));
  }
}

}  // namespace
}  // namespace kiln
