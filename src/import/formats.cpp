#include "import/formats.h"

#include <algorithm>
#include <filesystem>

#include "import/caffe/caffe.h"
#include "import/caffe2/caffe2.h"
#include "import/coreml/coreml.h"
#include "import/darknet/darknet.h"
#include "import/keras/keras.h"
#include "import/mxnet/mxnet.h"
#include "import/oneflow/oneflow.h"
#include "import/onnx/onnx.h"
#include "import/paddle/paddle.h"
#include "import/pytorch/pytorch.h"
#include "import/tensorflow/tensorflow.h"
#include "import/tflite/tflite.h"
#include "import/zip.h"
#include "support/error.h"
#include "support/git_lfs.h"
#include "support/mapped_file.h"

namespace kiln {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view name;
  /// Whether a file looks like a model. It may still be damaged further on.
  bool (*is_model)(std::span<const std::byte>);
  Graph (*read)(const ModelFile&, const ReadOptions&);
  /// Fails, saying what to do, if a file that is no model is something else that this framework saves. May be null.
  void (*refuse_relative)(const ModelFile&);
  bool has_signatures = false;
};

/// Those with a magic number go first. The others are told by how their writers begin a file.
constexpr Format kFormats[] = {
    {"TFLite", tflite::is_model, tflite::read, nullptr, true},

    {"PyTorch", pytorch::is_model, pytorch::read, pytorch::refuse_relative, true},

    {"Keras", keras::is_model, keras::read, keras::refuse_weights},

    {"Darknet", darknet::is_model, darknet::read, darknet::refuse_weights},
    {"MXNet", mxnet::is_model, mxnet::read, mxnet::refuse_weights},

    // These begin much as an ONNX model does, and their tests look further.
    {"Core ML", coreml::is_model, coreml::read},
    {"TensorFlow", tensorflow::is_model, tensorflow::read, tensorflow::refuse_relative, true},
    {"ONNX", onnx::is_model, onnx::read},

    {"Paddle", paddle::is_model, paddle::read, paddle::refuse_weights},
    {"OneFlow", oneflow::is_model, oneflow::read},
    {"Caffe", caffe::is_model, caffe::read, caffe::refuse_weights},
    {"Caffe2", caffe2::is_model, caffe2::read, caffe2::refuse_weights},
};

/// What frameworks call the graph's file in a folder that they write.
constexpr const char* kGraphFileNames[] = {"saved_model.pb", "saved_model.pbtxt",
                                           "config.json",    "__model__",
                                           "model.mlir",     "Data/com.apple.CoreML/model.mlmodel"};

const Format* format_of(std::span<const std::byte> bytes) {
  const auto* found = std::ranges::find_if(kFormats, [&](const Format& format) { return format.is_model(bytes); });
  return found == std::end(kFormats) ? nullptr : found;
}

bool holds_model(const fs::path& path) try {
  return format_of(MappedFile(path).bytes()) != nullptr;
} catch (const Error&) {
  return false;  // what cannot be opened is not the model that a folder stands for
}

/// In the order of their names.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  std::ranges::sort(entries);
  return entries;
}

std::vector<std::string> models_in(const fs::path& folder) {
  for (const char* name : kGraphFileNames) {
    if (holds_model(folder / name)) return {folder / name};
  }
  std::vector<std::string> models;
  std::ranges::copy_if(entries_of(folder), std::back_inserter(models), holds_model);
  return models;
}

/// Paddle and MXNet save to, and load from, a path without its suffix.
std::string named_by_prefix(const std::string& path) {
  for (const char* suffix : {".json", ".pdmodel", "-symbol.json"}) {
    if (holds_model(path + suffix)) return path + suffix;
  }
  return path;
}

std::string quoted_list(std::vector<std::string> paths) {
  std::ranges::transform(paths, paths.begin(), quote);
  return join(paths);
}

void refuse_relative(const ModelFile& file) {
  for (const Format& format : kFormats) {
    if (format.refuse_relative) format.refuse_relative(file);
  }
}

std::string format_names() {
  std::vector<std::string_view> names;
  for (const Format& format : kFormats) names.push_back(format.name);
  return join(names);
}

/// Says what a folder with no model holds instead: folders that have one, or a file such as weights.
[[noreturn]] void refuse_folder(const fs::path& folder) {
  constexpr const char* kCause = "it is a folder with no model in it";
  std::vector<std::string> inner;
  for (const fs::path& entry : entries_of(folder)) std::ranges::move(models_in(entry), std::back_inserter(inner));
  if (!inner.empty()) fail(kCause, "\n  pass one from a folder inside it: ", quoted_list(inner));
  for (const fs::path& entry : entries_of(folder)) {
    if (std::error_code missing; !fs::is_regular_file(entry, missing)) continue;
    try {
      const MappedFile file(entry);
      if (!file.bytes().empty()) refuse_relative({.bytes = file.bytes(), .path = entry});
    } catch (const Error& error) {
      throw error.within(cat(kCause, ", only ", quote(entry.filename().string())));
    }
  }
  fail(kCause, "\n  pass a model's file, or the folder that holds it; Kiln reads ", format_names());
}

}  // namespace

std::string locate_model(const std::string& path) try {
  std::error_code missing;
  if (!fs::exists(path, missing)) return named_by_prefix(path);
  if (!fs::is_directory(path, missing)) return path;
  std::vector<std::string> models = models_in(path);
  if (models.size() == 1) return models[0];
  if (models.empty()) refuse_folder(path);
  fail("it is a folder with several models in it\n  pass one of ", quoted_list(models));
} catch (const Error& error) {
  throw error.within(cat("cannot read ", quote(path)));
}

Graph import_model(const ModelFile& file, const ReadOptions& options) {
  if (file.bytes.empty()) fail("it is empty");
  if (const Format* format = format_of(file.bytes)) {
    if (options.signature && !format->has_signatures) fail("a signature was named, but ", format->name, " has none");
    return format->read(file, options);
  }
  refuse_lfs_pointer(file.bytes);
  refuse_relative(file);
  fail("it is not a model in a format that Kiln reads: ", format_names(),
       Zip::is_archive(file.bytes) ? "\n  if the archive holds a model's files, unpack it" : "");
}

}  // namespace kiln
