#include "import/tensorflow/bundle.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "import/tensorflow/sorted_table.h"
#include "import/tensorflow/tensorflow.h"
#include "import/tensorflow/tensors.h"
#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIndexSuffix = ".index";
constexpr const char* kShardInfix = ".data-";
constexpr const char* kSavedModelPrefix = "variables/variables";

bool is_file(const fs::path& path) {
  std::error_code missing;
  return fs::is_regular_file(path, missing);
}

/// The prefix, relative to `folder`, of the checkpoint that it has as a SavedModel or else of its only one.
std::optional<std::string> prefix_in(const fs::path& folder) {
  if (is_file(folder / cat(kSavedModelPrefix, kIndexSuffix))) return kSavedModelPrefix;
  std::vector<std::string> prefixes;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == kIndexSuffix) prefixes.push_back(entry.path().stem());
  }
  if (prefixes.size() <= 1) return prefixes.empty() ? std::nullopt : std::optional(prefixes[0]);
  std::ranges::sort(prefixes);
  std::ranges::transform(prefixes, prefixes.begin(),
                         [&](const std::string& name) { return quote((folder / name).string()); });
  fail("there are several checkpoints: pass one of ", join(prefixes), " with --weights or weights=");
}

/// The prefix that `name` is, or that of the file of a checkpoint that it is.
std::string prefix_of(const std::string& name) {
  return name.substr(0, name.ends_with(kIndexSuffix) ? name.rfind(kIndexSuffix) : name.rfind(kShardInfix));
}

std::string five_digits(int number) {
  const std::string digits = std::to_string(number);
  return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
}

/// A number as bytes that sort as numbers do: a one for each of its bytes, then a zero and the number itself, and all
/// of that flipped if it is negative.
std::string ordered_code(std::int64_t number) {
  const std::uint64_t magnitude = number < 0 ? ~number : number;
  int size = 1;
  while (size < sizeof magnitude && magnitude >> (7 * size - 1) != 0) ++size;
  const std::uint64_t code = magnitude | (((std::uint64_t{1} << size) - 1) << (7 * size));
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>((number < 0 ? ~code : code) >> (8 * size));
  return bytes;
}

/// The key of one part of a tensor: a zero, the tensor's key, its rank, and a start and a length for each axis.
std::string key_of_part(const Stored& stored) {
  std::istringstream ranges(stored.part.substr(stored.part.rfind(' ') + 1));
  std::string codes;
  char rank = 0;
  for (std::string range; std::getline(ranges, range, ':'); ++rank) {
    std::int64_t start = 0;
    std::int64_t length = -1;
    char comma = 0;
    if (range != "-") std::istringstream(range) >> start >> comma >> length;
    codes += ordered_code(start) + ordered_code(length);
  }
  return '\0' + stored.key + std::string{'\0', '\1', '\1', rank} + codes;
}

}  // namespace

void refuse_relative(const ModelFile& file) {
  const fs::path name = fs::path(file.path.value_or("")).filename();
  if (name == "keras_metadata.pb" || name == "fingerprint.pb") fail("it is one file of a SavedModel: pass its folder");
  if (is_sorted_table(file.bytes) || name.extension() == ".meta" ||
      name.extension().string().starts_with(kShardInfix)) {
    fail("it is part of a TensorFlow checkpoint\n  pass the folder that has saved_model.pb, or a GraphDef with ",
         "the checkpoint as --weights or weights=");
  }
}

Bundle Bundle::open(const ModelFile& model, const ReadOptions& options) {
  if (!options.weights) {
    const auto prefix = model.path ? prefix_in(fs::absolute(*model.path).parent_path()) : std::nullopt;
    if (prefix) return {SideFiles(model, options), *prefix};
    fail("the model has variables, but no checkpoint such as ", kSavedModelPrefix, kIndexSuffix, " lies beside it",
         "\n  pass the folder or the prefix of one with --weights or weights=, or freeze the graph");
  }
  const fs::path given = fs::absolute(*options.weights);
  std::error_code missing;
  const bool is_folder = fs::is_directory(given, missing);
  ReadOptions in_folder = options;
  in_folder.weights = is_folder ? given : given.parent_path();
  const std::optional<std::string> prefix = is_folder ? prefix_in(given) : prefix_of(given.filename());
  if (!prefix || !is_file(fs::path(*in_folder.weights) / (*prefix + kIndexSuffix))) {
    fail("there is no checkpoint at ", quote(*options.weights), "\n  pass its ", kIndexSuffix,
         " file, or the folder that has it");
  }
  return {SideFiles(model, in_folder), *prefix};
}

Bundle::Bundle(SideFiles files, std::string prefix) : files_(std::move(files)), prefix_(std::move(prefix)) {
  const auto index = files_.open(prefix_ + kIndexSuffix);
  try {
    entries_ = read_sorted_table(index->bytes());
    proto::BundleHeader header;
    if (!entries_.contains("") || !header.ParseFromString(entries_[""])) fail("it has no header");
    if (header.endianness() != 0) unsupported("it was written on a big-endian machine");
    shards_ = header.num_shards();
  } catch (const Error& error) {
    throw error.within(cat("cannot read ", quote(prefix_ + kIndexSuffix)));
  }
}

std::optional<Tensor> Bundle::find(const Stored& stored) {
  const auto found = entries_.find(stored.key);
  if (found == entries_.end()) return std::nullopt;
  proto::BundleEntry entry;
  if (!entry.ParseFromString(found->second)) fail("the checkpoint's entry ", quote(stored.key), " is damaged");
  if (!entry.slices().empty()) {
    const auto part = stored.part.empty() ? std::nullopt : find({key_of_part(stored)});
    if (!part) unsupported("the checkpoint has ", quote(stored.key), " in other parts than the model reads it in");
    return part;
  }
  const DType dtype = dtype_named(type_name(entry.dtype()));
  const std::string name = cat(prefix_, kShardInfix, five_digits(entry.shard_id()), "-of-", five_digits(shards_));
  if (!files_.has(name)) {
    fail("the checkpoint lacks its file ", quote(name),
         "\n  restore that, or pass a whole one with --weights or weights=");
  }
  const std::shared_ptr<const MappedFile> shard = files_.open(name);
  const std::span<const std::byte> bytes = shard->bytes();
  const std::size_t offset = entry.offset();
  const std::size_t size = entry.size();
  if (offset > bytes.size() || size > bytes.size() - offset) fail(quote(name), " is truncated, or is not this model's");
  return Tensor(dtype, read_shape(entry.shape()).value_or(Ints()), bytes.subspan(offset, size), shard);
}

}  // namespace kiln::tensorflow
