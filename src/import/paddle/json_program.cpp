// The JSON program of Paddle 3. Its keys are short: "#" is what a thing is, after the number of its dialect, and "D"
// its data. An operation has inputs "I", outputs "O" and attributes "A", and a value a number "%" and a type "TT".
#include <algorithm>
#include <cmath>

#include "import/json.h"
#include "import/paddle/program.h"
#include "support/error.h"

namespace kiln::paddle {
namespace {

constexpr std::pair<std::string_view, DType> kElementTypes[] = {
    {"0.t_bool", DType::kBool},     {"0.t_i8", DType::kInt8},     {"0.t_i16", DType::kInt16},
    {"0.t_i32", DType::kInt32},     {"0.t_i64", DType::kInt64},   {"0.t_ui8", DType::kUint8},
    {"0.t_bf16", DType::kBfloat16}, {"0.t_f16", DType::kFloat16}, {"0.t_f32", DType::kFloat32},
    {"0.t_f64", DType::kFloat64},
};

/// An operator whose name ends in an underscore writes its first output over its first input, but for these.
struct InPlace {
  std::string_view spelling;
  std::string_view type;
  std::optional<std::size_t> overwritten;
  bool reads_it = true;
};
constexpr InPlace kInPlace[] = {
    {"array_pop", "array_pop", 0},
    {"assign_array_", "assign_array", 1, false},
    {"assign_out_", "assign", 1, false},
    {"assign_value_", "assign_value", 0, false},
    {"batch_norm_", "batch_norm"},
    {"dequantize_linear_", "dequantize_linear"},
    {"fake_quantize_dequantize_moving_average_abs_max_", "fake_quantize_dequantize_moving_average_abs_max"},
    {"full_", "full", 0, false},
    {"moving_average_abs_max_scale_", "moving_average_abs_max_scale"},
    {"quantize_linear_", "quantize_linear"},
    {"rnn_", "rnn"},
    {"sync_batch_norm_", "sync_batch_norm"},
    {"where_", "where", 1},
};

const std::string& kind_of(const Datum& thing) { return thing.at("#").text(); }

Datum attribute_value(const Datum& stored) {
  if (const Datum& word = stored["VD"]; !word.is_null()) {
    return word.text() == "INF" ? HUGE_VAL : word.text() == "-INF" ? -HUGE_VAL : std::nan("");
  }
  if (kind_of(stored) == "1.a_scalar") return stored.at("D").at(1);  // after the name of its type
  if (kind_of(stored) != "0.a_array") return stored["D"].is_null() ? stored : stored["D"];
  Datum::List items;
  for (const Datum& item : stored.at("D").list()) items.push_back(attribute_value(item));
  return items;
}

Datum::Fields attributes_in(const Datum& list) {
  Datum::Fields attributes;
  if (list.is_null()) return attributes;
  for (const Datum& entry : list.list()) attributes.emplace_back(entry.at("N").text(), attribute_value(entry.at("AT")));
  return attributes;
}

Variable variable_of(const Datum& type) {
  Variable variable{.is_array = kind_of(type) == "1.t_dense_tensor_array"};
  if (!variable.is_array && kind_of(type) != "0.t_dtensor") return variable;
  for (const auto& [name, dtype] : kElementTypes) {
    if (name == kind_of(type.at("D").at(0))) variable.dtype = dtype;
  }
  variable.shape = type.at("D").at(1).integers();
  return variable;
}

/// Paddle's own operators go by their bare names.
std::string spelling_of(const std::string& kind) {
  if (kind == "0.combine") return "combine";
  if (kind == "0.split") return "separate";
  if (kind == "0.slice") return "pick";
  return kind.starts_with("1.") ? kind.substr(2) : kind;
}

class JsonReader {
 public:
  Program read(const Datum& document) {
    std::set<std::string> locals;
    program_.main = read_region(document.at("program").at("regions").at(0), 0, locals);
    for (const auto& [column, output] : fetches_) program_.outputs.push_back(output);
    return std::move(program_);
  }

 private:
  /// The variable that holds a value. Value 0 is an absent one.
  std::string name_of(const Datum& value) const {
    const std::int64_t number = value.at("%").integer();
    return number == 0 ? "" : names_.contains(number) ? names_.at(number) : cat("%", number);
  }

  void define_as(const Datum& value, const std::string& name) {
    names_[value.at("%").integer()] = name;
    program_.variables[name] = variable_of(value.at("TT"));
  }

  Block read_region(const Datum& region, int depth, std::set<std::string>& locals) {
    if (depth > kDeepestNesting) unsupported("branches and loops nest more than ", kDeepestNesting, " deep");
    Block block;
    if (region.at("blocks").list().empty()) return block;
    const Datum& stored = region.at("blocks").at(0);
    for (const Datum& parameter : stored.at("args").list()) {
      locals.insert(block.parameters.emplace_back(cat("%", parameter.at("#").integer())));
    }
    for (const Datum& operation : stored.at("ops").list()) {
      if (kind_of(operation) == "2.yield") {
        for (const Datum& value : operation.at("I").list()) block.results.push_back(name_of(value));
      } else if (!read_port(operation)) {
        block.operations.push_back(read_operation(operation, depth, locals));
      }
    }
    return block;
  }

  /// Whether it is a weight, an input or an output.
  bool read_port(const Datum& operation) {
    const std::string& kind = kind_of(operation);
    if (kind == "p") {
      const std::string& name = operation.at("A").at(3).text();  // after three flags for training
      // What does not persist is a recurrent layer's scratch, which no file holds.
      const bool persists =
          operation["OA"].is_null() ? !name.ends_with("non_persistable") : operation["OA"].at(0).flag();
      if (persists) program_.weights.insert(name);
      define_as(operation.at("O"), persists ? name : "");
      return true;
    }
    if (kind != "1.data" && kind != "1.feed" && kind != "1.fetch") return false;
    const Datum attributes = attributes_in(operation.at("A"));
    const std::string& name = attributes.at("name").text();
    if (kind == "1.fetch") {
      fetches_.emplace(attributes.at("col").integer(), Program::Output{name, name_of(operation.at("I").at(0))});
      return true;
    }
    define_as(operation.at("O").at(0), name);
    const Datum marks = attributes_in(operation["OA"]);
    if (!marks["persistable"].is_null() && marks["persistable"].at(0).flag()) {
      program_.weights.insert(name);
    } else {
      program_.inputs.push_back(name);
    }
    return true;
  }

  Operation read_operation(const Datum& stored, int depth, std::set<std::string>& locals) {
    const std::string spelling = spelling_of(kind_of(stored));
    Operation operation{.type = spelling, .spelling = spelling, .attributes = attributes_in(stored["A"])};
    for (const Datum& value : stored.at("I").list()) operation.inputs.push_back(name_of(value));
    for (const Datum& value : stored.at("O").list()) {
      const std::string& name = operation.outputs.emplace_back(name_of(value));
      program_.variables[name] = variable_of(value.at("TT"));
      locals.insert(name);
    }
    if (!operation.outputs.empty()) {
      operation.label = operation.outputs[0];
      if (spelling.ends_with('_') || spelling == "array_pop")
        write_in_place(operation, stored.at("O").at(0).at("%").integer());
    }
    if (stored["regions"].is_null()) return operation;
    std::set<std::string> inner;
    for (const Datum& region : stored["regions"].list()) {
      operation.blocks.push_back(read_region(region, depth + 1, inner));
    }
    give_out_writes(operation, inner);
    return operation;
  }

  void write_in_place(Operation& operation, std::int64_t result) {
    const auto* listed = std::ranges::find(kInPlace, operation.spelling, &InPlace::spelling);
    const InPlace usual{.type = std::string_view(operation.spelling).substr(0, operation.spelling.size() - 1),
                        .overwritten = 0};
    const InPlace& rule = listed == std::end(kInPlace) ? usual : *listed;
    operation.type = rule.type;
    if (!rule.overwritten || *rule.overwritten >= operation.inputs.size()) return;
    std::string& target = operation.inputs[*rule.overwritten];
    names_[result] = operation.outputs[0] = target;
    if (!rule.reads_it) target.clear();
  }

  Program program_;
  std::map<std::int64_t, std::string> names_;
  std::multimap<std::int64_t, Program::Output> fetches_;  // by column
};

}  // namespace

bool is_json_program(std::span<const std::byte> bytes) {
  constexpr std::size_t kHeaderSize = 256;  // with room for the indentation of a file that someone has tidied
  const std::string_view header = text_of(bytes).substr(0, kHeaderSize);
  return header.starts_with('{') && header.find("\"base_code\"") != std::string_view::npos;
}

Program read_json_program(std::span<const std::byte> bytes) try {
  return JsonReader().read(parse_json(text_of(bytes)));
} catch (const Error& error) {
  if (error.kind() == Error::Kind::kUnsupported) throw;
  throw error.within("the Paddle program is truncated or damaged");
}

}  // namespace kiln::paddle
