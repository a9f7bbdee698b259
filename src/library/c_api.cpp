// The part of kiln.h that compiles. Its options are the command's, so that there is one list of them.
#include "cli/compile.h"
#include "plugins/registry.h"
#include "runtime/c_status.h"
#include "support/error.h"

using namespace kiln;
using namespace kiln::runtime;

/// This library and the runtime's each have a registry of plug-ins, so each is given those of the other.
kiln_status kiln_compile(const char* source, const char* output, const char* const* options) {
  const auto load_here = [](const char* path) { return attempt([&] { plugins::load(path); }); };
  if (const kiln_status status = kiln_private_visit_plugins(load_here); status != KILN_OK) return status;
  return attempt([&] {
    const std::string model = require(source, "source");
    std::vector<std::string> words{"compile", model.starts_with('-') ? "./" + model : model, "--output",
                                   require(output, "output")};
    for (; options != nullptr && *options != nullptr; ++options) words.emplace_back(*options);
    cli::compile_for_library(words);
    for (const std::string& path : plugins::loaded()) {
      if (kiln_plugin_load(path.c_str()) != KILN_OK) fail(kiln_last_error());
    }
  });
}
