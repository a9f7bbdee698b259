// Reading an artifact.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "artifact/contents.h"
#include "support/mapped_file.h"

namespace kiln::artifact {

struct Variant {
  Code code;
  std::span<const std::byte> weights;  // in the mapped file, aligned to a page
  std::uint64_t weights_checksum;      // not checked at load, since that would read every weight
};

/// An artifact whose structure and checksums have been checked. Copies share the mapped file.
struct Artifact {
  std::string name;  // for messages
  std::shared_ptr<const MappedFile> file;
  std::span<const std::byte> bytes;  // all of the file, or one rank's share
  std::uint32_t version;
  Signature signature;
  std::vector<Variant> variants;  // best first; never empty
};

/// Whether a file that holds `bytes` is meant to be an artifact, whole or not.
bool is_artifact(std::span<const std::byte> bytes);

/// Picks one of the ranks of a sharded model.
using ChooseRank = std::function<std::int64_t(std::int64_t ranks)>;

/// Each fails, naming the cause, if the file is missing, foreign, truncated, damaged or too new. Of a sharded model it
/// reads one share, by default the first.
Artifact read(const std::string& path, const ChooseRank& choose = {});
Artifact read(int descriptor, const std::string& name);
/// The caller keeps `bytes` alive.
Artifact read(std::span<const std::byte> bytes);

/// Reads every weight, and fails if they do not match their checksums.
void check_weights(const Artifact& artifact);

}  // namespace kiln::artifact
