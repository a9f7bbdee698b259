// The other files that PyTorch's users save. Each is told by its first bytes or by the names of its members.
#include <algorithm>

#include "import/json.h"
#include "import/pytorch/pytorch.h"
#include "import/zip.h"
#include "support/error.h"

namespace kiln::pytorch {
namespace {

/// Before version 1.6, torch.save began with a pickle of this number.
constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
/// A pickle of a model names a module of PyTorch's within this many bytes.
constexpr std::size_t kPickleHead = 1 << 16;

constexpr const char* kExportLines = R"(
    program = torch.export.export(model.eval(), (example_input,))
    torch.export.save(program, "model.pt2"))";

bool is_pickle(std::string_view text) {
  const std::string_view head = text.substr(0, kPickleHead);
  return head.starts_with('\x80') && (head.find(kLegacyMagic) != head.npos || head.find("torch.") != head.npos);
}

/// It begins with the length of a JSON object, in eight bytes, and then that object.
bool is_safetensors(std::string_view text) {
  constexpr std::size_t kLengthBytes = 8;
  return text.size() > kLengthBytes && text[kLengthBytes - 1] == 0 && text[kLengthBytes] == '{' &&
         text.substr(0, kPickleHead).find("\"data_offsets\"") != text.npos;
}

bool has_member(const ModelFile& file, std::string_view ending) {
  if (!Zip::is_archive(file.bytes)) return false;
  const Zip zip(file);
  return std::ranges::any_of(zip.names(), [&](const std::string& name) { return name.ends_with(ending); });
}

}  // namespace

void refuse_relative(const ModelFile& file) {
  if (has_member(file, "/constants.pkl")) {
    unsupported(
        R"(it is TorchScript, and Kiln reads the .pt2 archives of torch.export; if you trust the file, convert it
    from torch._export.converter import TS2EPConverter
    from torch.jit._serialization import load
    program = TS2EPConverter(load("model.pt").eval(), (example_input,)).convert()
    torch.export.save(program, "model.pt2")
  or better, export the model that it was made from)",
        kExportLines);
  }
  if (has_member(file, "/data.pkl") || is_pickle(text_of(file.bytes))) {
    unsupported(R"(it is a pickled PyTorch model or state dict, and Kiln opens no pickle; export the model
    model.load_state_dict(torch.load("model.pt"))  # for a state dict: build the model first
    model = torch.load("model.pt", weights_only=False)  # or for a whole model, if you trust the file)",
                kExportLines);
  }
  if (is_safetensors(text_of(file.bytes))) {
    unsupported(R"(it is a safetensors file, which has weights but no graph; build the model in PyTorch and export it
    model.load_state_dict(safetensors.torch.load_file("model.safetensors")))",
                kExportLines);
  }
}

}  // namespace kiln::pytorch
