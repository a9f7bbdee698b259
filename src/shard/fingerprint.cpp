#include "shard/fingerprint.h"

#include <bit>

#include "ir/estimates.h"
#include "passes/queries.h"
#include "support/text.h"

namespace kiln::shard {
namespace {

constexpr std::size_t kLargestWhole = 1 << 22;
constexpr std::size_t kSamples = 64;
constexpr std::size_t kSampleBytes = 256;

std::size_t hash_of(std::span<const std::byte> bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::string describe(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  if (bytes.size() <= kLargestWhole) return cat(hash_of(bytes));
  std::string text;
  for (std::size_t i = 0; i < kSamples; ++i)
    text += cat(hash_of(bytes.subspan((bytes.size() - kSampleBytes) / (kSamples - 1) * i, kSampleBytes)));
  return text;
}

// The names of symbols depend on what else a graph was used for. Regions are visited by themselves.
std::string describe(const Shape& dims) { return known_sizes(dims); }
std::string describe(const Dim& dim) { return known_sizes({dim}); }
std::string describe(const Region&) { return ""; }
std::string describe(double number) { return cat(std::bit_cast<std::uint64_t>(number)); }
std::string describe(const auto& other) { return cat(other); }

}  // namespace

std::uint64_t fingerprint(const Plan& plan) {
  std::string text = cat(plan.mesh.sizes, plan.splits);
  passes::for_each_node(plan.program->graph(), [&](const Node& node) {
    text += cat(" ", node.op->name);
    for (const Value& operand : node.operands) text += cat(" ", operand->id, ".", operand.index());
    for (const Type& type : node.types) text += cat(type.dtype, describe(type.shape));
    for (const auto& [name, attribute] : node.attributes.entries())
      text += std::visit([](const auto& value) { return describe(value); }, attribute.value);
  });
  return std::hash<std::string>()(text);
}

}  // namespace kiln::shard
