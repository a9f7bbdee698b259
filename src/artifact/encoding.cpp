#include "artifact/encoding.h"

#include <concepts>
#include <cstring>
#include <tuple>
#include <utility>

#include "support/error.h"

namespace kiln::artifact {
namespace {

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// The stored fields of each record, named once for both directions. These lists are the file format.
auto fields(Is<Port> auto& port) {
  return std::tie(port.name, port.dtype, port.shape, port.alias, port.role, port.outline);
}
auto fields(Is<Signature> auto& signature) { return std::tie(signature.inputs, signature.outputs); }
auto fields(Is<State::Growth> auto& growth) { return std::tie(growth.axis, growth.stored_last); }
auto fields(Is<State> auto& state) { return std::tie(state.input, state.output, state.growth); }
auto fields(Is<Part> auto& part) { return std::tie(part.name, part.starts, part.has_copies); }
auto fields(Is<Share> auto& share) {
  return std::tie(share.rank, share.ranks, share.fingerprint, share.inputs, share.outputs);
}
auto fields(Is<KernelSummary> auto& kernel) { return std::tie(kernel.strategy, kernel.sources); }
auto fields(Is<GpuCode> auto& code) {
  return std::tie(code.is_cuda, code.text, code.binary, code.architecture, code.uses_float64, code.kernels,
                  code.messages);
}
auto fields(Is<Footprint> auto& it) { return std::tie(it.arena_bytes, it.scratch_bytes, it.heap_bytes, it.is_fixed); }
auto fields(Is<Code> auto& code) {
  return std::tie(code.target, code.architecture, code.features, code.entry_offset, code.guard_pages);
}

template <typename T>
concept Record = requires(T& record) { fields(record); };

class Encoder {
 public:
  explicit Encoder(const auto& value) { put(value); }
  std::vector<std::byte> bytes() && { return std::move(bytes_); }

 private:
  void append(std::span<const std::byte> bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }

  void put(std::int64_t number) { append(std::as_bytes(std::span(&number, 1))); }
  void put(DType dtype) { put(static_cast<std::int64_t>(dtype)); }
  void put(Port::Role role) { put(static_cast<std::int64_t>(role)); }
  void put(const std::string& text) {
    put(text.size());
    append(std::as_bytes(std::span(text)));
  }
  void put(const Extent& extent) {
    put(extent.index());
    std::visit([this](const auto& value) { put(value); }, extent);
  }
  template <typename T>
  void put(const std::optional<T>& item) {
    put(item ? 1 : 0);
    if (item) put(*item);
  }
  template <typename T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  void put(const Record auto& record) {
    std::apply([&](const auto&... field) { (put(field), ...); }, fields(record));
  }

  std::vector<std::byte> bytes_;
};

class Decoder {
 public:
  Decoder(std::span<const std::byte> bytes, auto& value) : rest_(bytes) {
    get(value);
    if (!rest_.empty()) fail("a section has ", rest_.size(), " bytes left over");
  }

 private:
  std::span<const std::byte> take(std::uint64_t count) {
    if (count > rest_.size()) fail("a section ends too soon");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }
  /// Every integer in a record is a size, an index or a code, so none is negative.
  std::int64_t number(std::int64_t limit = INT64_MAX) {
    std::int64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    if (value < 0 || value > limit) fail("a section holds ", value, " where 0 to ", limit, " is expected");
    return value;
  }

  void get(std::int64_t& value) { value = number(); }
  void get(bool& flag) { flag = number(1) != 0; }
  void get(DType& dtype) { dtype = static_cast<DType>(number(kDTypeCount - 1)); }
  void get(Port::Role& role) { role = static_cast<Port::Role>(number(static_cast<int>(Port::Role::kPresence))); }
  void get(std::string& text) {
    const auto bytes = take(number());
    text.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  void get(Extent& extent) { number(1) == 0 ? get(extent.emplace<0>()) : get(extent.emplace<1>()); }
  template <typename T>
  void get(std::optional<T>& item) {
    if (number(1) != 0) get(item.emplace());
  }
  template <typename T>
  void get(std::vector<T>& items) {
    for (std::int64_t count = number(); count > 0; --count) get(items.emplace_back());
  }
  void get(Record auto& record) {
    std::apply([&](auto&... field) { (get(field), ...); }, fields(record));
  }

  std::span<const std::byte> rest_;
};

}  // namespace

std::vector<std::byte> encode(const Signature& signature) { return Encoder(signature).bytes(); }
std::vector<std::byte> encode(const std::vector<State>& states) { return Encoder(states).bytes(); }
std::vector<std::byte> encode(const Share& share) { return Encoder(share).bytes(); }
std::vector<std::byte> encode(const GpuCode& code) { return Encoder(code).bytes(); }
std::vector<std::byte> encode(const Footprint& footprint) { return Encoder(footprint).bytes(); }
std::vector<std::byte> encode(const Code& code) { return Encoder(code).bytes(); }
std::vector<std::byte> encode(const std::vector<KernelSummary>& kernels) { return Encoder(kernels).bytes(); }

void decode(std::span<const std::byte> bytes, Signature& signature) { const Decoder decoder(bytes, signature); }
void decode(std::span<const std::byte> bytes, std::vector<State>& states) { const Decoder decoder(bytes, states); }
void decode(std::span<const std::byte> bytes, Share& share) { const Decoder decoder(bytes, share); }
void decode(std::span<const std::byte> bytes, GpuCode& code) { const Decoder decoder(bytes, code); }
void decode(std::span<const std::byte> bytes, Footprint& footprint) { const Decoder decoder(bytes, footprint); }
void decode(std::span<const std::byte> bytes, Code& code) { const Decoder decoder(bytes, code); }
void decode(std::span<const std::byte> bytes, std::vector<KernelSummary>& kernels) {
  const Decoder decoder(bytes, kernels);
}

}  // namespace kiln::artifact
