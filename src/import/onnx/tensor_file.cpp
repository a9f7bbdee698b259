#include "import/onnx/tensor_file.h"

#include "import/onnx/tensors.h"
#include "onnx/schema.pb.h"
#include "support/error.h"
#include "support/git_lfs.h"

namespace kiln::onnx {

std::pair<std::string, Tensor> read_tensor_file(const std::string& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  try {
    refuse_lfs_pointer(file->bytes());
    const proto::Tensor tensor = parse_tensor(file->bytes());
    SideFiles external({.path = path}, {});
    return {tensor.name(), read_tensor(tensor, {file->bytes(), file, path}, external)};
  } catch (const Error& error) {
    throw error.within(cat("cannot read ", quote(path)));
  }
}

}  // namespace kiln::onnx
