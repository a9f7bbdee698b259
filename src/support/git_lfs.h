// A clone made without Git LFS has a few lines of text in the place of each large file.
#pragma once

#include <cstddef>
#include <span>

namespace kiln {

/// Fails if `file` is such a pointer.
void refuse_lfs_pointer(std::span<const std::byte> file);

}  // namespace kiln
