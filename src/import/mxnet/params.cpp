#include "import/mxnet/params.h"

#include <array>

#include "import/json.h"

namespace kiln::mxnet {
namespace {

constexpr std::string_view kMagic("\x12\x01\0\0\0\0\0\0", 8);
/// An array starts with this plus its version, from 1 to 3. Before those, it started with its rank.
constexpr std::uint32_t kVersionBase = 0xF993FAC7;

Tensor read_array(ByteCursor& cursor) {
  const auto first = cursor.number<std::uint32_t>();
  const std::uint32_t version = first > kVersionBase ? first - kVersionBase : 0;
  if (version > 3) unsupported("its version is newer than Kiln knows");
  if (version >= 2 && cursor.number<std::int32_t>() != 0) unsupported("sparse arrays are not supported");
  Ints shape;
  for (auto rank = version == 0 ? first : cursor.number<std::uint32_t>(); rank > 0; --rank)
    shape.push_back(version == 0 ? cursor.number<std::uint32_t>() : cursor.number<std::int64_t>());
  if (shape.empty() && version < 3) return cursor.tensor(DType::kFloat32, {0});
  cursor.take(8);  // its device
  const DType dtype = numbered_type(cursor.number<std::int32_t>());
  return cursor.tensor(dtype, shape);
}

}  // namespace

bool is_params(std::span<const std::byte> bytes) { return text_of(bytes).starts_with(kMagic); }

std::map<std::string, Tensor> read_params(const std::shared_ptr<const MappedFile>& file) {
  if (!is_params(file->bytes())) fail("it is not a .params file");
  ByteCursor cursor(file);
  cursor.take(2 * kMagic.size());
  const auto count = cursor.number<std::uint64_t>();
  std::vector<Tensor> arrays;
  try {
    while (arrays.size() < count) arrays.push_back(read_array(cursor));
  } catch (const Error& error) {
    throw error.within(cat("array ", arrays.size(), " of ", count, ", whose names come after the last"));
  }
  if (cursor.number<std::uint64_t>() != count) fail("its arrays have no names");
  std::map<std::string, Tensor> named;
  std::string_view name;
  for (const Tensor& array : arrays) {
    name = text_of(cursor.take(cursor.number<std::uint64_t>()));
    if (name.starts_with("arg:") || name.starts_with("aux:")) name.remove_prefix(4);
    named.emplace(name, array);
  }
  if (cursor.bytes_left() > 0) fail("it is too long: ", cursor.bytes_left(), " bytes are left after ", quote(name));
  return named;
}

DType numbered_type(std::int64_t number) {
  using enum DType;
  constexpr std::array kTypes{kFloat32, kFloat64, kFloat16, kUint8, kInt32, kInt8, kInt64, kBool};
  if (number < 0 || number >= std::ssize(kTypes)) unsupported("the element type ", number, " is not supported");
  return kTypes[number];
}

}  // namespace kiln::mxnet
