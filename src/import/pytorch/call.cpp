#include "import/pytorch/call.h"

#include <algorithm>

#include "import/json.h"
#include "import/pytorch/numbers.h"
#include "import/pytorch/translator.h"
#include "ops/map.h"
#include "ops/promotion.h"
#include "ops/views.h"

namespace kiln::pytorch {

using enum Datum::Kind;

/// An attribute that stands for an input is {"tensor": position} or {"number": position}.
struct Call::Arguments {
  Arguments(Translator& translator, const Statement& statement) : translator(translator) {
    for (const auto& [name, argument] : statement.arguments) attributes.emplace_back(name, convert(argument));
  }

  Datum convert(const Datum& argument) {
    const auto& [kind, content] = alternative(argument);
    if (kind == "as_none" || kind == "as_device" || kind == "as_memory_format") return {};
    if (kind == "as_layout") {
      constexpr std::int64_t kStrided = 7;
      if (content.integer() != kStrided) unsupported("sparse tensors are not supported");
      return {};
    }
    if (kind == "name") return input("tensor", content.text());
    if (kind == "as_name") return number(content.text());
    if (kind == "as_graph" || kind == "as_complex") return argument;
    if (kind == "as_custom_obj") unsupported("it takes an object of a custom class");
    if (content.is(kList)) {
      Datum::List items;
      for (const Datum& item : content.list()) items.push_back(item.is(kFields) ? convert(item) : plain(kind, item));
      return items;
    }
    return content.is(kFields) ? convert(content) : plain(kind, content);
  }

  /// A float that is not finite is written as a string.
  static Datum plain(const std::string& kind, const Datum& content) {
    if (!kind.starts_with("as_float") || content.is(kList)) return content;
    return (content.is(kText) ? parse_json(content.text()) : content).real();
  }

  Datum input(const char* role, const std::string& name) {
    names.push_back(name);
    inputs.push_back(translator.find(name).read());
    return Datum::Fields{{role, inputs.size() - 1}};
  }

  Datum number(const std::string& name) {
    const Value x = tensor_in(translator.draft(), translator.find(name).read());
    if (x.rank() != 0) fail(quote(name), " is not a number");
    Evaluator& evaluator = translator.draft().evaluator();
    if (const auto known = evaluator.known_integers(x)) {
      return x.dtype() == DType::kBool ? Datum(known->at(0) != 0) : Datum(known->at(0));
    }
    const auto known = is_float(x.dtype()) ? evaluator.known_reals(x) : std::nullopt;
    return known ? known->at(0) : input("number", name);
  }

  Translator& translator;
  Items inputs;
  Names names;
  Datum::Fields attributes;
};

Call::Call(Translator& translator, const Statement& statement)
    : Call(translator, statement, Arguments(translator, statement)) {}

Call::Call(Translator& translator, const Statement& statement, const Arguments& arguments)
    : BasicCall(translator.draft(), arguments.inputs, arguments.attributes),
      translator_(translator),
      statement_(statement),
      results_(statement.result_names()),
      operands_(arguments.names) {
  // An input is reached only through its attribute, so it is enough to record those.
  for (std::size_t position = 0; position < input_count(); ++position) ignore_input(position);
  ignore({"dtype", "pin_memory", "non_blocking"});
}

const std::string& Call::first_result() const {
  const auto first = std::ranges::find_if_not(results_, &std::string::empty);
  if (first == results_.end()) fail("it has no result");
  return *first;
}

DType Call::result_type() const { return translator_.type_of(first_result()).dtype; }

DType Call::working_type() const { return result_type() == DType::kBool ? DType::kInt32 : compute_type(result_type()); }

bool Call::involves_complex() const {
  const auto is_one = [&](const std::string& name) { return !name.empty() && translator_.type_of(name).is_complex; };
  return std::ranges::any_of(operands_, is_one) || std::ranges::any_of(results_, is_one);
}

const Datum& Call::required(std::string_view name) {
  if (!has(name)) fail("its argument ", quote(name), " is missing");
  return attribute(name);
}

Value Call::value_of(const Datum& argument) {
  if (!argument.is(kFields)) return number_as(graph(), argument, type_of_number(argument));
  const Item given = item(alternative(argument).second.integer());
  if (is_complex(given)) {
    if (!part_) unsupported("it is not supported on complex numbers");
    return std::get<List>(given.content).tensors[*part_];
  }
  const Value x = tensor_in(draft(), given);
  return part_ == 1 && is_float(x.dtype()) ? ops::full(graph(), x.type(), 0) : x;
}

Value Call::tensor(std::string_view name) { return value_of(required(name)); }

Values Call::optional_tensors(std::string_view name) {
  Values values;
  for (const Datum& each : required(name).list()) values.push_back(each.is_null() ? Value() : value_of(each));
  return values;
}

Values Call::tensors(std::string_view name) {
  const Values values = optional_tensors(name);
  if (values.empty() || std::ranges::count(values, Value()) > 0) fail("its argument ", quote(name), " lacks a tensor");
  return values;
}

Value Call::tensor_as(std::string_view name, DType dtype, std::optional<double> fallback) {
  if (fallback && !has(name)) return ops::scalar(graph(), dtype, *fallback);
  return required(name).is(kFields) ? ops::cast(tensor(name), dtype) : number_as(graph(), attribute(name), dtype);
}

Value Call::operand(std::string_view name, std::optional<double> fallback) {
  if (attribute(name)["tensor"].is_null() || tensor(name).rank() == 0 || statement_.is_in_place) {
    return tensor_as(name, working_type(), fallback);
  }
  return ops::cast(tensor_as(name, result_type()), working_type());
}

DType Call::common_type(std::string_view a, std::string_view b) {
  struct Candidate {
    int weight;
    DType dtype;
  };
  const auto candidate = [&](std::string_view name) -> Candidate {
    const Value x = tensor(name);
    if (!attribute(name)["tensor"].is_null()) return {x.rank() > 0 ? 2 : 1, x.dtype()};
    return {0, is_float(x.dtype()) ? DType::kFloat32 : x.dtype()};
  };
  Candidate strong = candidate(a);
  Candidate weak = candidate(b);
  if (strong.weight < weak.weight) std::swap(strong, weak);
  const bool counts = strong.weight == weak.weight || ops::kind_of(weak.dtype) > ops::kind_of(strong.dtype);
  return counts ? ops::promote_types(strong.dtype, weak.dtype) : strong.dtype;
}

Values Call::arguments_from(std::size_t first) {
  Values values;
  for (std::size_t position = first; position < statement_.arguments.size(); ++position) {
    const Datum& given = required(statement_.arguments[position].first);
    for (const Datum& each : given.is(kList) ? given.list() : Datum::List{given}) values.push_back(value_of(each));
  }
  return values;
}

Dim Call::dim_of(const Datum& argument, bool is_signed) {
  if (!argument.is(kFields)) return argument.integer();
  const Value x = ops::reshape(value_of(argument), {});
  return is_signed ? evaluator().offsets(x)[0] : evaluator().extents(x)[0];
}

Shape Call::dims_of(std::string_view name, bool is_signed) {
  const Datum& given = required(name);
  Shape dims;
  for (const Datum& each : given.is(kList) ? given.list() : Datum::List{given}) dims.push_back(dim_of(each, is_signed));
  return dims;
}

Dim Call::size(std::string_view name, std::optional<Dim> fallback) {
  return fallback && !has(name) ? *fallback : dim_of(required(name), false);
}

Dim Call::offset(std::string_view name, std::optional<Dim> fallback) {
  return fallback && !has(name) ? *fallback : dim_of(required(name), true);
}

Shape Call::sizes(std::string_view name) { return dims_of(name, false); }
Shape Call::offsets(std::string_view name) { return dims_of(name, true); }

ops::Complex Call::parts(std::string_view name) {
  const Datum& given = required(name);
  if (const Datum& number = given["as_complex"]; !number.is_null()) {
    return {value_of(number.at("real").real()), value_of(number.at("imag").real())};
  }
  if (!given["tensor"].is_null() && is_complex(variable(name).read())) {
    const Values both = std::get<List>(variable(name).read().content).tensors;
    return {both[0], both[1]};
  }
  const Value x = tensor(name);
  return {x, ops::full(graph(), x.type(), 0)};
}

const std::string& Call::operand_name(std::string_view name) {
  return operands_[required(name).at("tensor").integer()];
}
const Datum& Call::annotation(std::string_view name) { return translator_.body().annotation(operand_name(name)); }
Variable& Call::variable(std::string_view name) { return translator_.find(operand_name(name)); }

Values Call::run_subgraph(std::size_t position, Draft& draft, const Values& arguments) {
  return translator_.run_region(Body(required(cat(position)).at("as_graph").at("graph")), draft, arguments);
}

}  // namespace kiln::pytorch
