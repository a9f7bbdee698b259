#include "import/keras/hdf5.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "import/json.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace kiln::keras {
namespace {

constexpr std::string_view kHdf5Magic = "\x89HDF\r\n\x1a\n";
constexpr const char* kReaderName = "kiln-hdf5";

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) fail("cannot open a file for ", kReaderName, ": ", std::strerror(errno));
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int number() const { return number_; }
  void append(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(number_, bytes.data(), bytes.size());
      if (written < 0) fail("cannot copy a file for ", kReaderName, ": ", std::strerror(errno));
      bytes = bytes.subspan(written);
    }
  }
  ModelFile content() const {
    const auto mapped = std::make_shared<const MappedFile>(number_, kReaderName);
    return {mapped->bytes(), mapped};
  }

 private:
  int number_;
};

Descriptor file_in_memory() { return Descriptor(memfd_create(kReaderName, MFD_CLOEXEC)); }

/// Beside the module or the program that this code is in.
std::string reader_path() {
  Dl_info symbol;
  void* found = nullptr;
  dladdr1(kHdf5Magic.data(), &symbol, &found, RTLD_DL_LINKMAP);
  const std::string module = found ? static_cast<const link_map*>(found)->l_name : "";
  std::error_code unresolved;
  return std::filesystem::canonical(module.empty() ? "/proc/self/exe" : module, unresolved).parent_path() / kReaderName;
}

/// Gives the reader `descriptors`, which ascend, as its first ones, and waits for it to end.
void run_reader(std::size_t offset, std::size_t size, const std::array<int, 4>& descriptors) {
  std::array<std::string, 3> words{reader_path(), cat(offset), cat(size)};
  char* const arguments[] = {words[0].data(), words[1].data(), words[2].data(), nullptr};
  // HDF5 takes drivers and plugins from the environment, so it gets only what it may need to start.
  const char* libraries = std::getenv("LD_LIBRARY_PATH");
  std::string setting = cat("LD_LIBRARY_PATH=", libraries ? libraries : "");
  char* const environment[] = {libraries ? setting.data() : nullptr, nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < descriptors.size(); ++i) posix_spawn_file_actions_adddup2(&actions, descriptors[i], i);
  pid_t process = 0;
  const int error = posix_spawn(&process, arguments[0], &actions, nullptr, arguments, environment);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) unsupported("cannot run ", quote(words[0]), ", which reads HDF5 for Kiln: ", std::strerror(error));
  // A process that ignores its children never learns their status, so the reader's output tells how it went.
  while (waitpid(process, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool lies_within(std::span<const std::byte> part, std::span<const std::byte> whole) {
  return std::less_equal()(whole.data(), part.data()) && std::less()(part.data(), whole.data() + whole.size());
}

}  // namespace

bool Hdf5::is_file(std::span<const std::byte> bytes) { return text_of(bytes).starts_with(kHdf5Magic); }

Hdf5::Hdf5(const ModelFile& file, const ModelFile& container) : file_(file) {
  if (!is_file(file.bytes)) fail("it is not an HDF5 file");
  const bool on_disk = container.path && lies_within(file.bytes, container.bytes);
  const Descriptor input = on_disk ? Descriptor(open(container.path->c_str(), O_RDONLY | O_CLOEXEC)) : file_in_memory();
  if (!on_disk) input.append(file.bytes);
  const Descriptor output = file_in_memory();
  const Descriptor errors = file_in_memory();
  const Descriptor unpacked = file_in_memory();
  run_reader(on_disk ? file.bytes.data() - container.bytes.data() : 0, file.bytes.size(),
             {input.number(), output.number(), errors.number(), unpacked.number()});

  const ModelFile listing = output.content();
  if (listing.bytes.empty()) {
    const ModelFile reason = errors.content();
    fail("cannot read the HDF5 file: ", reason.bytes.empty() ? "it is damaged" : text_of(reason.bytes));
  }
  const Datum objects = parse_json(text_of(listing.bytes));
  objects_.insert(objects.fields().begin(), objects.fields().end());
  unpacked_ = unpacked.content();
}

std::vector<std::string> Hdf5::paths() const {
  std::vector<std::string> paths;
  for (const auto& [path, object] : objects_) paths.push_back(path);
  return paths;
}

const Datum& Hdf5::object(const std::string& path) const {
  if (!has(path)) fail("the HDF5 file has no ", quote(path));
  return objects_.at(path);
}

std::vector<std::string> Hdf5::texts(const std::string& path, const std::string& attribute) const {
  const Datum& texts = object(path)["attributes"][attribute];
  return texts.is_null() ? std::vector<std::string>() : texts.texts();
}

Tensor Hdf5::dataset(const std::string& path) const try {
  const Datum& entry = object(path);
  if (entry["dtype"].is_null()) fail("it does not hold numbers");
  // HDF5 has no bfloat16, so Keras stores plain bytes and names their type.
  const std::vector<std::string> declared = texts(path, "dtype");
  const std::string name = declared.empty() ? entry["dtype"].text() : declared[0];
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype) unsupported("its type ", quote(name), " is not supported");

  const ModelFile& home = entry.at("unpacked").flag() ? unpacked_ : file_;
  const Ints shape = entry.at("shape").integers();
  const std::size_t offset = entry.at("offset").integer();
  const std::size_t size = (product(to_shape(shape)) * size_of(*dtype)).value();
  if (offset > home.bytes.size() || size > home.bytes.size() - offset) fail("it lies beyond the end of the file");
  return {*dtype, shape, home.bytes.subspan(offset, size), home.owner};
} catch (const Error& error) {
  throw error.within(cat("the dataset ", quote(path)));
}

}  // namespace kiln::keras
