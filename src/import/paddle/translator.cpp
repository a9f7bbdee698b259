#include "import/paddle/translator.h"

#include "import/paddle/operators/operators.h"

namespace kiln::paddle {

Items Translator::translate(Draft& draft, const Schedule& plan, Scope given, const Names& results) {
  // A branch that fails is caught further out, and its scope must not stay.
  struct Entered {
    std::vector<Scope>& scopes;
    ~Entered() { scopes.pop_back(); }
  };
  scopes_.push_back(std::move(given));
  const Entered entered{scopes_};

  for (const Schedule::Entry& entry : plan.entries) {
    const Operation& operation = *entry.operation;
    Items outputs(operation.outputs.size());
    try {
      outputs = convert(draft, entry);
    } catch (const Blocked&) {
      refuse_unknown_operators_inside(operation);
    } catch (const Error& error) {
      refusals_.add(operation.label, operation.spelling, error);
    }
    for (std::size_t i = 0; i < operation.outputs.size(); ++i) {
      if (entry.wanted[i]) scopes_.back()[operation.outputs[i]] = outputs[i];
    }
  }
  Items items;
  for (const std::string& name : results) items.push_back(find(name, scopes_.size() > 1));
  return items;
}

Item Translator::find(const std::string& name, bool may_be_unwritten) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (scope->contains(name)) return scope->at(name);
  }
  const auto declared = program_.variables.find(name);
  if (declared == program_.variables.end()) fail("the program has no variable named ", quote(name));
  const DType dtype = declared->second.dtype.value_or(DType::kFloat32);
  if (declared->second.is_array) return List{dtype};
  if (!may_be_unwritten) fail("the variable ", quote(name), " is read, but is neither fed nor written");
  return Nothing{dtype, false};
}

Items Translator::convert(Draft& draft, const Schedule::Entry& entry) {
  const Operation& operation = *entry.operation;
  const Operator* definition = find_operator(operation.type);
  if (!definition) throw unknown_operator();

  Items inputs;
  for (const std::string& name : operation.inputs) {
    inputs.push_back(name.empty() ? Item() : find(name, !operation.blocks.empty()));
    if (!name.empty() && !inputs.back()) throw Blocked();
  }
  draft.graph().set_origins({operation.label});
  Call call(*this, draft, entry, std::move(inputs));
  Items outputs = definition->convert(call);
  call.expect_all_read();

  outputs.resize(operation.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!entry.wanted[i]) continue;
    if (!outputs[i]) unsupported("its output ", quote(operation.outputs[i]), " is not supported");
    outputs[i] = with_declared_rank(draft, operation.outputs[i], outputs[i]);
  }
  return outputs;
}

/// Before Paddle 2.5 a scalar had the shape [1]. A file need not say which version saved it, but its variables do.
Item Translator::with_declared_rank(Draft& draft, const std::string& name, const Item& item) const {
  const auto* x = std::get_if<Value>(&item.content);
  const auto declared = program_.variables.find(name);
  if (!program_.is_legacy || !x || x->rank() != 0 || item.present || declared == program_.variables.end()) return item;
  return declared->second.shape == Ints{1} ? ops::reshape(draft.local(*x), {1}) : *x;
}

void Translator::refuse_unknown_operators_inside(const Operation& operation) {
  for (const Block& block : operation.blocks) {
    for (const Schedule::Entry& entry : schedule(block, block.results).entries) {
      const Operation& inner = *entry.operation;
      if (!find_operator(inner.type)) refusals_.add(inner.label, inner.spelling, unknown_operator());
      refuse_unknown_operators_inside(inner);
    }
  }
}

}  // namespace kiln::paddle
