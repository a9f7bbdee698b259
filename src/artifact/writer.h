// Writing an artifact.
#pragma once

#include "artifact/contents.h"
#include "support/atomic_file.h"

namespace kiln::artifact {

/// Writes `contents` to an empty file, producing one weight at a time. The same contents give the same bytes.
void write(const Contents& contents, const OutputFile& file);

}  // namespace kiln::artifact
