#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "artifact/checksum.h"
#include "artifact/encoding.h"
#include "artifact/format.h"
#include "artifact/host.h"
#include "artifact/reader.h"
#include "artifact/signature.h"
#include "artifact/writer.h"
#include "support/testing.h"

namespace kiln::artifact {
namespace {

using Bytes = std::vector<std::byte>;

PendingWeight filled(std::int64_t offset, std::int64_t bytes, int value) {
  return {offset, bytes, [value](std::span<std::byte> weight) { weight[0] |= static_cast<std::byte>(value); }};
}

Contents sample() {
  const Code code{"baseline", std::string(kHostArchitecture), {}, Bytes(9, std::byte{7}), 4,
                  true,       {{"tile", {"a", "b"}}}};
  Contents contents{{{{"x", DType::kFloat32, {"batch", 3}}}, {{"y", DType::kInt8, {}, 0}}}};
  contents.variants = {{code, {filled(0, 2, 1)}}, {code, {filled(0, 3, 2), filled(64, 5, 4)}}};
  contents.variants[0].code.target = "future";
  contents.variants[0].code.features = {"avx9000"};
  return contents;
}

Bytes bytes_of(const Contents& contents) {
  const OutputFile file = OutputFile::in_memory("sample");
  write(contents, file);
  const MappedFile mapped(file.descriptor(), "sample");
  return {mapped.bytes().begin(), mapped.bytes().end()};
}

Artifact load(std::span<const std::byte> bytes) {
  const OutputFile file = OutputFile::in_memory("sample");
  file.write(0, bytes);
  return read(file.descriptor(), "sample");
}

/// The sample as another writer might have made it: with a changed row of the table, under a valid checksum.
Bytes with_section(Tag tag, const std::function<void(Section&)>& change) {
  Bytes bytes = bytes_of(sample());
  auto* header = reinterpret_cast<Header*>(bytes.data());
  const std::span table(reinterpret_cast<Section*>(header + 1), header->section_count);
  change(*std::ranges::find(table, tag, &Section::tag));
  header->checksum = checksum(std::span(bytes).first(sizeof(Header) + table.size_bytes()).subspan(kChecksummedFrom));
  return bytes;
}

TEST(Artifact, ReadsBackWhatWasWritten) {
  const Artifact artifact = load(bytes_of(sample()));
  EXPECT_EQ(artifact.signature.inputs.at(0).name, "x");
  EXPECT_EQ(type_of(artifact.signature.inputs.at(0)), "float32[batch, 3]");
  EXPECT_EQ(artifact.signature.outputs.at(0).alias, 0);
  ASSERT_EQ(artifact.variants.size(), 2);
  const auto& [code, weights, weights_checksum] = artifact.variants[1];
  EXPECT_EQ(code.image, Bytes(9, std::byte{7}));
  EXPECT_EQ(code.entry_offset, 4);
  EXPECT_TRUE(code.guard_pages);
  EXPECT_EQ(code.kernels.at(0).sources, (std::vector<std::string>{"a", "b"}));

  Bytes expected(69);
  expected[0] = std::byte{2};
  expected[64] = std::byte{4};
  EXPECT_EQ(Bytes(weights.begin(), weights.end()), expected);
  EXPECT_EQ(weights_checksum, checksum(expected));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(weights.data()) % kWeightAlignment, 0);
}

// Artifacts outlive releases. If this fails, the bytes of version 1 have changed, and old files may no longer load.
TEST(Artifact, TheFormatIsFrozen) {
  Contents contents = sample();
  for (PendingVariant& variant : contents.variants) variant.code.architecture = "x86_64";
  EXPECT_EQ(checksum(bytes_of(contents)), 15183710708192711459U);
}

TEST(Artifact, EveryTruncationIsNamed) {
  const Bytes bytes = bytes_of(sample());
  EXPECT_TRUE(refused([] { load({}); }, "empty"));
  for (std::size_t size = 1; size < bytes.size(); size += size < 512 ? 1 : 61) {
    ASSERT_TRUE(refused([&] { load(std::span(bytes).first(size)); }, "\"sample\": the artifact is truncated")) << size;
  }
}

TEST(Artifact, EveryFlippedByteBeforeTheWeightsIsRefused) {
  Contents contents = sample();
  contents.variants.pop_back();
  Bytes bytes = bytes_of(contents);
  const Section& last_checked = reinterpret_cast<const Section*>(bytes.data() + sizeof(Header))[3];
  const std::size_t end = last_checked.offset + last_checked.bytes;
  for (std::size_t i = 0; i < end; ++i) {
    bytes[i] ^= std::byte{0x81};
    ASSERT_THROW(load(bytes), Error) << i;
    bytes[i] ^= std::byte{0x81};
  }
}

TEST(Artifact, MalformedRecordsAreRefusedEvenUnderAValidChecksum) {
  const Bytes whole = encode(sample().signature);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    Signature signature;
    ASSERT_THROW(decode(std::span(whole).first(size), signature), Error) << size;
  }
  EXPECT_TRUE(refused([] { load(with_section(kCodeTag, [](Section& s) { s.bytes = -1; })); }, "outside the file"));
  EXPECT_TRUE(refused([] { load(with_section(kCodeTag, [](Section& s) { s.variant = 9; })); }, "no section \"CODE\""));
  Contents contents = sample();
  contents.signature.outputs[0].alias = 1;
  EXPECT_TRUE(refused([&] { load(bytes_of(contents)); }, "does not exist"));
}

TEST(Artifact, StateMustNameWhatExists) {
  Contents contents = sample();
  contents.signature.states = {{0, 0, {{1, true}}}};
  EXPECT_TRUE(load(bytes_of(contents)).signature.states.at(0).growth.value().stored_last);
  for (const State& state : {State{1, 0}, State{0, 1}, State{0, 0, {{2, false}}}}) {
    contents.signature.states = {state};
    EXPECT_TRUE(refused([&] { load(bytes_of(contents)); }, "does not exist"));
  }
}

TEST(Artifact, AnUnknownSectionIsSkippedOnlyIfOptional) {
  const auto rename = [](Section& section) { section.tag = {'N', 'E', 'X', 'T'}; };
  EXPECT_TRUE(load(with_section(kKernelsTag, rename)).variants[0].code.kernels.empty());
  EXPECT_TRUE(refused([&] { load(with_section(kCodeTag, rename)); }, "\"NEXT\"", Error::Kind::kUnsupported));
}

TEST(Artifact, ANewerVersionAForeignFileAndAMissingOneAreNamed) {
  Bytes bytes = bytes_of(sample());
  reinterpret_cast<Header*>(bytes.data())->version = kFormatVersion + 1;
  EXPECT_TRUE(refused([&] { load(bytes); }, "format version 2", Error::Kind::kUnsupported));
  EXPECT_TRUE(refused([] { load(Bytes(100, std::byte{'a'})); }, "not a Kiln artifact"));
  EXPECT_TRUE(refused([] { read("no/such.kiln"); }, "No such file"));
}

TEST(Artifact, TheFirstVariantThatTheCpuSupportsIsChosen) {
  Artifact artifact = load(bytes_of(sample()));
  EXPECT_EQ(variant_for_host(artifact).code.target, "baseline");
  artifact.variants[1].code.architecture = "riscv64";
  EXPECT_TRUE(refused([&] { variant_for_host(artifact); },
                      "\"future\" needs \"avx9000\"\n  its code for \"baseline\" needs architecture \"riscv64\"",
                      Error::Kind::kUnsupported));
}

TEST(AtomicFile, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const TemporaryFolder folder;
  const std::string path = folder / "model.kiln";
  Contents contents = sample();
  const auto save = [&] { write_atomically(path, [&](const OutputFile& file) { write(contents, file); }); };
  save();
  contents.variants[1].weights[1].produce = [](auto) { fail("cancelled"); };
  EXPECT_TRUE(refused(save, "cancelled"));
  EXPECT_EQ(read(path).variants.size(), 2);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(AtomicFile, FollowsALinkAndRefusesWhatIsNotAFile) {
  const TemporaryFolder folder;
  write_atomically(folder / "real", Bytes(1));
  std::filesystem::create_symlink("real", folder / "link");
  write_atomically(folder / "link", Bytes(2));
  EXPECT_EQ(std::filesystem::file_size(folder / "real"), 2);
  EXPECT_TRUE(refused([&] { write_atomically(folder.path(), Bytes(1)); }, "not a regular file"));
  EXPECT_TRUE(refused([&] { write_atomically(folder / "absent/file", Bytes(1)); }, "No such file"));
}

}  // namespace
}  // namespace kiln::artifact
