// Makes a network of the sections of a .cfg.
#include "import/darknet/darknet.h"

#include <algorithm>
#include <cctype>

#include "import/darknet/sections.h"
#include "import/json.h"
#include "import/network/literals.h"
#include "import/side_files.h"
#include "import/tokens.h"

namespace kiln::darknet {
namespace {

using namespace network;

constexpr const char* kInput = "input";
/// Those that only training reads.
const std::set<std::string_view> kIgnored{"learning_rate", "stopbackward",        "onlyforward",   "dontsave",
                                          "smooth",        "dont_update",         "burnin_update", "train_only_bn",
                                          "truth",         "assisted_excitation", "cbn",           "clip"};

/// Takes lines from `text` up to one that says something, and gives that without its spaces. Empty at the end.
std::string next_line(std::string_view& text) {
  std::string line;
  while (line.empty() && !text.empty()) {
    const std::string_view whole = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(whole.size() + 1, text.size()));
    line = whole.substr(0, whole.find_first_of("#;"));
    std::erase_if(line, [](unsigned char letter) { return std::isspace(letter) != 0; });
  }
  return line;
}

/// Of a key that comes twice, the first counts.
std::vector<Layer> parse_sections(std::string_view text) {
  std::vector<Layer> sections;
  for (std::string line; !(line = next_line(text)).empty();) {
    const std::size_t equals = line.find('=');
    if (line.starts_with('[') && line.ends_with(']')) {
      const std::string type = line.substr(1, line.size() - 2);
      sections.push_back({cat(type, "_", std::ssize(sections) - 1), type});
    } else if (equals == std::string::npos) {
      fail("the line ", quote(line), " is neither a section nor an option");
    } else if (!kIgnored.contains(line.substr(0, equals))) {
      sections.back().attributes.emplace_back(line.substr(0, equals), parse_literal(line.substr(equals + 1)));
    }
  }
  return sections;
}

DeclaredInput input_of(const Datum& net, bool is_recurrent) {
  Ints shape{0};
  for (const char* name :
       net["inputs"].is_null() ? std::vector{"channels", "height", "width"} : std::vector{"inputs"}) {
    if (integer_or_zero(net[name]) < 1) fail("[net] needs a positive value for ", name);
    shape.push_back(net[name].integer());
  }
  DeclaredInput input = declared(kInput, DType::kFloat32, shape);
  input.shape.value()[0] = is_recurrent ? "steps" : "batch";
  return input;
}

/// A section reads the one before it, unless it is a route, and those that it gives by number.
Names inputs_of(const Layer& layer, const std::vector<Layer>& before) {
  Names names;
  if (layer.type != "route") names.push_back(before.empty() ? kInput : before.back().name);
  const Datum options = layer.attributes;
  for (const std::int64_t number : integers_of(options[layer.type == "route" ? "layers" : "from"])) {
    const std::int64_t position = number < 0 ? std::ssize(before) + number : number;
    if (position < 0 || position >= std::ssize(before)) fail("there is no section ", number, " before it");
    names.push_back(before[position].name);
  }
  return names;
}

Network network_of(const std::vector<Layer>& sections) {
  const auto is_among = [](const Layer& layer, const std::set<std::string_view>& types) {
    return types.contains(layer.type);
  };
  const bool is_recurrent =
      std::ranges::any_of(sections, [&](const Layer& it) { return is_among(it, {"rnn", "gru", "lstm", "crnn"}); });
  Network net{.inputs = {input_of(sections[0].attributes, is_recurrent)}};
  for (Layer layer : std::span(sections).subspan(1)) {
    try {
      layer.inputs = inputs_of(layer, net.layers);
    } catch (const Error& error) {
      throw error.within(cat("section ", quote(layer.name)));
    }
    std::erase_if(layer.attributes,
                  [](const auto& option) { return option.first == "layers" || option.first == "from"; });
    layer.outputs = {layer.name};
    if (is_among(layer, {"yolo", "region"})) net.outputs.push_back({layer.name, layer.name});
    if (layer.type == "cost") layer.attributes.clear();
    net.layers.push_back(std::move(layer));
  }
  while (!net.layers.empty() && net.layers.back().type == "cost") net.layers.pop_back();
  if (net.outputs.empty() && !net.layers.empty())
    net.outputs.push_back({net.layers.back().name, net.layers.back().name});
  return net;
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) {
  constexpr int kLongestPreamble = 1 << 16;
  std::string_view text = without_byte_order_mark(text_of(bytes)).substr(0, kLongestPreamble);
  const std::string first = next_line(text);
  return first == "[net]" || first == "[network]";
}

Graph read(const ModelFile& file, const ReadOptions& options) {
  const Network net = network_of(parse_sections(without_byte_order_mark(text_of(file.bytes))));
  SideFiles files(file, options);
  const std::optional<std::string> location = files.weights_like(".weights");
  Weights weights(location ? files.open(*location) : nullptr, location ? files.resolve(*location) : "");
  const Dialect dialect = dialect_of<Section>("section", find_section, weights);

  // The file has neither names nor shapes, so all sections must take their weights, at the sizes that are declared.
  ReadOptions whole{.outputs = Names()};
  for (const Layer& layer : net.layers) whole.outputs->push_back(layer.name);
  translate(net, whole, dialect);
  weights.finish();
  return translate(net, options, dialect);
}

void refuse_weights(const ModelFile& file) {
  if (file.path.value_or("").ends_with(".weights"))
    fail("it holds the weights of a Darknet model\n  pass the .cfg that describes it");
}

}  // namespace kiln::darknet
