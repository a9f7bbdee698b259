#include "codegen/relocations.h"

#include <elf.h>

#include "support/error.h"

namespace kiln::codegen {
namespace {

/// On aarch64 an address is made of a page, from `adrp`, and an offset in it. These pages have one size on all systems.
constexpr int kPageBits = 12;
constexpr std::int64_t kPage = 1 << kPageBits;
/// The bit that makes `adrp` of `adr`, which counts in bytes and reaches this far.
constexpr std::uint32_t kCountsPages = 1U << 31;
constexpr std::int64_t kAdrReach = 1 << 20;

std::uint32_t with_field(std::uint32_t word, int first_bit, int bits, std::int64_t value) {
  const std::uint32_t mask = ((1U << bits) - 1) << first_bit;
  return (word & ~mask) | ((static_cast<std::uint32_t>(value) << first_bit) & mask);
}

std::uint32_t with_page(std::uint32_t adrp, std::int64_t position, std::int64_t target) {
  const auto with_distance = [](std::uint32_t word, std::int64_t distance) {
    return with_field(with_field(word, 29, 2, distance), 5, 19, distance >> 2);
  };
  // On a Cortex-A53, a load may go astray after an `adrp` in the last two words of a page: its erratum 843419.
  const std::int64_t bytes = target / kPage * kPage - position;
  if (position % kPage >= kPage - 8 && bytes >= -kAdrReach && bytes < kAdrReach)
    return with_distance(adrp & ~kCountsPages, bytes);
  return with_distance(adrp, target / kPage - position / kPage);
}

}  // namespace

std::uint32_t relocated(std::uint32_t word, std::uint32_t type, std::int64_t position, std::int64_t target) {
  const auto with_offset_in = [&](int unit) { return with_field(word, 10, kPageBits, target % kPage / unit); };
  switch (type) {
    case R_X86_64_PC32:
    case R_X86_64_PLT32: return target - position;
    case R_AARCH64_ADR_PREL_PG_HI21: return with_page(word, position, target);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return with_offset_in(1);
    case R_AARCH64_LDST16_ABS_LO12_NC: return with_offset_in(2);
    case R_AARCH64_LDST32_ABS_LO12_NC: return with_offset_in(4);
    case R_AARCH64_LDST64_ABS_LO12_NC: return with_offset_in(8);
    case R_AARCH64_LDST128_ABS_LO12_NC: return with_offset_in(16);
    default: bug("generated code has a relocation of type ", type);
  }
}

}  // namespace kiln::codegen
