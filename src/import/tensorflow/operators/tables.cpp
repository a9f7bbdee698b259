// Lookup tables of numbers that are filled once, when the model is loaded.
#include "import/tensorflow/invocation.h"
#include "import/tensorflow/translator.h"
#include "ops/ops.h"

namespace kiln::tensorflow {
namespace {

Operands declare_table(Invocation& call) {
  call.ignore({"container", "use_node_name_sharing"});
  if (call.text("key_dtype") == "string" || call.text("value_dtype") == "string") {
    unsupported("a table of strings is not supported");
  }
  const std::string shared = call.text("shared_name", "");
  return {Handle{shared.empty() ? call.operation().name : shared}};
}

Operands fill_table(Invocation& call) {
  call.ignore({"Tkey", "Tval"});
  call.translator().variables().fill_table(call.handle(0).variable, {call.tensor(1), call.tensor(2)});
  return {};
}

ops::KeyTable table_of(Invocation& call) {
  const auto [keys, values] = call.translator().variables().table(call.handle(0).variable);
  return {call.draft().local(keys), call.draft().local(values)};
}

Operands find_in_table(Invocation& call) { return {ops::look_up(table_of(call), call.tensor(1), call.tensor(2))}; }

Operands table_size(Invocation& call) { return {ops::dimension(call.graph(), product(table_of(call).keys.shape()))}; }

}  // namespace

StructuralOperators table_operators() {
  return {
      {"HashTableV2", declare_table},      {"InitializeTableV2", fill_table}, {"LookupTableFindV2", find_in_table},
      {"LookupTableImportV2", fill_table}, {"LookupTableSizeV2", table_size},
  };
}

}  // namespace kiln::tensorflow
