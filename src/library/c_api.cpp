// The part of kiln.h that compiles. Its options are the command's, so that there is one list of them.
#include "cli/compile.h"
#include "runtime/c_status.h"

kiln_status kiln_compile(const char* source, const char* output, const char* const* options) {
  using namespace kiln::runtime;
  return attempt([&] {
    std::vector<std::string> words{"compile", "--output", require(output, "output")};
    for (; options != nullptr && *options != nullptr; ++options) words.emplace_back(*options);
    words.insert(words.end(), {"--", require(source, "source")});
    kiln::cli::compile_for_library(words);
  });
}
