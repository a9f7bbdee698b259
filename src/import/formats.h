// The formats that Kiln reads, and telling them apart by their content.
#pragma once

#include <string>

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln {

/// The file to read for `path`: itself, the one model in it if it is a folder, or the model whose prefix it is.
std::string locate_model(const std::string& path);

Graph import_model(const ModelFile& file, const ReadOptions& options);

}  // namespace kiln
