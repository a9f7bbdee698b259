#include "artifact/reader.h"

#include <algorithm>
#include <cstring>

#include "artifact/checksum.h"
#include "artifact/encoding.h"
#include "artifact/format.h"
#include "support/error.h"
#include "support/git_lfs.h"

namespace kiln::artifact {
namespace {

constexpr std::array kKnownTags{kSignatureTag, kStateTag, kVariantTag, kCodeTag, kKernelsTag,
                                kWeightsTag,   kShareTag, kRankTag,    kGpuTag,  kFootprintTag};

/// Code loads whole vectors from the weights.
constexpr int kLeastAlignment = 64;

std::string name_of(const Tag& tag) { return quote({tag.data(), tag.size()}); }

template <typename... Parts>
[[noreturn]] void damaged(const Parts&... parts) {
  fail("the artifact is damaged: ", parts...);
}

/// The sections of a file, each of which lies inside it.
class Table {
 public:
  explicit Table(std::span<const std::byte> file) : file_(file) {
    read_header();
    sections_.resize(header_.section_count);
    std::ranges::copy(file.subspan(sizeof(Header), sections_.size() * sizeof(Section)),
                      reinterpret_cast<std::byte*>(sections_.data()));
    for (const Section& section : sections_) {
      if (section.offset > file.size() || section.bytes > file.size() - section.offset) {
        damaged("section ", name_of(section.tag), " lies outside the file");
      }
      if ((section.flags & kOptional) == 0 && std::ranges::count(kKnownTags, section.tag) == 0) {
        unsupported("the artifact needs a newer version of Kiln, which knows section ", name_of(section.tag));
      }
    }
  }

  std::uint32_t version() const { return header_.version; }

  std::int64_t count(Tag tag) const { return std::ranges::count(sections_, tag, &Section::tag); }

  const Section* find(Tag tag, std::size_t variant) const {
    for (const Section& section : sections_) {
      if (section.tag == tag && section.variant == variant) return &section;
    }
    return nullptr;
  }

  const Section& require(Tag tag, std::size_t variant) const {
    const Section* section = find(tag, variant);
    if (section == nullptr) damaged("it has no section ", name_of(tag));
    return *section;
  }

  std::span<const std::byte> unchecked(const Section& section) const {
    return file_.subspan(section.offset, section.bytes);
  }

  std::span<const std::byte> checked(const Section& section) const {
    const auto bytes = unchecked(section);
    if (checksum(bytes) != section.checksum) damaged("section ", name_of(section.tag), " fails its checksum");
    return bytes;
  }

 private:
  void read_header() {
    if (file_.empty()) fail("the file is empty");
    refuse_lfs_pointer(file_);
    if (!is_artifact(file_)) fail("the file is not a Kiln artifact; `kiln compile` makes one from a model");
    if (file_.size() < sizeof(Header)) fail("the artifact is truncated: it has only ", file_.size(), " bytes");
    std::memcpy(&header_, file_.data(), sizeof(Header));
    if (header_.version > kFormatVersion) {
      unsupported("the artifact has format version ", header_.version, ", and this version of Kiln reads up to ",
                  kFormatVersion, "; upgrade Kiln or compile the model again");
    }
    const std::uint64_t table_end = sizeof(Header) + std::uint64_t{header_.section_count} * sizeof(Section);
    const bool has_table = table_end <= file_.size();
    if (table_end > header_.file_bytes ||
        (has_table && checksum(file_.first(table_end).subspan(kChecksummedFrom)) != header_.checksum)) {
      damaged("its header fails its checksum");
    }
    if (file_.size() < header_.file_bytes) {
      fail("the artifact is truncated: it has ", file_.size(), " of its ", header_.file_bytes, " bytes");
    }
    if (file_.size() > header_.file_bytes) damaged(file_.size() - header_.file_bytes, " bytes follow its end");
  }

  std::span<const std::byte> file_;
  Header header_{};
  std::vector<Section> sections_;
};

void expect_ports(const std::vector<Part>& parts, const std::vector<Port>& ports) {
  for (const auto& [name, starts, has_copies] : parts) {
    const auto port = std::ranges::find(ports, name, &Port::name);
    if (port == ports.end() || port->shape.size() != starts.size())
      damaged("its part of ", quote(name), " fits no port");
  }
}

Signature read_signature(const Table& table) {
  Signature signature;
  decode(table.checked(table.require(kSignatureTag, 0)), signature);
  for (const Port& output : signature.outputs) {
    if (output.alias && *output.alias >= std::ssize(signature.inputs)) {
      damaged("output ", quote(output.name), " overwrites an input that does not exist");
    }
  }
  if (const Section* states = table.find(kStateTag, 0)) decode(table.checked(*states), signature.states);
  for (const auto& [input, output, growth] : signature.states) {
    if (input >= std::ssize(signature.inputs) || output >= std::ssize(signature.outputs) ||
        (growth && growth->axis >= std::ssize(signature.inputs[input].shape))) {
      damaged("its state has a port or an axis that does not exist");
    }
  }
  if (const Section* section = table.find(kShareTag, 0)) {
    Share& share = signature.share.emplace();
    decode(table.checked(*section), share);
    expect_ports(share.inputs, signature.inputs);
    expect_ports(share.outputs, signature.outputs);
  }
  return signature;
}

Variant read_variant(const Table& table, std::size_t index) {
  Code code;
  decode(table.checked(table.require(kVariantTag, index)), code);
  const auto image = table.checked(table.require(kCodeTag, index));
  code.image.assign(image.begin(), image.end());
  if (code.entry_offset >= std::ssize(image)) damaged("its entry point lies outside its code");
  if (const Section* kernels = table.find(kKernelsTag, index)) decode(table.checked(*kernels), code.kernels);
  if (const Section* gpu = table.find(kGpuTag, index)) decode(table.checked(*gpu), code.gpu.emplace());
  if (const Section* own = table.find(kFootprintTag, index)) decode(table.checked(*own), code.footprint.emplace());

  const Section& weights = table.require(kWeightsTag, index);
  if (weights.offset % kWeightAlignment != 0) damaged("its weights are not aligned");
  return {std::move(code), table.unchecked(weights), weights.checksum};
}

std::span<const std::byte> chosen_share(std::span<const std::byte> file, const ChooseRank& choose) {
  const Table table(file);
  const std::int64_t ranks = table.count(kRankTag);
  if (ranks == 0) return file;
  const Section& share = table.require(kRankTag, choose ? choose(ranks) : 0);
  if (share.offset % kWeightAlignment != 0) damaged("its shares are not aligned");
  return table.unchecked(share);
}

Artifact parse(std::span<const std::byte> whole, const std::shared_ptr<const MappedFile>& file, const std::string& name,
               const ChooseRank& choose = {}) try {
  if (reinterpret_cast<std::uintptr_t>(whole.data()) % kLeastAlignment != 0)
    fail("its address must be a multiple of ", kLeastAlignment);
  const std::span<const std::byte> bytes = chosen_share(whole, choose);
  const Table table(bytes);
  Artifact artifact{name, file, bytes, table.version(), read_signature(table)};
  do {
    artifact.variants.push_back(read_variant(table, artifact.variants.size()));
  } while (table.find(kVariantTag, artifact.variants.size()) != nullptr);
  return artifact;
} catch (const Error& error) {
  throw error.within(cat("cannot load ", quote(name)));
}

}  // namespace

bool is_artifact(std::span<const std::byte> bytes) {
  return !bytes.empty() && std::memcmp(bytes.data(), kMagic.data(), std::min(bytes.size(), kMagic.size())) == 0;
}

Artifact read(const std::string& path, const ChooseRank& choose) {
  const auto file = std::make_shared<MappedFile>(path);
  file->prefer_huge_pages();
  return parse(file->bytes(), file, path, choose);
}

Artifact read(int descriptor, const std::string& name) {
  const auto file = std::make_shared<MappedFile>(descriptor, name);
  file->move_to_huge_pages();
  return parse(file->bytes(), file, name);
}

Artifact read(std::span<const std::byte> bytes) { return parse(bytes, nullptr, "the artifact in memory"); }

void check_weights(const Artifact& artifact) try {
  for (const Variant& variant : artifact.variants) {
    if (checksum(variant.weights) != variant.weights_checksum) damaged("its weights do not match their checksum");
  }
} catch (const Error& error) {
  throw error.within(quote(artifact.name));
}

}  // namespace kiln::artifact
