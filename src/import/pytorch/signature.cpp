#include "import/pytorch/signature.h"

#include <algorithm>

#include "import/pytorch/expressions.h"
#include "import/pytorch/structure.h"
#include "support/error.h"

namespace kiln::pytorch {
namespace {

void read_inputs(const Datum& module, Signature& signature) {
  const std::vector<Names> paths = input_paths(module);
  std::size_t position = 0;
  for (const Datum& specification : module.at("signature").at("input_specs").list()) {
    const auto& [kind, fields] = alternative(specification);
    if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      signature.weights[fields.at("arg").at("name").text()] = fields.at(kind + "_name").text();
      if (kind == "parameter") signature.parameters.push_back(fields.at("parameter_name").text());
    } else if (kind == "user_input" || kind == "constant_input") {
      for (const std::string& name : names_in(fields["arg"])) {
        signature.inputs.emplace_back(name, position < paths.size() ? paths[position] : Names{name});
      }
      ++position;
    } else {
      unsupported("it has an input of the kind ", quote(kind), ", which is not supported");
    }
  }
}

std::string input_for_weight(const Signature& signature, const std::string& weight) {
  const auto found = std::ranges::find(signature.weights, weight, &std::pair<const std::string, std::string>::second);
  if (found == signature.weights.end()) fail("the model has no weight named ", quote(weight));
  return found->first;
}

void read_outputs(const Datum& module, Signature& signature) {
  Datum::List results;
  for (const Datum& specification : module.at("signature").at("output_specs").list()) {
    const auto& [kind, fields] = alternative(specification);
    if (kind == "user_output" || kind == "loss_output") {
      results.push_back(fields.at("arg"));
    } else if (kind == "user_input_mutation") {
      signature.updates.emplace_back(fields.at("user_input_name").text(), fields.at("arg"));
    } else if (kind == "buffer_mutation" || kind == "parameter_mutation") {
      const Datum& weight = fields.at(kind == "buffer_mutation" ? "buffer_name" : "parameter_name");
      signature.updates.emplace_back(input_for_weight(signature, weight.text()), fields.at("arg"));
    } else {
      unsupported("it has an output of the kind ", quote(kind), ", which is not supported");
    }
  }
  const Names names = output_names(module, results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::string& kind = alternative(results[i]).first;
    if (kind != "as_none" && kind != "as_string") signature.outputs.emplace_back(names[i], results[i]);
  }
}

}  // namespace

Signature::Signature(const Datum& module) {
  read_inputs(module, *this);
  read_outputs(module, *this);
}

DeclaredInput declared_input(const Body& body, const std::string& name) {
  DeclaredInput input{.name = name, .shape = std::vector<ReadOptions::Extent>()};
  if (body.number_types.contains(name)) {
    input.dtype = body.number_types.at(name);
    return input;
  }
  const Datum& annotation = body.annotation(name);
  const auto [dtype, is_complex] = element_type(annotation.at("dtype").integer());
  if (is_complex) unsupported("input ", quote(name), " is complex; pass its torch.view_as_real instead");
  input.dtype = dtype;
  for (const Datum& size : annotation.at("sizes").list()) {
    if (size["as_expr"].is_null()) {
      input.shape->emplace_back(size.at("as_int").integer());
    } else if (const Expression own = Expression::parse(size["as_expr"].at("expr_str").text());
               own.variables().empty()) {
      input.shape->emplace_back(size["as_expr"].at("hint").at("as_int").integer());
    } else {
      input.shape->emplace_back(own.operands.empty() ? own.name : "");
    }
  }
  return input;
}

}  // namespace kiln::pytorch
