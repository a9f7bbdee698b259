#include "driver/variants.h"

#include "support/testing.h"

namespace kiln {
namespace {

TEST(Variants, ThoseThatStoreTheStateDifferentlyCannotShareAnArtifact) {
  const auto compile = [](const std::string& target) {
    artifact::Contents contents;
    contents.signature.states = {{.growth = {{.axis = 2, .stored_last = target == "aarch64"}}}};
    contents.variants.emplace_back();
    return contents;
  };
  EXPECT_EQ(compile_for_each("x86-64-v3,x86-64-v4", false, compile).variants.size(), 2);
  EXPECT_TRUE(refused([&] { compile_for_each("x86-64-v3,aarch64", false, compile); }, "state out differently",
                      Error::Kind::kUnsupported));
}

}  // namespace
}  // namespace kiln
