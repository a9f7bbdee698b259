#include "plugins/operators.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "plugins/registry.h"
#include "support/error.h"

namespace kiln::plugins {
namespace {

template <typename List>
void put(std::vector<std::int64_t>& words, const List& list) {
  words.push_back(std::ssize(list));
  for (const auto item : list) {
    if constexpr (std::is_floating_point_v<decltype(item)>) {
      words.push_back(std::bit_cast<std::int64_t>(item));
    } else {
      words.push_back(static_cast<std::make_unsigned_t<decltype(item)>>(item));
    }
  }
}

std::span<const std::int64_t> take(std::span<const std::int64_t>& words, std::size_t count) {
  if (count > words.size()) fail("the description of an operator ends too soon");
  return std::exchange(words, words.subspan(count)).first(count);
}

template <typename List>
List take_list(std::span<const std::int64_t>& words) {
  List list;
  for (const std::int64_t word : take(words, take(words, 1)[0])) {
    using Item = typename List::value_type;
    list.push_back(std::is_floating_point_v<Item> ? static_cast<Item>(std::bit_cast<double>(word))
                                                  : static_cast<Item>(word));
  }
  return list;
}

/// `ask` gives an error, or null.
void consult(const Use& use, std::span<const abi::Tensor> inputs,
             const std::function<const char*(const kiln_operator&, const kiln_call&)>& ask) {
  const kiln_operator* definition = find_operator(use.name);
  if (definition == nullptr)
    unsupported("the model needs the operator ", quote(use.name), "; load the plug-in that has it");
  std::vector<kiln_tensor> tensors;
  for (const abi::Tensor& x : inputs)
    tensors.push_back({static_cast<kiln_dtype>(x.dtype), static_cast<std::size_t>(x.rank), x.shape, x.data});
  std::vector<kiln_attribute> attributes;
  for (const auto& [name, value] : use.attributes) {
    kiln_attribute& it = attributes.emplace_back(
        kiln_attribute{name.c_str(), std::visit([](const auto& list) { return list.size(); }, value)});
    if (const auto* integers = std::get_if<0>(&value)) it.integers = integers->data();
    if (const auto* reals = std::get_if<1>(&value)) it.reals = reals->data();
    if (const auto* text = std::get_if<2>(&value)) it.text = text->c_str();
  }
  if (const char* error = ask(*definition, {tensors.size(), tensors.data(), attributes.size(), attributes.data()}))
    fail("the operator ", quote(use.name), " failed: ", error);
}

}  // namespace

std::vector<std::int64_t> Use::words() const {
  std::vector<std::int64_t> all;
  put(all, name);
  for (const auto& [key, value] : attributes) {
    put(all, key);
    all.push_back(value.index());
    std::visit([&](const auto& list) { put(all, list); }, value);
  }
  return all;
}

Use Use::from_words(std::span<const std::int64_t> words) {
  Use use{take_list<std::string>(words)};
  while (!words.empty()) {
    AttributeValue& value = use.attributes.emplace_back(take_list<std::string>(words), AttributeValue()).second;
    const std::int64_t kind = take(words, 1)[0];
    if (kind == 1) value.emplace<1>();
    if (kind == 2) value.emplace<2>();
    std::visit([&]<typename List>(List& list) { list = take_list<List>(words); }, value);
  }
  return use;
}

std::vector<kiln_type> Use::infer(std::span<const abi::Tensor> inputs) const {
  std::vector<kiln_type> types;
  consult(*this, inputs, [&](const kiln_operator& definition, const kiln_call& call) {
    types.resize(definition.output_count);
    return definition.infer(&call, types.data());
  });
  const auto is_bad = [](const kiln_type& type) {
    return type.dtype < 0 || type.dtype >= kDTypeCount || type.rank > KILN_MOST_AXES;
  };
  if (std::ranges::any_of(types, is_bad)) fail("the operator ", quote(name), " gave a type that does not exist");
  return types;
}

void Use::run(std::span<const abi::Tensor> inputs, std::span<const kiln_type> types, void* const* outputs) const {
  consult(*this, inputs, [&](const kiln_operator& definition, const kiln_call& call) {
    return definition.run(&call, types.data(), outputs);
  });
}

}  // namespace kiln::plugins
