#include "import/onnx/plugin_operators.h"

#include <algorithm>
#include <deque>

#include "onnx/schema.pb.h"
#include "ops/control.h"
#include "ops/sources.h"
#include "plugins/operators.h"

namespace kiln::onnx {
namespace {

plugins::AttributeValue value_of(const std::string& name, const Datum& datum) {
  if (datum.is(Datum::Kind::kText)) return datum.text();
  const Datum list = datum.is(Datum::Kind::kList) ? datum : Datum(Datum::List{datum});
  const auto all_are = [&](Datum::Kind kind) {
    return std::ranges::all_of(list.list(), [&](const Datum& item) { return item.is(kind); });
  };
  if (all_are(Datum::Kind::kInteger)) return list.integers();
  if (!all_are(Datum::Kind::kReal))
    unsupported("a plug-in takes only numbers and text, which the attribute ", quote(name), " is not");
  return list.reals();
}

/// The numbers that stand for open sizes count down from the one below KILN_UNKNOWN.
class OpenSizes {
 public:
  std::int64_t number_of(const Dim& extent) {
    if (extent.is_constant()) return extent.value();
    if (std::ranges::count(known_, extent) == 0) known_.push_back(extent);
    return KILN_UNKNOWN - 1 - (std::ranges::find(known_, extent) - known_.begin());
  }

  Dim extent_of(std::int64_t number, Graph& graph) {
    if (number >= 0) return number;
    if (number == KILN_UNKNOWN) return fresh.emplace_back(graph.fresh_symbol("size"));
    if (number < KILN_UNKNOWN - std::ssize(known_)) fail("its plug-in gave the size ", number, ", which no input has");
    return known_[KILN_UNKNOWN - 1 - number];
  }

  Shape fresh;

 private:
  Shape known_;
};

}  // namespace

Items call_plugin(const std::string& name, const proto::Node& node, Call& call) {
  plugins::Use use{name};
  for (const proto::Attribute& it : node.attributes())
    use.attributes.emplace_back(it.name(), value_of(it.name(), call.attribute(it.name())));
  const Ints words = use.words();
  Values operands{ops::constant(call.graph(), Tensor::of_integers(DType::kInt64, {std::ssize(words)}, words))};
  OpenSizes open;
  std::deque<Ints> shapes;
  std::vector<abi::Tensor> inputs;
  for (std::size_t i = 0; i < call.input_count(); ++i) {
    const Value x = operands.emplace_back(call.input(i));
    Ints& shape = shapes.emplace_back();
    for (const Dim& extent : x.shape()) shape.push_back(open.number_of(extent));
    inputs.push_back({nullptr, shape.data(), x.rank(), static_cast<int>(x.dtype())});
  }
  std::vector<Type> types;
  for (const kiln_type& given : use.infer(inputs)) {
    Type& type = types.emplace_back(Type{static_cast<DType>(given.dtype)});
    for (const std::int64_t number : std::span(given.shape, given.rank))
      type.shape.push_back(open.extent_of(number, call.graph()));
  }
  const Values results = ops::external(abi::kOperatorRoutine, operands, types, open.fresh);
  return {results.begin(), results.end()};
}

}  // namespace kiln::onnx
