#include "embed/c_library.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <regex>

#include "artifact/host.h"
#include "artifact/signature.h"
#include "embed/header.h"
#include "embed/objects.h"
#include "support/error.h"

namespace kiln::embedded {
std::string_view own_runtime();
/// Empty if the build had no cross-compiler.
std::string_view aarch64_runtime();
}  // namespace kiln::embedded

namespace kiln::embed {
namespace {

/// A program's code reaches its data with offsets of 32 bits.
constexpr std::int64_t kLargestArtifact = 2'000'000'000;

std::string_view runtime_for(const artifact::Artifact& artifact) {
  const std::string& architecture = artifact.variants[0].code.architecture;
  for (const artifact::Variant& variant : artifact.variants) {
    if (variant.code.architecture != architecture)
      fail("a C library is for one architecture, and its targets have two");
  }
  if (architecture == artifact::kHostArchitecture) return embedded::own_runtime();
  if (architecture != "aarch64" || embedded::aarch64_runtime().empty())
    unsupported("this build of Kiln has no runtime for ", quote(architecture),
                "\n  to get that for aarch64, install g++-aarch64-linux-gnu and build Kiln again");
  return embedded::aarch64_runtime();
}

}  // namespace

LibraryFiles::LibraryFiles(const std::string& archive) : archive(archive) {
  const std::filesystem::path path = archive;
  const std::string name = path.filename();
  std::smatch parts;
  if (!std::regex_match(name, parts, std::regex(R"((?:lib|(?!lib))([A-Za-z]\w*)\.a)")))
    fail("a C library is named libNAME.a, where NAME is a C identifier that will start its symbols, not ", quote(name));
  prefix = parts[1];
  if (std::regex_match(prefix, std::regex("kiln", std::regex::icase)))
    fail("the prefix ", quote(prefix), " is that of Kiln's own library");
  header = path.parent_path() / (prefix + ".h");
  std::string first_line;
  if (std::getline(std::ifstream(header), first_line) && first_line != kHeaderMark)
    fail("the library's header would replace ", quote(header), ", which Kiln did not write");
}

void write_c_library(const artifact::Artifact& artifact, const LibraryFiles& files) {
  if (has_peers(artifact.signature)) unsupported("a sharded model cannot be a C library");
  if (std::ssize(artifact.bytes) > kLargestArtifact)
    unsupported("a C library holds at most 2 GB, and the model has ", artifact.bytes.size(), " bytes");
  artifact::check_weights(artifact);
  const Object runtime = with_prefix(runtime_for(artifact), files.prefix);
  const Object model = holding(artifact.bytes, files.prefix + "_artifact", runtime);
  const std::string header = header_for(artifact, files.prefix);
  write_atomically(files.archive, [&](const OutputFile& file) {
    write_archive({{"runtime.o", &runtime}, {"model.o", &model}}, file);
    file.sync();  // so that little can fail between the two renames
    write_atomically(files.header, std::as_bytes(std::span(header)));
  });
}

}  // namespace kiln::embed
