#include "import/side_files.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "support/error.h"
#include "support/git_lfs.h"

namespace kiln {
namespace {

namespace fs = std::filesystem;

fs::path real_path(const fs::path& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  if (error) fail("cannot open ", quote(path.string()), ": ", error.message());
  return real;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

std::shared_ptr<const MappedFile> map_weights(const std::string& path) {
  auto file = std::make_shared<const MappedFile>(path);
  try {
    refuse_lfs_pointer(file->bytes());
  } catch (const Error& error) {
    throw error.within(cat("cannot read ", quote(path)));
  }
  return file;
}

}  // namespace

bool SideFiles::has(const std::string& location) const {
  std::error_code missing;
  if (weights_) return !fs::is_directory(*weights_, missing) || fs::exists(fs::path(*weights_) / location, missing);
  return model_path_ && fs::exists(fs::path(*model_path_).parent_path() / location, missing);
}

std::optional<std::string> SideFiles::weights_like(std::string_view suffix, std::string_view prefix) const {
  const std::string usual = cat(fs::path(model_path_.value_or("model")).stem().string(), suffix);
  if (has(usual)) return usual;
  if (!weights_ && !model_path_) return std::nullopt;
  std::error_code unreadable;
  std::set<std::string> names;
  for (const fs::path& entry : fs::directory_iterator(folder(), unreadable)) {
    const std::string name = entry.filename();
    if (name.starts_with(prefix) && name.ends_with(suffix)) names.insert(name);
  }
  if (names.size() <= 1) return names.empty() ? std::nullopt : std::optional(*names.begin());
  std::vector<std::string> quoted;
  std::ranges::transform(names, std::back_inserter(quoted), quote);
  fail("its weights may be any of ", join(quoted), "\n  pass one with weights= or --weights");
}

std::string SideFiles::folder() const {
  return weights_ ? *weights_ : fs::absolute(model_path_.value()).parent_path().string();
}

std::shared_ptr<const MappedFile> SideFiles::open(const std::string& location) {
  if (files_.contains(location)) return files_.at(location);
  const std::string path = resolve(location);
  if (before_opening_) before_opening_(path);
  return files_[location] = map_weights(path);
}

std::string SideFiles::resolve(const std::string& location) const {
  const fs::path relative(location);
  if (location.empty() || location.find('\0') != std::string::npos || relative.is_absolute() ||
      std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    fail("the external data ", quote(location), R"( must be a relative path without "..")");
  }
  if (weights_ && !fs::is_directory(real_path(*weights_))) {
    if (files_.empty() || files_.contains(location)) return *weights_;
    fail("the model has several files of external data, so ", quote(*weights_), " must be their folder");
  }
  if (!weights_ && !model_path_) {
    fail("a model in memory has no folder to find ", quote(location), " in: read it from its file, or give weights=");
  }

  const fs::path real = real_path(folder() / relative);
  // In the Hugging Face cache the model and its data are both links, into one folder of blobs.
  if (!is_within(real, real_path(folder())) &&
      !(model_path_ && is_within(real, real_path(*model_path_).parent_path()))) {
    fail("the external data ", quote(location), " is a link to ", quote(real.string()), ", outside the model's folder");
  }
  return real;
}

}  // namespace kiln
