#include "artifact/writer.h"

#include <algorithm>
#include <cstring>

#include "artifact/checksum.h"
#include "artifact/encoding.h"
#include "artifact/format.h"
#include "support/error.h"
#include "support/pages.h"

namespace kiln::artifact {
namespace {

constexpr int kSectionsPerVariant = 4;
/// Appends sections, and at last goes back to fill in the header and the table. It writes a huge page at a time, since
/// the file is then cached in those.
class Writer {
 public:
  Writer(const OutputFile& file, std::size_t section_count)
      : file_(file), end_(sizeof(Header) + section_count * sizeof(Section)), unwritten_(end_) {}

  void add(Tag tag, std::uint16_t flags, std::uint16_t variant, std::span<const std::byte> bytes) {
    table_.push_back({tag, flags, variant, end_, bytes.size(), checksum(bytes)});
    append(bytes);
  }

  void add_weights(std::uint16_t variant, const std::vector<PendingWeight>& weights) {
    const std::uint64_t start = align();
    RunningChecksum sum;
    std::vector<std::byte> buffer;
    const auto append_buffer = [&] {
      sum.add(buffer);
      append(buffer);
    };
    for (const PendingWeight& weight : weights) {
      const std::int64_t gap = weight.offset - static_cast<std::int64_t>(end_ - start);
      if (gap < 0) bug("the weight at offset ", weight.offset, " overlaps the one before it");
      buffer.assign(gap, std::byte{});
      append_buffer();
      buffer.assign(weight.bytes, std::byte{});
      weight.produce(buffer);
      append_buffer();
    }
    table_.push_back({kWeightsTag, 0, variant, start, end_ - start, sum.value()});
  }

  void add_share(std::uint16_t rank, const std::function<void(const Append&)>& produce) {
    const std::uint64_t start = align();
    produce([this](std::span<const std::byte> bytes) { append(bytes); });
    table_.push_back({kRankTag, 0, rank, start, end_ - start, 0});
  }

  void finish() {
    const Header header{kMagic, 0, kFormatVersion, static_cast<std::uint32_t>(table_.size()), end_};
    std::vector<std::byte> front(sizeof header + table_.size() * sizeof(Section));
    std::memcpy(front.data(), &header, sizeof header);
    std::memcpy(front.data() + sizeof header, table_.data(), table_.size() * sizeof(Section));
    const std::uint64_t sum = checksum(std::span(front).subspan(kChecksummedFrom));
    std::memcpy(front.data() + offsetof(Header, checksum), &sum, sizeof sum);
    file_.write(end_ - unwritten_.size(), unwritten_);
    file_.write(0, front);
  }

 private:
  std::uint64_t align() {
    append(std::vector<std::byte>(-end_ % kWeightAlignment));
    return end_;
  }

  void append(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const auto part = bytes.first(std::min<std::size_t>(bytes.size(), kHugePage - end_ % kHugePage));
      unwritten_.insert(unwritten_.end(), part.begin(), part.end());
      end_ += part.size();
      bytes = bytes.subspan(part.size());
      if (end_ % kHugePage != 0) return;
      file_.write(end_ - unwritten_.size(), unwritten_);
      unwritten_.clear();
    }
  }

  const OutputFile& file_;
  std::uint64_t end_;
  std::vector<std::byte> unwritten_;  // the last bytes before `end_`
  std::vector<Section> table_;
};

}  // namespace

void write(const Contents& contents, const OutputFile& file) {
  const std::vector<State>& states = contents.signature.states;
  const std::optional<Share>& share = contents.signature.share;
  std::size_t sections = (states.empty() ? 1 : 2) + (share ? 1 : 0);
  for (const PendingVariant& variant : contents.variants)
    sections += kSectionsPerVariant + variant.code.gpu.has_value() + variant.code.footprint.has_value();
  Writer writer(file, sections);
  writer.add(kSignatureTag, 0, 0, encode(contents.signature));
  if (!states.empty()) writer.add(kStateTag, 0, 0, encode(states));
  if (share) writer.add(kShareTag, 0, 0, encode(*share));
  std::uint16_t index = 0;
  for (const auto& [code, weights] : contents.variants) {
    writer.add(kVariantTag, 0, index, encode(code));
    writer.add(kCodeTag, 0, index, code.image);
    writer.add(kKernelsTag, kOptional, index, encode(code.kernels));
    if (code.gpu) writer.add(kGpuTag, 0, index, encode(*code.gpu));
    if (code.footprint) writer.add(kFootprintTag, kOptional, index, encode(*code.footprint));
    writer.add_weights(index++, weights);
  }
  writer.finish();
}

void write_shares(std::int64_t ranks, const std::function<void(std::int64_t rank, const Append&)>& produce,
                  const OutputFile& file) {
  Writer writer(file, ranks);
  for (std::int64_t rank = 0; rank < ranks; ++rank)
    writer.add_share(rank, [&](const Append& append) { produce(rank, append); });
  writer.finish();
}

}  // namespace kiln::artifact
