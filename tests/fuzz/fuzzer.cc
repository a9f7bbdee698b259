// Gives libFuzzer's input to the parser that KILN_PARSER names, in the folder KILN_SCRATCH. An Error is a pass.
//
// The input is a list of files. Each is its name, a newline, its content and kSeparator, and the first is the one to
// read. A file named "shapes" has a line for each input that needs one: its name and its sizes.
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "artifact/checksum.h"
#include "artifact/format.h"
#include "artifact/reader.h"
#include "artifact/signature.h"
#include "cli/numpy_files.h"
#include "import/formats.h"
#include "import/json.h"
#include "import/onnx/tensor_file.h"
#include "ir/verifier.h"
#include "ops/registry.h"
#include "quantize/recipe.h"
#include "support/error.h"
#include "tune/records.h"

namespace kiln {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSeparator = "\n--8<--\n";

/// A copy on the heap, where the sanitizer sees a read past its end.
std::shared_ptr<std::vector<std::byte>> content_of(const std::string& path) {
  const MappedFile file(path);
  return std::make_shared<std::vector<std::byte>>(file.bytes().begin(), file.bytes().end());
}

void read_model(const std::string& path) {
  ReadOptions options;
  std::ifstream shapes("shapes");
  for (std::string line, name; std::getline(shapes, line);) {
    std::istringstream words(line);
    words >> name;
    for (std::uint16_t size = 0; words >> size;) options.shapes[name].emplace_back(std::int64_t{size});
  }
  const auto bytes = content_of(path);
  verify(import_model({*bytes, bytes, path}, options));
}

/// The checksums are put right first, or no change would get past them.
void read_artifact(const std::string& path) {
  using namespace artifact;
  std::vector<std::byte> bytes = *content_of(path);
  if (bytes.size() < sizeof(Header)) return;
  auto& header = *reinterpret_cast<Header*>(bytes.data());
  const std::size_t count =
      std::min<std::size_t>(header.section_count, (bytes.size() - sizeof header) / sizeof(Section));
  for (Section& section : std::span(reinterpret_cast<Section*>(&header + 1), count)) {
    if (section.offset <= bytes.size() && section.bytes <= bytes.size() - section.offset)
      section.checksum = checksum(std::span(bytes).subspan(section.offset, section.bytes));
  }
  header.file_bytes = bytes.size();
  header.checksum = checksum(std::span(bytes).first(sizeof header + count * sizeof(Section)).subspan(kChecksummedFrom));
  std::ofstream(path) << text_of(bytes);
  const Artifact artifact = read(path);
  for (const Port& port : without_state(artifact.signature).outputs) type_of(port);
}

const std::map<std::string, void (*)(const std::string&)> kParsers{
    {"model", read_model},
    {"artifact", read_artifact},
    {"ir", [](const std::string& path) { ops::parse(text_of(*content_of(path))); }},
    {"npy", [](const std::string& path) { cli::decode_npy(*content_of(path)); }},
    {"npz", [](const std::string& path) { cli::read_npz(path); }},
    {"tensor", [](const std::string& path) { onnx::read_tensor_file(path); }},
    {"recipe", [](const std::string& path) { quantize::read_recipe(path); }},
    {"records", [](const std::string& path) { tune::read_records(path, find_target("x86-64-v3")); }},
};

bool stays_inside(const std::string& name) {
  return !name.empty() && name.size() < 200 && name[0] != '/' && name.find("..") == std::string::npos &&
         name.find('\0') == std::string::npos;
}

/// Gives the name of the first.
std::string unpack(std::string_view input) {
  for (const fs::directory_entry& old : fs::directory_iterator(".")) fs::remove_all(old);
  std::string first;
  for (std::size_t end = 0; (end = input.find(kSeparator)) != std::string_view::npos;
       input.remove_prefix(end + kSeparator.size())) {
    const std::string name(input.substr(0, input.find('\n')));
    if (!stays_inside(name) || name.size() >= end) continue;
    if (first.empty()) first = name;
    std::error_code in_the_way;
    fs::create_directories(fs::path(name).parent_path(), in_the_way);
    std::ofstream(name) << input.substr(name.size() + 1, end - name.size() - 1);
  }
  return first;
}

}  // namespace
}  // namespace kiln

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto kParser = kiln::kParsers.at(std::getenv("KILN_PARSER"));
  std::filesystem::current_path(std::getenv("KILN_SCRATCH"));
  try {
    kParser(kiln::unpack({reinterpret_cast<const char*>(data), size}));
  } catch (const kiln::Error&) {
    return 0;
  }
  return 0;
}
