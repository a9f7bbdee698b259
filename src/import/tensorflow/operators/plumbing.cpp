// Operators that compute nothing: constants, those that pass a value on, assertions and printing.
#include "import/tensorflow/attributes.h"
#include "import/tensorflow/invocation.h"
#include "import/tensorflow/tensors.h"
#include "import/tensorflow/translator.h"
#include "ops/gradients.h"
#include "ops/named_weights.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

/// Keeps the message of an assertion to a few lines.
constexpr std::size_t kLongestMessage = 400;

Operands stored_constant(Invocation& call) {
  call.ignore("value");
  const proto::TensorProto& stored = attribute_of(*call.operation().node, "value").tensor();
  if (stored.dtype() == proto::DT_STRING) return {Opaque{join(stored.string_val(), " ").substr(0, kLongestMessage)}};
  const ModelFile& file = call.translator().file();
  if (!part_type(type_name(stored.dtype()))) {
    const Value x = add_constant(call.graph(), stored, file);
    // The weights of a frozen graph are constants. Those in functions have no names of their own.
    return {call.translator().is_in_function() ? x : ops::named_constant(x, call.operation().name)};
  }
  return {Complex{add_constant_part(call.graph(), stored, file, false),
                  add_constant_part(call.graph(), stored, file, true)}};
}

/// Their attributes are annotations, or are for the executor.
Operands pass_on(Invocation& call) {
  call.ignore({"shape", "frame_name", "is_constant", "parallel_iterations", "message", "first_n", "summarize"});
  return {call.operand(0)};
}

Operands without_gradient(Invocation& call) {
  const Operands same = pass_on(call);
  return std::holds_alternative<Value>(same[0]) ? Operands{ops::stop_gradient(call.tensor(0))} : same;
}

/// It is translated inside the side that is taken.
Operands pass_to_sides(Invocation& call) {
  if (call.operands().size() != 2) fail("it must have a value and a selector");
  return Operands(call.operation().kind == "Switch" ? 2 : call.integer("num_outs"), call.operand(0));
}

Operands unfed_placeholder(Invocation&) { unsupported("a function cannot have inputs of its own"); }

Operands assertion(Invocation& call) {
  call.ignore("summarize");
  std::string words;
  for (const Operand& datum : call.operands(1)) {
    if (const auto* part = std::get_if<Opaque>(&datum)) words += (words.empty() ? "" : " ") + part->text;
  }
  call.draft().require(truth_of(call.tensor(0)),
                       {cat("an assertion failed: ", quote(words.substr(0, kLongestMessage)))});
  return {};
}

/// Nothing is printed, and an assertion shows only its constant words.
Operands unsaid(Invocation& call) {
  for (const proto::NamedAttribute& attribute : call.operation().node->attr()) call.ignore(attribute.key());
  return {Opaque()};
}

}  // namespace

StructuralOperators plumbing_operators() {
  return {
      {"Const", stored_constant},
      {"HostConst", stored_constant},
      {"Placeholder", unfed_placeholder},
      {"PlaceholderWithDefault", pass_on},
      {"Identity", pass_on},
      {"IdentityN", [](Invocation& call) { return call.operands(); }},
      {"StopGradient", without_gradient},
      {"PreventGradient", without_gradient},
      {"Snapshot", pass_on},
      {"DeepCopy", pass_on},
      {"GuaranteeConst", pass_on},
      {"EnsureShape", pass_on},
      {"NoOp", [](Invocation&) { return Operands(); }},
      {"Assert", assertion},
      {"Print", pass_on},
      {"PrintV2", unsaid},
      {"StringFormat", unsaid},
      {"StringJoin", unsaid},
      {"AsString", unsaid},
      // What is left of control flow, once `Structure` has found its branches and loops.
      {"Switch", pass_to_sides},
      {"_SwitchN", pass_to_sides},
      {"Merge", pass_on},
      {"Enter", pass_on},
      {"LoopCond", pass_on},
      {"NextIteration", pass_on},
  };
}

}  // namespace kiln::tensorflow
