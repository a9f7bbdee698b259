// Operators on variables. Those for resources and those for references differ only in that the latter give theirs back.
#include "import/tensorflow/invocation.h"
#include "import/tensorflow/translator.h"
#include "ops/batched_take.h"
#include "ops/lookups.h"
#include "ops/ops.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

template <bool kIsReference>
Operands declare(Invocation& call) {
  call.ignore({"container", "shared_name", "debug_name", "shape", "allowed_devices"});
  return {Handle{call.operation().name, kIsReference}};
}

/// Where the graph is cut at a variable, an input takes the place of its handle.
Value present_value(Invocation& call) {
  if (std::holds_alternative<Value>(call.operand(0))) return call.tensor(0);
  return call.translator().tensor(call.draft(), call.translator().variables().read(call.handle(0).variable));
}

Operands variable_shape(Invocation& call) {
  return {cast(dimensions(call.graph(), present_value(call).shape()), call.dtype("out_type", DType::kInt32))};
}

Operands gather_rows(Invocation& call) {
  call.ignore("validate_indices");
  const Value indices = call.tensor(1);
  const std::int64_t batch = call.integer("batch_dims", 0);
  return {take_batched(present_value(call), indices, batch < 0 ? batch + indices.rank() : batch, batch)};
}

Operands gather_tuples(Invocation& call) {
  const Value table = present_value(call);
  return {gather(table, tuple_indices(table, call.tensor(1)))};
}

Operands assign(Invocation& call, Value value) {
  call.ignore({"use_locking", "validate_shape"});
  call.translator().variables().assign(call.handle(0).variable, value);
  return {call.handle(0)};
}

Operands replace(Invocation& call) { return assign(call, call.tensor(1)); }

template <Function kFunction>
Operands combine(Invocation& call) {
  const Value present = present_value(call);
  return assign(call, map(kFunction, {present, call.tensor(1)}));
}

enum Indices : bool { kRows, kTuples };

template <Indices kIndices, Function... kCombiner>
Operands update(Invocation& call) {
  call.choice<bool>("bad_indices_policy", {{"", true}, {"DEFAULT", true}, {"ERROR", true}});
  const Value table = present_value(call);
  const Values indices = kIndices == kTuples ? tuple_indices(table, call.tensor(1)) : Values{call.tensor(1)};
  Value updates = call.tensor(2);
  if (updates.rank() == 0) updates = broadcast_to(updates, gather(table, indices).shape());
  const std::optional<Function> combiner{kCombiner...};
  return assign(
      call, combiner == kSub ? scatter(table, -updates, indices, kAdd) : scatter(table, updates, indices, combiner));
}

}  // namespace

StructuralOperators variable_operators() {
  return {
      {"VarHandleOp", declare<false>},
      {"Variable", declare<true>},
      {"VariableV2", declare<true>},
      {"ReadVariableOp", [](Invocation& call) { return Operands{present_value(call)}; }},
      {"VarIsInitializedOp", [](Invocation& call) { return Operands{scalar(call.graph(), DType::kBool, 1)}; }},
      {"VariableShape", variable_shape},
      {"ResourceGather", gather_rows},
      {"ResourceGatherNd", gather_tuples},
      {"AssignVariableOp", replace},
      {"AssignAddVariableOp", combine<kAdd>},
      {"AssignSubVariableOp", combine<kSub>},
      {"ResourceScatterUpdate", update<kRows>},
      {"ResourceScatterAdd", update<kRows, kAdd>},
      {"ResourceScatterSub", update<kRows, kSub>},
      {"ResourceScatterMul", update<kRows, kMul>},
      {"ResourceScatterMin", update<kRows, kMin>},
      {"ResourceScatterMax", update<kRows, kMax>},
      {"ResourceScatterNdUpdate", update<kTuples>},
      {"ResourceScatterNdAdd", update<kTuples, kAdd>},
      {"ResourceScatterNdSub", update<kTuples, kSub>},
      {"Assign", replace},
      {"AssignAdd", combine<kAdd>},
      {"AssignSub", combine<kSub>},
      {"ScatterUpdate", update<kRows>},
      {"ScatterAdd", update<kRows, kAdd>},
      {"ScatterSub", update<kRows, kSub>},
      {"ScatterNdUpdate", update<kTuples>},
      {"ScatterNdAdd", update<kTuples, kAdd>},
  };
}

}  // namespace kiln::tensorflow
