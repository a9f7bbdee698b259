#include "support/git_lfs.h"

#include <string_view>

#include "support/error.h"

namespace kiln {

void refuse_lfs_pointer(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.starts_with("version https://git-lfs.github.com/spec/")) {
    fail("it is a Git LFS pointer, not the file itself; `git lfs pull` fetches that");
  }
}

}  // namespace kiln
