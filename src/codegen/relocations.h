// How an address goes into an instruction.
#pragma once

#include <cstdint>

namespace kiln::codegen {

/// `word`, which lies at `position` in an image that starts on a page, once it refers to `target`. `type` is an ELF
/// relocation of x86-64 or of aarch64, whose numbers do not overlap.
std::uint32_t relocated(std::uint32_t word, std::uint32_t type, std::int64_t position, std::int64_t target);

}  // namespace kiln::codegen
