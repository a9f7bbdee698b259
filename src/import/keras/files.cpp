#include "import/keras/files.h"

#include <cstdio>
#include <filesystem>

#include "import/json.h"
#include "import/keras/keras.h"
#include "import/side_files.h"
#include "import/zip.h"
#include "support/error.h"

namespace kiln::keras {
namespace {

constexpr const char* kArchitectureMember = "config.json";
constexpr const char* kMetadataMember = "metadata.json";
constexpr const char* kWeightsMember = "model.weights.h5";
constexpr const char* kArchitectureAttribute = "model_config";
/// Where a zip archive has the name of its first member.
constexpr std::size_t kFirstNameOffset = 30;
/// In whichever order its fields are, an architecture has named a class by then.
constexpr std::size_t kJsonOpening = 4096;

bool has_text(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool is_keras_archive(std::span<const std::byte> bytes) try {
  if (!Zip::is_archive(bytes)) return false;
  // The first name tells even an archive that is cut short.
  if (text_of(bytes).find(kMetadataMember) == kFirstNameOffset) return true;
  const Zip zip({bytes});
  return zip.has(kArchitectureMember) && zip.has(kWeightsMember);
} catch (const Error&) {
  return false;
}

bool is_architecture(std::span<const std::byte> bytes) {
  const std::string_view opening = text_of(bytes).substr(0, kJsonOpening);
  return opening.starts_with('{') && has_text(opening, R"("class_name")") && has_text(opening, R"("config")");
}

Version parse_version(const std::string& text) {
  Version version;
  if (std::sscanf(text.c_str(), "%4d.%4d", &version.major, &version.minor) != 2) {
    fail("the version of Keras, ", quote(text), ", is not a version");
  }
  if (version.major < 2) {
    unsupported("Keras ", quote(text), " saved it, and Kiln reads what Keras 2 and 3 save",
                "\n  load it in Keras 2.2, which still reads the older layers, and save it again");
  }
  return version;
}

std::string root_text(const Hdf5& file, const std::string& attribute) {
  const std::vector<std::string> texts = file.texts("", attribute);
  return texts.empty() ? "" : texts[0];
}

/// The weights in an archive or an HDF5 file.
Hdf5 weights_in(const ModelFile& file) {
  return {Zip::is_archive(file.bytes) ? Zip(file).member(kWeightsMember) : file, file};
}

Hdf5 weights_beside(const ModelFile& file, const ReadOptions& options) {
  SideFiles side_files(file, options);
  const std::string stem = std::filesystem::path(file.path.value_or("model")).stem();
  std::vector<std::string> names{stem + ".weights.h5", stem + ".h5", stem + "_weights.h5"};
  if (stem == "config" || options.weights) names.insert(names.begin(), kWeightsMember);
  for (const std::string& name : names) {
    if (!side_files.has(name)) continue;
    const std::string path = side_files.resolve(name);
    const std::shared_ptr<const MappedFile> mapped = side_files.open(name);
    try {
      return weights_in({mapped->bytes(), mapped, path});
    } catch (const Error& error) {
      throw Error(error.kind(), cat("the weights ", quote(path), ": ", error.what(),
                                    "\n  pass the one file that model.save_weights(\"NAME.weights.h5\") writes"));
    }
  }
  fail("it is the architecture of a Keras model, and its weights are missing: there is no ", quote(names[0]),
       "\n  pass the .h5 file that holds them with --weights or weights=");
}

Saved open_archive(const ModelFile& file, const ReadOptions& options) {
  const Zip zip(file);
  const Datum metadata = parse_json(text_of(zip.member(kMetadataMember).bytes));
  return {parse_json(text_of(zip.member(kArchitectureMember).bytes)),
          parse_version(metadata.at("keras_version").text()), "",
          options.weights ? weights_beside(file, options) : Hdf5(zip.member(kWeightsMember), file), zip};
}

[[noreturn]] void refuse_weights_alone() {
  fail("it holds weights, but no architecture",
       "\n  pass the .keras or .h5 file that model.save() writes, or the JSON of model.to_json() with this file as "
       "--weights or weights=");
}

Saved open_hdf5(const ModelFile& file, const ReadOptions& options) {
  const Hdf5 content(file, file);
  const std::string architecture = root_text(content, kArchitectureAttribute);
  if (architecture.empty()) refuse_weights_alone();
  return {parse_json(architecture), parse_version(root_text(content, "keras_version")), root_text(content, "backend"),
          options.weights ? weights_beside(file, options) : content};
}

/// Keras 2 says in the JSON, and the folder form of an archive beside it. Otherwise the way it is written tells.
Version version_of_architecture(const ModelFile& file, const Datum& architecture, const ReadOptions& options) {
  if (!architecture["keras_version"].is_null()) return parse_version(architecture["keras_version"].text());
  SideFiles folder(file, {.before_opening = options.before_opening});
  if (folder.has(kMetadataMember)) {
    const Datum metadata = parse_json(text_of(folder.open(kMetadataMember)->bytes()));
    if (!metadata["keras_version"].is_null()) return parse_version(metadata["keras_version"].text());
  }
  return has_text(text_of(file.bytes), R"("batch_input_shape")") ? Version{2, 0} : kLatestKeras;
}

Saved open_architecture(const ModelFile& file, const ReadOptions& options) {
  const Datum architecture = parse_json(text_of(file.bytes));
  const Version version = version_of_architecture(file, architecture, options);
  const Hdf5 weights = weights_beside(file, options);
  return {architecture, version, root_text(weights, "backend"), weights};
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) {
  if (Hdf5::is_file(bytes)) return has_text(text_of(bytes), kArchitectureAttribute);
  return is_keras_archive(bytes) || is_architecture(bytes);
}

void refuse_weights(const ModelFile& file) {
  if (!Hdf5::is_file(file.bytes)) return;
  const Hdf5 undamaged(file, file);
  refuse_weights_alone();
}

Saved open_saved(const ModelFile& file, const ReadOptions& options) {
  if (Hdf5::is_file(file.bytes)) return open_hdf5(file, options);
  return Zip::is_archive(file.bytes) ? open_archive(file, options) : open_architecture(file, options);
}

}  // namespace kiln::keras
