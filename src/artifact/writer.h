// Writing an artifact.
#pragma once

#include "artifact/contents.h"
#include "support/atomic_file.h"

namespace kiln::artifact {

/// Writes `contents` to an empty file, producing one weight at a time. The same contents give the same bytes.
void write(const Contents& contents, const OutputFile& file);

using Append = std::function<void(std::span<const std::byte>)>;
/// Writes the one file of a sharded model. `produce` appends the artifact of each rank in turn.
void write_shares(std::int64_t ranks, const std::function<void(std::int64_t rank, const Append&)>& produce,
                  const OutputFile& file);

}  // namespace kiln::artifact
