#include "import/paddle/weights.h"

#include <algorithm>
#include <filesystem>

#include "import/byte_cursor.h"
#include "import/json.h"
#include "import/paddle/paddle.h"
#include "paddle/schema.pb.h"
#include "support/error.h"

namespace kiln::paddle {
namespace {

constexpr const char* kHowToExport =
    "\n  load it in Paddle, call paddle.jit.save(layer, \"model\", input_spec=[...]), and pass the model.json or "
    "model.pdmodel that this writes beside model.pdiparams";

bool is_pickle(std::span<const std::byte> bytes) { return text_of(bytes).starts_with('\x80'); }

Tensor next_tensor(ByteCursor& cursor) {
  const auto expect_version = [&] {
    if (cursor.number<std::uint32_t>() != 0) fail("what is there is not a tensor");
  };
  expect_version();
  // The offsets of a batch of sequences, which a weight has no use for.
  for (auto levels = cursor.number<std::uint64_t>(); levels > 0; --levels) cursor.take(cursor.number<std::uint64_t>());
  expect_version();
  const std::span header = cursor.take(cursor.number<std::uint32_t>());
  proto::TensorType type;
  if (!type.ParseFromArray(header.data(), header.size())) fail("its header is damaged");
  const std::optional<DType> dtype = numbered_type(type.element_type());
  if (!dtype) unsupported("its element type ", type.element_type(), " is not supported");
  return cursor.tensor(*dtype, {type.extents().begin(), type.extents().end()});
}

bool is_as_declared(const Tensor& tensor, const Variable& declared) {
  const auto agree = [](std::int64_t found, std::int64_t extent) { return extent < 0 || found == extent; };
  // Versions disagree on whether a scalar has the shape [1].
  const bool is_scalar = tensor.size() == 1 && declared.shape.empty();
  return tensor.dtype() == declared.dtype && (is_scalar || std::ranges::equal(tensor.shape(), declared.shape, agree));
}

}  // namespace

Weights::Weights(const Program& program, const ModelFile& model, const ReadOptions& options)
    : program_(program), files_(model, options), stem_(std::filesystem::path(model.path.value_or("model")).stem()) {}

Tensor Weights::get(const std::string& name) {
  if (tensors_.empty()) read_all();
  const Tensor& tensor = tensors_.at(name);
  const Variable& declared = program_.variables.at(name);
  if (!is_as_declared(tensor, declared)) {
    fail("the weights are not this program's: ", quote(name), " is ", tensor.dtype(), tensor.shape(), ", not ",
         declared.dtype.value_or(tensor.dtype()), declared.shape,
         "\n  pass the .pdiparams file that was saved with it, with weights= or --weights");
  }
  return tensor;
}

void Weights::read_all() {
  const std::string usual = stem_ + ".pdiparams";
  if (files_.has(usual)) return read_file(usual, program_.weights);
  // Paddle 1 left the name to its user, and these are the ones that its own tools chose.
  for (const char* location : {"__params__", "params", "__variables__"}) {
    if (files_.has(location)) return read_file(location, program_.weights);
  }
  if (!files_.has(*program_.weights.begin())) {
    fail("the program's weights are missing: put ", quote(usual),
         " beside it, or pass that file with weights= or --weights",
         files_.has(stem_ + ".pdparams")
             ? cat("\n  the .pdparams file that is there is a pickle for training", kHowToExport)
             : "");
  }
  for (const std::string& name : program_.weights) read_file(name, {name});
}

void Weights::read_file(const std::string& location, const std::set<std::string>& names) {
  const std::string path = quote(files_.resolve(location));
  const std::shared_ptr<const MappedFile> file = files_.open(location);
  if (is_pickle(file->bytes()))
    fail(path, " is a pickle, as .pdparams files are, and not a .pdiparams file", kHowToExport);
  const char* advice = "\n  pass the whole .pdiparams file that was saved with the program, with weights= or --weights";
  ByteCursor cursor(file);
  for (const std::string& name : names) {
    try {
      tensors_.emplace(name, next_tensor(cursor));
    } catch (const Error& error) {
      fail("cannot read the weight ", quote(name), " from ", path, ": ", error.what(), advice);
    }
  }
  if (cursor.bytes_left() > 0) fail(path, " holds more than the program's ", names.size(), " weights", advice);
}

void refuse_weights(const ModelFile& file) {
  const std::string_view content = text_of(file.bytes);
  // paddle.save ends the state of a layer with a table of this name.
  if (is_pickle(file.bytes) && (file.path.value_or("").ends_with(".pdparams") ||
                                content.rfind("StructuredToParameterName@@") != std::string_view::npos)) {
    fail("it is a pickle of Paddle's weights, with no program", kHowToExport);
  }
  // Two versions and a count of levels, all zero, then the length of a short header and its first field.
  constexpr std::size_t kZeros = 16;
  constexpr std::string_view kAfterLength("\0\0\0\x08", 4);
  if (content.find_first_not_of('\0') == kZeros && content.substr(kZeros + 1).starts_with(kAfterLength)) {
    fail(
        "it holds the weights of a Paddle model\n  pass the program that lies beside it: a .json, .pdmodel or "
        "__model__ file");
  }
}

}  // namespace kiln::paddle
