// The expected words are an assembler's.
#include "codegen/relocations.h"

#include <elf.h>
#include <gtest/gtest.h>

namespace kiln::codegen {
namespace {

constexpr std::uint32_t kAdrpX8 = 0x90000008;

std::uint32_t page(std::int64_t position, std::int64_t target) {
  return relocated(kAdrpX8, R_AARCH64_ADR_PREL_PG_HI21, position, target);
}

TEST(Relocations, AdrpCountsPagesInEitherDirection) {
  EXPECT_EQ(page(0x1ff4, 0x6008), 0xb0000028);  // adrp x8, #20480
  EXPECT_EQ(page(0x2000, 0x1ff0), 0xf0ffffe8);  // adrp x8, #-4096
}

TEST(Relocations, AdrpAtTheEndOfAPageBecomesAdrIfThatReaches) {
  EXPECT_EQ(page(0xff8, 0x1010), 0x10000048);    // adr x8, #8
  EXPECT_EQ(page(0xffc, 0x10), 0x10ff8028);      // adr x8, #-4092
  EXPECT_EQ(page(0xffc, 0x200010), 0x90001008);  // adrp x8, #2097152
}

TEST(Relocations, AnOffsetInAPageIsScaledByTheSizeOfItsLoad) {
  EXPECT_EQ(relocated(0x91000108, R_AARCH64_ADD_ABS_LO12_NC, 0, 0x5ff0), 0x913fc108);      // add x8, x8, #4080
  EXPECT_EQ(relocated(0xfd400100, R_AARCH64_LDST64_ABS_LO12_NC, 0, 0x5ff0), 0xfd47f900);   // ldr d0, [x8, #4080]
  EXPECT_EQ(relocated(0x3dc00100, R_AARCH64_LDST128_ABS_LO12_NC, 0, 0x5ff0), 0x3dc3fd00);  // ldr q0, [x8, #4080]
}

}  // namespace
}  // namespace kiln::codegen
