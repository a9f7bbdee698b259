// `kiln-hdf5 OFFSET SIZE` lists the HDF5 file that is that range of its standard input, for import/keras/hdf5.h.
//
// It is a program of its own because the library crashes and loops on damaged files, follows a file's references to
// other files, is not always thread-safe, and brings dozens of libraries that a process with h5py in it has already.
//
// The standard output gets JSON, with a field for the path of each group and dataset. That holds its `attributes` of
// text, and for a dataset of numbers its `dtype`, `shape` and `offset`. The offset is within the file or, if the
// dataset is `unpacked`, within what descriptor 3 gets. The standard error gets the reason for a failure.
#include <hdf5.h>
#include <hdf5_hl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace {

using Json = nlohmann::json;

constexpr int kUnpackedDescriptor = 3;
/// Deflate cannot do better, so a file that claims more is damaged.
constexpr std::size_t kGreatestCompression = 1100;
/// Several times what a file needs, even if all of it is compressed.
constexpr rlim_t kSeconds = 5;
constexpr rlim_t kBytesPerSecond = 4 << 20;
constexpr rlim_t kMemory = 1 << 30;
constexpr rlim_t kMemoryPerByte = 16;

struct Listing {
  Json objects;
  std::FILE* unpacked;
  /// How many more bytes may be unpacked.
  std::size_t allowance;
};

[[noreturn]] void stop(const char* reason) {
  std::fputs(reason, stderr);
  _exit(EXIT_FAILURE);
}

template <typename Result>
Result checked(Result result) {
  if (result < 0) stop("it is damaged or cut short");
  return result;
}

/// An identifier that is open for as long as this lives.
class Handle {
 public:
  Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

std::vector<std::string> read_texts(hid_t attribute, hid_t type) {
  const std::size_t count = checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
  if (count == 0) return {};
  if (checked(H5Tis_variable_str(type))) {
    std::vector<const char*> texts(count);
    checked(H5Aread(attribute, type, static_cast<void*>(texts.data())));
    std::ranges::replace(texts, static_cast<const char*>(nullptr), +"");
    return {texts.begin(), texts.end()};
  }
  const std::size_t width = H5Tget_size(type);
  std::vector<char> padded(count * width);
  checked(H5Aread(attribute, type, padded.data()));
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < count; ++i) texts.emplace_back(&padded[i * width], strnlen(&padded[i * width], width));
  return texts;
}

herr_t list_attribute(hid_t object, const char* name, const H5A_info_t*, void* attributes) {
  const Handle attribute = H5Aopen(object, name, H5P_DEFAULT);
  const Handle type = H5Aget_type(attribute);
  if (H5Tget_class(type) == H5T_STRING) (*static_cast<Json*>(attributes))[name] = read_texts(attribute, type);
  return 0;
}

Json describe_object(hid_t object) {
  Json attributes = Json::object();
  checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, list_attribute, &attributes));
  return {{"attributes", attributes}};
}

/// As NumPy names it. Empty for what is not a number or plain bytes.
std::string type_name(hid_t type) {
  const std::string bits = std::to_string(8 * H5Tget_size(type));
  switch (H5Tget_class(type)) {
    case H5T_FLOAT: return "float" + bits;
    case H5T_INTEGER: return (H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int") + bits;
    case H5T_OPAQUE: return "void" + bits;
    default: return "";
  }
}

/// Appends the elements to what is unpacked, and gives their offset there.
long unpack(hid_t dataset, hid_t type, Listing& listing) {
  const std::size_t count = checked(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
  if (count > listing.allowance / H5Tget_size(type)) stop("it claims more data than it can hold");
  std::vector<char> bytes(count * H5Tget_size(type));
  listing.allowance -= bytes.size();
  const Handle little_endian = H5Tcopy(type);
  if (H5Tget_order(type) == H5T_ORDER_BE) checked(H5Tset_order(little_endian, H5T_ORDER_LE));
  if (H5Dread(dataset, little_endian, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()) < 0) {
    stop("a dataset is damaged, or compressed by a plugin");
  }
  const long offset = std::ftell(listing.unpacked);
  if (std::fwrite(bytes.data(), 1, bytes.size(), listing.unpacked) != bytes.size())
    stop("there is no room to unpack it");
  return offset;
}

void describe_dataset(hid_t dataset, Json& entry, Listing& listing) {
  const Handle creation = H5Dget_create_plist(dataset);
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0) {
    stop("it keeps a dataset in another file");
  }
  const Handle type = H5Dget_type(dataset);
  if (type_name(type).empty()) return;
  const Handle space = H5Dget_space(dataset);
  std::vector<hsize_t> shape(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
  const haddr_t offset = H5Dget_offset(dataset);
  const bool in_place = offset != HADDR_UNDEF && H5Tget_order(type) != H5T_ORDER_BE;
  entry["dtype"] = type_name(type);
  entry["shape"] = shape;
  entry["unpacked"] = !in_place;
  entry["offset"] = in_place ? offset : unpack(dataset, type, listing);
}

herr_t list_link(hid_t root, const char* path, const H5L_info_t* link, void* context) {
  if (link->type != H5L_TYPE_HARD) stop("it has a link that may lead to another file");
  Listing& listing = *static_cast<Listing*>(context);
  const Handle object = H5Oopen(root, path, H5P_DEFAULT);
  Json& entry = listing.objects[path] = describe_object(object);
  if (H5Iget_type(object) == H5I_DATASET) describe_dataset(object, entry, listing);
  return 0;
}

/// Where the hard limit is lower already, it stays.
void limit(decltype(RLIMIT_CPU) resource, rlim_t most) {
  const rlimit limits{most, most};
  setrlimit(resource, &limits);
}

void list_file(std::size_t offset, std::size_t size) {
  limit(RLIMIT_NOFILE, 0);
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_CPU, kSeconds + size / kBytesPerSecond);
  limit(RLIMIT_DATA, kMemory + size * kMemoryPerByte);
  void* mapped = mmap(nullptr, offset + size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
  Listing listing{Json::object(), fdopen(kUnpackedDescriptor, "w"), size * kGreatestCompression};
  if (mapped == MAP_FAILED || !listing.unpacked) stop("it cannot be mapped");

  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  const hid_t file = checked(H5LTopen_file_image(static_cast<char*>(mapped) + offset, size,
                                                 H5LT_FILE_IMAGE_DONT_COPY | H5LT_FILE_IMAGE_DONT_RELEASE));
  listing.objects[""] = describe_object(file);
  checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, list_link, &listing));
  if (std::fflush(listing.unpacked) != 0) stop("there is no room to unpack it");
  std::puts(listing.objects.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) stop("kiln-hdf5 is a part of Kiln, and is not for running by hand\n");
  list_file(std::stoull(arguments[1]), std::stoull(arguments[2]));
  _exit(EXIT_SUCCESS);
} catch (const std::exception&) {
  stop("it is damaged: it claims more data than it can hold");
}
