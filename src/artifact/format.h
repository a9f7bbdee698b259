// The layout of a .kiln file: a header, a table of sections, and the sections. Integers are little-endian.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace kiln::artifact {

static_assert(std::endian::native == std::endian::little);

/// As in PNG, the first and last bytes show up a transfer in text mode.
inline constexpr std::array<char, 8> kMagic{'\x89', 'K', 'I', 'L', 'N', '\r', '\n', '\x1a'};

/// A reader accepts every version up to its own. A new section needs no new version; anything else that an older
/// runtime would get wrong does, such as code that calls a service that it lacks.
inline constexpr std::uint32_t kFormatVersion = 1;

/// Weights start at a multiple of this, so they are aligned to a page once the file is mapped.
inline constexpr std::int64_t kWeightAlignment = 4096;

struct Header {
  std::array<char, 8> magic;
  std::uint64_t checksum;  // of the rest of the header, and the table
  std::uint32_t version;
  std::uint32_t section_count;
  std::uint64_t file_bytes;
};
inline constexpr std::size_t kChecksummedFrom = offsetof(Header, version);

using Tag = std::array<char, 4>;
inline constexpr Tag kSignatureTag{'S', 'I', 'G', 'N'};
inline constexpr Tag kStateTag{'S', 'T', 'A', 'T'};
inline constexpr Tag kVariantTag{'V', 'A', 'R', 'I'};
inline constexpr Tag kCodeTag{'C', 'O', 'D', 'E'};
inline constexpr Tag kKernelsTag{'K', 'E', 'R', 'N'};
inline constexpr Tag kWeightsTag{'W', 'G', 'H', 'T'};
inline constexpr Tag kGpuTag{'G', 'P', 'U', 'K'};
inline constexpr Tag kFootprintTag{'F', 'O', 'O', 'T'};
inline constexpr Tag kShareTag{'S', 'H', 'A', 'R'};
/// The file of a sharded model has only these: for each rank, in place of a variant, a whole artifact, which is aligned
/// as weights are and has its own checksums.
inline constexpr Tag kRankTag{'R', 'A', 'N', 'K'};

/// A reader that does not know a section with this flag skips it. Without the flag, it refuses the file.
inline constexpr std::uint16_t kOptional = 1;

/// One row of the table.
struct Section {
  Tag tag;
  std::uint16_t flags;
  std::uint16_t variant;  // that the section belongs to; 0 if it is about the whole file
  std::uint64_t offset;
  std::uint64_t bytes;
  std::uint64_t checksum;
};

// Neither has padding, whose bytes could differ from run to run.
static_assert(sizeof(Header) == 32 && sizeof(Section) == 32);

}  // namespace kiln::artifact
