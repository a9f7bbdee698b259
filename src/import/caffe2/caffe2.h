// Caffe2: a predict net, with its init net, each binary or text.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::caffe2 {

bool is_model(std::span<const std::byte> bytes);
Graph read(const ModelFile& file, const ReadOptions& options);
void refuse_weights(const ModelFile& file);

}  // namespace kiln::caffe2
