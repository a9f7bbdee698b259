// The formats that Kiln reads, and telling them apart by their content.
#pragma once

#include <string>

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln {

/// The file to read for `path`: itself or, if it is a folder, the one model in it.
std::string locate_model(const std::string& path);

Graph import_model(const ModelFile& file, const ReadOptions& options);

}  // namespace kiln
