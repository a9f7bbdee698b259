// The protobuf program of Paddle 1 and 2, whose operations hold variables in named slots.
#include <algorithm>
#include <climits>

#include "import/json.h"
#include "import/paddle/legacy_names.h"
#include "import/paddle/program.h"
#include "paddle/schema.pb.h"
#include "support/error.h"

namespace kiln::paddle {
namespace {

using Stored = proto::Attribute;
/// By their names in lower case, since operators that came late have those.
using Slots = std::map<std::string, Names>;

constexpr std::int64_t kPaddle3 = 3'000'000;

/// Variables of other kinds are scopes, and the lists of feeds and fetches.
constexpr int kTensorKind = 7;
constexpr int kArrayKind = 13;

std::string in_lower_case(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return lower;
}

Slots filled_slots(const google::protobuf::RepeatedPtrField<proto::Operation::Slot>& stored) {
  Slots slots;
  for (const auto& slot : stored) {
    if (!slot.variables().empty())
      slots[in_lower_case(slot.name())].assign(slot.variables().begin(), slot.variables().end());
  }
  return slots;
}

Names take_slot(Slots& slots, std::string_view name) {
  auto entry = slots.extract(in_lower_case(name));
  return entry ? std::move(entry.mapped()) : Names();
}

std::string only_variable(Slots slots, std::string_view name) {
  const Names names = take_slot(slots, name);
  if (names.size() != 1) fail("its slot ", quote(name), " must hold one variable, not ", names.size());
  return names[0];
}

Datum number_of(const Stored::Number& number) {
  if (number.has_real()) return number.real();
  if (number.has_integer()) return number.integer();
  return number.has_flag() ? Datum(number.flag()) : Datum("a complex number");
}

Datum value_of(const Stored& stored) {
  switch (stored.kind()) {
    case Stored::INTEGER: return stored.integer();
    case Stored::LONG: return stored.wide_integer();
    case Stored::FLOAT: return stored.real();
    case Stored::DOUBLE: return stored.wide_real();
    case Stored::FLAG: return stored.flag();
    case Stored::TEXT: return stored.text();
    case Stored::BLOCK: return stored.block();
    case Stored::NUMBER: return number_of(stored.number());
    case Stored::INTEGERS: return Datum::list_of(stored.integers());
    case Stored::LONGS: return Datum::list_of(stored.wide_integers());
    case Stored::FLOATS: return Datum::list_of(stored.reals());
    case Stored::DOUBLES: return Datum::list_of(stored.wide_reals());
    case Stored::FLAGS: return Datum::list_of(stored.flags());
    case Stored::TEXTS: return Datum::list_of(stored.texts());
    case Stored::BLOCKS: return Datum::list_of(stored.blocks());
    default: {
      Datum::List numbers;
      std::ranges::transform(stored.numbers(), std::back_inserter(numbers), number_of);
      return numbers;
    }
  }
}

/// An empty list is left out, like a default. An attribute that names variables goes to `slots` instead.
Datum::Fields attributes_of(const proto::Operation& stored, const Renaming& renaming, Slots& slots) {
  Datum::Fields attributes;
  for (const Stored& attribute : stored.attributes()) {
    if (attribute.kind() == Stored::VARIABLE) {
      slots[in_lower_case(attribute.name())] = {attribute.variable()};
    } else if (attribute.kind() == Stored::VARIABLES) {
      slots[in_lower_case(attribute.name())].assign(attribute.variables().begin(), attribute.variables().end());
    } else if (const Datum value = value_of(attribute); !value.is(Datum::Kind::kList) || !value.list().empty()) {
      std::string_view name = attribute.name();
      for (const auto& [before, after] : renaming.attributes) name = name == before ? after : name;
      attributes.emplace_back(name, value);
    }
  }
  return attributes;
}

class LegacyReader {
 public:
  explicit LegacyReader(const proto::Program& stored) : stored_(stored) {}

  Program read() {
    std::set<std::string> locals;
    program_.main = read_block(0, 0, locals);
    for (const auto& [column, name] : feeds_) program_.inputs.push_back(name);
    for (const auto& [column, name] : fetches_) {
      const bool is_new = std::ranges::count(program_.outputs, name, &Program::Output::name) == 0;
      if (is_new) program_.outputs.push_back({name, name});
    }
    return std::move(program_);
  }

 private:
  Block read_block(std::int64_t number, int depth, std::set<std::string>& locals) {
    if (depth > kDeepestNesting) unsupported("branches and loops nest more than ", kDeepestNesting, " deep");
    if (number < 0 || number >= stored_.blocks_size()) fail("there is no block ", number);
    if (!entered_.insert(number).second) fail("block ", number, " is used twice");
    for (const proto::Variable& variable : stored_.blocks(number).variables()) {
      declare(variable);
      if (!variable.persistable()) locals.insert(variable.name());
    }
    const int first_list = lists_;
    Block block;
    for (const proto::Operation& operation : stored_.blocks(number).operations()) {
      try {
        read_operation(operation, depth, block);
      } catch (const Error& error) {
        throw error.within(cat("an operation ", quote(operation.type())));
      }
    }
    for (int list = first_list; list < lists_; ++list) locals.insert(list_name(list));
    return block;
  }

  void declare(const proto::Variable& variable) {
    const proto::VariableType& type = variable.type();
    const bool is_array = type.kind() == kArrayKind;
    if (!is_array && type.kind() != kTensorKind) return;
    const proto::TensorType& tensor = (is_array ? type.array() : type.tensor()).type();
    const auto dtype = tensor.has_element_type() ? numbered_type(tensor.element_type()) : std::nullopt;
    const Ints shape(tensor.extents().begin(), tensor.extents().end());
    program_.variables.emplace(variable.name(), Variable{dtype, shape, is_array});
    if (variable.persistable() && !is_array) program_.weights.insert(variable.name());
  }

  void read_operation(const proto::Operation& stored, int depth, Block& block) {
    const Renaming renaming = renaming_of(stored.type());
    Slots inputs = filled_slots(stored.inputs());
    Slots outputs = filled_slots(stored.outputs());
    Operation operation{.type = std::string(renaming.type), .spelling = stored.type()};
    operation.attributes = attributes_of(stored, renaming, inputs);
    const Datum attributes = operation.attributes;
    if (operation.type == "feed") {
      feeds_.emplace(attributes.at("col").integer(), only_variable(outputs, "Out"));
    } else if (operation.type == "fetch") {
      fetches_.emplace(attributes.at("col").integer(), only_variable(inputs, "X"));
    } else if (operation.type == "while" || operation.type.starts_with("conditional_block")) {
      block.operations.push_back(read_control(stored.type(), inputs, attributes, depth));
    } else if (operation.type == "select_input") {
      // What it selects from may never have been written, and so cannot be combined.
      operation.inputs = take_slot(inputs, "X");
      operation.inputs.insert(operation.inputs.begin(), only_variable(inputs, "Mask"));
      operation.outputs = {operation.label = only_variable(outputs, "Out")};
      block.operations.push_back(std::move(operation));
    } else {
      read_inputs(renaming, std::move(inputs), outputs, operation, block);
      read_outputs(renaming, std::move(outputs), std::move(operation), block);
    }
  }

  Operation read_control(const std::string& type, const Slots& inputs, const Datum& attributes, int depth) {
    const bool loops = type == "while";
    const std::int64_t number = attributes.at("sub_block").integer();
    Operation operation{.type = loops ? "while" : "if", .spelling = type, .label = cat("block ", number)};
    operation.inputs = {only_variable(inputs, loops ? "Condition" : "Cond")};
    std::set<std::string> locals;
    operation.blocks.push_back(read_block(number, depth + 1, locals));
    if (loops) {
      operation.blocks[0].results = operation.inputs;
    } else {
      operation.blocks.emplace_back();
      operation.attributes = {{"is_scalar_condition", attributes["is_scalar_condition"]}};
    }
    give_out_writes(operation, locals);
    return operation;
  }

  static std::string list_name(int number) { return cat("%list", number); }
  std::string new_list() { return list_name(lists_++); }

  void read_inputs(const Renaming& renaming, Slots slots, Slots outputs, Operation& operation, Block& block) {
    for (const std::vector<Source>& sources : renaming.inputs) {
      std::string chosen;
      for (const Source& source : sources) {
        const Names names = take_slot(source.is_output ? outputs : slots, source.name);
        if (names.empty() || !chosen.empty()) continue;
        chosen = source.is_list || names.size() > 1 ? new_list() : names[0];
        if (chosen != names[0]) block.operations.push_back({"combine", operation.spelling, names[0], names, {chosen}});
      }
      operation.inputs.push_back(chosen);
    }
    // No converter reads these, so each is refused by its name.
    for (const auto& [slot, names] : slots) operation.attributes.emplace_back(cat("slot ", slot), join(names));
  }

  void read_outputs(const Renaming& renaming, Slots slots, Operation operation, Block& block) {
    std::vector<Operation> separations;
    for (const Source& source : renaming.outputs) {
      const Names names = take_slot(slots, source.name);
      operation.outputs.push_back(names.empty() ? "" : source.is_list ? new_list() : names[0]);
      if (names.empty()) continue;
      if (operation.label.empty()) operation.label = names[0];
      if (source.is_list)
        separations.push_back({"separate", operation.spelling, names[0], {operation.outputs.back()}, names});
    }
    // The rest are for training, and are refused if anything reads them. Running statistics stay as they are.
    for (const auto& [slot, names] : slots) {
      if (operation.label.empty()) operation.label = names[0];
      const auto is_temporary = [&](const std::string& name) { return !program_.weights.contains(name); };
      std::ranges::copy_if(names, std::back_inserter(operation.outputs), is_temporary);
    }
    block.operations.push_back(std::move(operation));
    block.operations.insert(block.operations.end(), separations.begin(), separations.end());
  }

  const proto::Program& stored_;
  Program program_{.is_legacy = stored_.version().number() < kPaddle3};
  std::set<std::int64_t> entered_;
  std::multimap<std::int64_t, std::string> feeds_;  // both by column
  std::multimap<std::int64_t, std::string> fetches_;
  int lists_ = 0;
};

}  // namespace

bool is_legacy_program(std::span<const std::byte> bytes) {
  // There is no magic number. The first field is a block: its length, then its number 0 and its parent -1.
  constexpr std::string_view kFirstBlock("\x08\x00\x10\xFF\xFF\xFF\xFF", 7);
  constexpr std::size_t kLongestLength = 5;
  const std::string_view start = text_of(bytes).substr(0, 1 + kLongestLength + kFirstBlock.size());
  return start.starts_with('\x0A') && start.find(kFirstBlock) != std::string_view::npos;
}

Program read_legacy_program(std::span<const std::byte> bytes) {
  proto::Program stored;
  if (bytes.size() >= INT_MAX || !stored.ParseFromArray(bytes.data(), bytes.size())) {
    fail("the Paddle program is truncated or damaged");
  }
  return LegacyReader(stored).read();
}

}  // namespace kiln::paddle
