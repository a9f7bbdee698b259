#include "import/pytorch/archive.h"

#include <algorithm>

#include "import/json.h"
#include "import/pytorch/program.h"
#include "import/pytorch/pytorch.h"
#include "import/pytorch/storage.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::pytorch {
namespace {

/// Up to PyTorch 2.7 the archive had no folders, and this was its program.
constexpr std::string_view kOldProgram = "serialized_exported_program.json";
constexpr std::string_view kMarker = "archive_format";
constexpr std::string_view kJson = ".json";
/// Holds the name of the first member.
constexpr std::size_t kHeadBytes = 512;

/// The folder that holds everything, with its slash.
std::optional<std::string> root_of(const Zip& zip) {
  for (const std::string& name : zip.names()) {
    const std::size_t start = name.find('/') + 1;
    if (name.substr(start) == kMarker) return name.substr(0, start);
  }
  return std::nullopt;
}

std::string choose_program(const Zip& zip, const std::string& folder, const std::optional<std::string>& chosen) {
  Names programs;
  for (const std::string& name : zip.names()) {
    if (!name.starts_with(folder) || !name.ends_with(kJson)) continue;
    programs.push_back(name.substr(folder.size(), name.size() - folder.size() - kJson.size()));
  }
  if (programs.empty()) {
    fail("it is a .pt2 archive with no exported program, such as AOTInductor writes; save the program itself",
         "\n    torch.export.save(program, \"model.pt2\")");
  }
  if (chosen ? std::ranges::count(programs, *chosen) > 0 : programs.size() == 1) return chosen.value_or(programs[0]);
  std::ranges::transform(programs, programs.begin(), quote);
  fail("choose one of its programs with --signature or signature=: ", join(programs));
}

/// The tensor that has `layout` in the vector `memory`.
Value laid_out(const Tensor& memory, const Layout& layout, Graph& graph) {
  const Shape shape = to_shape(layout.sizes);
  Dim last = layout.offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (layout.sizes[axis] < 0 || layout.strides[axis] < 0) fail("it has a negative size or stride");
    last = last + (shape[axis] - 1) * layout.strides[axis];
  }
  if (product(shape) == 0) return ops::full(graph, {memory.dtype(), shape}, 0);
  if (layout.offset < 0 || last.value() >= memory.size()) fail("it reaches past the end of its data");
  const std::optional<Ints> order = layout.dense_order();
  if (!order) return strided(ops::constant(graph, memory), shape, to_shape(layout.strides), layout.offset);
  const std::int64_t width = size_of(memory.dtype());
  const Tensor own(memory.dtype(), ops::permuted(layout.sizes, *order),
                   memory.bytes().subspan(layout.offset * width, product(shape).value() * width),
                   std::make_shared<Tensor>(memory));
  return ops::transpose(ops::constant(graph, own), ops::inverse_permutation(*order));
}

/// The layout of a complex tensor's parts, which are a last axis.
Layout with_parts(Layout layout) {
  for (std::int64_t& stride : layout.strides) stride = (Dim(stride) * 2).value();
  layout.offset = (Dim(layout.offset) * 2).value();
  layout.sizes.push_back(2);
  layout.strides.push_back(1);
  return layout;
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) {
  if (!Zip::is_archive(bytes)) return false;
  try {
    const Zip zip({bytes});
    return root_of(zip) || zip.has(std::string(kOldProgram));
  } catch (const Error&) {
    // The list of members is at the end, which a truncated archive has lost.
    const std::string_view head = text_of(bytes).substr(0, kHeadBytes);
    return head.find("/data/weights/") != head.npos || head.find(kOldProgram) != head.npos;
  }
}

Archive::Archive(const ModelFile& file, const std::optional<std::string>& chosen) : zip_(file) {
  const std::optional<std::string> root = root_of(zip_);
  if (!root) {
    if (chosen) fail("a signature was named, but the archive has only one program");
    program_ = parse_json(text_of(zip_.member(std::string(kOldProgram)).bytes));
    return;
  }
  if (zip_.has(*root + "byteorder") && text_of(zip_.member(*root + "byteorder").bytes) != "little") {
    unsupported("it was saved on a big-endian machine");
  }
  const std::string name = choose_program(zip_, *root + "models/", chosen);
  program_ = parse_json(text_of(zip_.member(cat(*root, "models/", name, kJson)).bytes));
  read_payloads(*root + "data/weights/", name + "_weights_config.json");
  read_payloads(*root + "data/constants/", name + "_constants_config.json");
}

void Archive::read_payloads(const std::string& folder, const std::string& table) {
  if (!zip_.has(folder + table)) return;
  has_payload_tables_ = true;
  const Datum document = parse_json(text_of(zip_.member(folder + table).bytes));
  for (const auto& [name, entry] : document.at("config").fields()) {
    if (!entry.at("use_pickle").flag()) payloads_[name] = {folder + entry.at("path_name").text(), entry["tensor_meta"]};
  }
}

const Archive::Payload& Archive::payload(const std::string& name) const {
  if (payloads_.contains(name)) return payloads_.at(name);
  if (has_payload_tables_) {
    unsupported("it is missing, or is pickled as a subclass of Tensor is, and Kiln opens no pickle",
                "\n  make it a plain tensor before exporting");
  }
  unsupported(
      "an older PyTorch pickled it, and Kiln opens no pickle; if you trust the file, save it again with PyTorch ",
      "2.9 or later\n    torch.export.save(torch.export.load(\"old.pt2\"), \"model.pt2\")");
}

Item Archive::weight(Graph& graph, const std::string& name) const {
  const auto& [member, annotation] = payload(name);
  const auto [dtype, is_complex] = element_type(annotation.at("dtype").integer());
  const std::optional<Layout> layout = Layout::of(annotation);
  if (!layout) fail("it has no fixed shape");
  const ModelFile data = zip_.member(member);
  const Tensor memory(dtype, {std::ssize(data.bytes) / size_of(dtype)}, data.bytes, data.owner);
  if (!is_complex) return laid_out(memory, *layout, graph);
  return complex_item(ops::Complex::from_pairs(laid_out(memory, with_parts(*layout), graph)));
}

bool Archive::requires_gradient(const std::string& name) const {
  if (!payloads_.contains(name)) return false;
  const Datum& flag = payload(name).annotation["requires_grad"];
  return !flag.is_null() && flag.flag();
}

bool Archive::are_same(const std::string& a, const std::string& b) const {
  if (!payloads_.contains(a) || payload(a).member != payload(b).member) return false;
  const std::optional<Layout> first = Layout::of(payload(a).annotation);
  const std::optional<Layout> second = Layout::of(payload(b).annotation);
  return first && second && first->sizes == second->sizes && first->strides == second->strides &&
         first->offset == second->offset;
}

bool Archive::is_tied(const std::string& name) const {
  const std::string& member = payload(name).member;
  return std::ranges::count_if(payloads_, [&](const auto& other) { return other.second.member == member; }) > 1;
}

}  // namespace kiln::pytorch
