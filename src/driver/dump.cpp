#include "driver/dump.h"

#include <filesystem>

#include "support/atomic_file.h"
#include "support/error.h"

namespace kiln {

Dump::Dump(std::optional<std::string> folder) : folder_(std::move(folder)) {
  std::error_code error;
  if (folder_) std::filesystem::create_directories(*folder_, error);
  if (error) fail("cannot make the folder ", quote(*folder_), ": ", error.message());
}

std::vector<std::string> Dump::files_in(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code missing;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder, missing)) {
    const std::string name = path.filename();
    if (name.find('-') == 2 && name.find_first_not_of("0123456789") == 2) files.push_back(path);
  }
  return files;
}

void Dump::write(std::string_view stage, std::string_view extension, const std::string& text) {
  const std::string name = cat(count_ < 10 ? "0" : "", count_, "-", stage, ".", extension);
  ++count_;
  write_atomically(cat(*folder_, "/", name), std::as_bytes(std::span(text)));
}

}  // namespace kiln
