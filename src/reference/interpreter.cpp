#include "reference/interpreter.h"

#include <algorithm>
#include <map>
#include <set>

#include "ops/control.h"
#include "ops/reductions.h"
#include "reference/arithmetic.h"
#include "reference/array.h"
#include "reference/placement.h"
#include "routines/routines.h"
#include "support/error.h"

namespace kiln::reference {
namespace {

std::int64_t integer_in(const Array& scalar) { return read_integer(scalar.dtype, scalar.data); }

Arrays call_routine(const Node& node, const Arrays& operands, routines::Peers* peers) {
  Arrays memory;
  std::vector<abi::Tensor> arguments;
  for (const Array& operand : operands) {
    // A routine may count on alignment, which only a copy is sure to have.
    const Array& aligned = memory.emplace_back(clone(operand));
    arguments.push_back({aligned.data, operand.shape.data(), operand.rank(), static_cast<int>(operand.dtype)});
  }
  std::vector<Ints> shapes;
  std::vector<abi::Tensor> answers;
  for (const Type& type : node.types) {
    const Ints& shape = shapes.emplace_back(type.shape.size());
    answers.push_back({nullptr, shape.data(), std::ssize(shape), static_cast<int>(type.dtype)});
  }
  routines::run(
      node.attributes.text("routine"), arguments, answers,
      [&](std::int64_t bytes) { return memory.emplace_back(allocate(DType::kUint8, {bytes})).data; }, peers);

  Arrays results;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const Array& result = results.emplace_back(allocate(node.types[i].dtype, shapes[i]));
    std::copy_n(static_cast<const std::byte*>(answers[i].data), result.size() * size_of(result.dtype), result.data);
  }
  return results;
}

/// Holds the values of the symbols, which all regions share.
class Interpreter {
 public:
  explicit Interpreter(routines::Peers* peers = nullptr) : peers_(peers) {}

  /// Gives the symbols of the inputs their values.
  void accept(const Graph& graph, const Arrays& inputs) {
    if (inputs.size() != graph.inputs().size())
      fail("expected ", graph.inputs().size(), " inputs, not ", inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto& [name, value] = graph.inputs()[i];
      for (std::int64_t axis = 0; axis < std::min(value.rank(), inputs[i].rank()); ++axis) {
        if (const Atom* symbol = value.dim(axis).atom()) symbols_.emplace(symbol->name, inputs[i].shape[axis]);
      }
      if (inputs[i].dtype != value.dtype() || inputs[i].rank() != value.rank()) {
        fail("input ", quote(name), " must be ", value.type(), ", not ", inputs[i].dtype, inputs[i].shape);
      }
      if (const Ints shape = values_of(value.shape()); shape != inputs[i].shape) {
        fail("input ", quote(name), " must have the shape ", shape, ", not ", inputs[i].shape);
      }
    }
  }

  Arrays run(const Graph& graph, const Arrays& inputs) {
    std::map<Value, Array> known;
    for (std::size_t i = 0; i < inputs.size(); ++i) known.emplace(graph.inputs()[i].value, inputs[i]);
    Values outputs;
    for (const Graph::Output& output : graph.outputs()) outputs.push_back(output.value);
    return run(graph.nodes(), std::move(known), outputs);
  }

  /// Runs `nodes` in order, dropping each value after its last use.
  Arrays run(const std::vector<const Node*>& nodes, std::map<Value, Array> known, const Values& outputs) {
    std::map<Value, int> uses;
    for (const Value& output : outputs) ++uses[output];
    for (const Node* node : nodes) {
      for (const Value& operand : node->operands) ++uses[operand];
    }
    const auto take = [&](const Values& values) {
      Arrays arrays;
      for (const Value& value : values) {
        arrays.push_back(known.at(value));
        if (--uses[value] == 0) known.erase(value);
      }
      return arrays;
    };
    for (const Node* node : nodes) {
      if (node->is(Primitive::kParameter)) continue;
      const Arrays results = run(*node, take(node->operands));
      accept_results(*node, results);
      for (int i = 0; i < results.size(); ++i) {
        if (uses.contains(node->result(i))) known.emplace(node->result(i), results[i]);
      }
    }
    return take(outputs);
  }

 private:
  template <typename... Parts>
  [[noreturn]] static void refuse(const Node& node, const Parts&... parts) {
    fail(ops::error_prefix(node.origins), parts...);
  }

  std::int64_t value_of(const Dim& dim) const {
    const auto look_up = [&](const Atom& symbol) {
      if (!symbols_.contains(symbol.name)) bug("the symbol ", quote(symbol.name), " has no value");
      return std::optional<Dim>(symbols_.at(symbol.name));
    };
    return substitute(dim, look_up).value();
  }

  Ints values_of(const Shape& dims) const {
    Ints values;
    for (const Dim& dim : dims) values.push_back(value_of(dim));
    return values;
  }

  /// Takes the symbols that `node` defines from the extents of `results`, and checks their other extents.
  void accept_results(const Node& node, const Arrays& results) {
    for (const Dim& symbol : node.defined_symbols()) {
      for (std::size_t i = 0; i < results.size(); ++i) {
        const Shape& shape = node.types[i].shape;
        const auto found = std::ranges::find(shape, symbol);
        if (found != shape.end()) symbols_[symbol.atom()->name] = results[i].shape[found - shape.begin()];
      }
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (const Ints shape = values_of(node.types[i].shape); shape != results[i].shape) {
        refuse(node, node.op->name, " gave the shape ", results[i].shape, ", not ", shape);
      }
    }
  }

  Arrays run(const Node& node, const Arrays& operands) {
    switch (node.op->primitive) {
      case Primitive::kNone: return run_composite(node, operands);
      case Primitive::kWhile: return run_while(node, operands);
      case Primitive::kExternal: return call_routine(node, operands, peers_);
      case Primitive::kCompact: return {compact(operands[0])};
      case Primitive::kIf:
        return run(node.attributes.region(integer_in(operands[0]) != 0 ? "then" : "else"),
                   {operands.begin() + 1, operands.end()});
      case Primitive::kCheck:
        if (value_of(node.attributes.dim("zero")) == 0) return {};
        refuse(node, ops::Message::of(node).format([&](const Dim& dim) { return to_string(value_of(dim)); }));
      case Primitive::kBind: {
        const std::int64_t size = integer_in(operands[0]);
        if (size < 0) refuse(node, "the size ", size, " is negative");
        if (size > kLargestSymbol) refuse(node, "the size ", size, " is too large");
        symbols_[node.defined_symbols()[0].atom()->name] = size;
        return {};
      }
      default: try { return {compute(node, operands)};
        } catch (const Error& error) {
          refuse(node, error.what());
        }
    }
  }

  Arrays run_composite(const Node& node, const Arrays& operands) {
    Graph body = node.graph->sibling();
    body.set_origins(node.origins);
    Values inputs;
    for (const Value& operand : node.operands) inputs.push_back(body.add_input("", operand.type()));
    for (const Value& result : node.op->body(inputs, node.attributes)) body.add_output("", result);
    return run(body, operands);
  }

  Arrays run_while(const Node& node, Arrays state) {
    while (true) {
      const Arrays carried(state.begin() + 1, state.begin() + 1 + node.types.size());
      if (integer_in(state[0]) == 0) return carried;
      accept_results(node, carried);
      std::ranges::move(run(node.attributes.region("body"), {state.begin() + 1, state.end()}), state.begin());
    }
  }

  /// A primitive with one result, whose shape is known before it runs.
  Array compute(const Node& node, const Arrays& operands) const {
    const Attributes& attributes = node.attributes;
    const auto list = [&](std::string_view name) { return values_of(attributes.dims(name)); };
    const DType dtype = node.types[0].dtype;
    const Ints shape = values_of(node.types[0].shape);
    for (const std::int64_t extent : shape) {
      if (extent < 0) fail("the size ", extent, " is negative");
    }
    switch (node.op->primitive) {
      case Primitive::kConstant: return to_array(attributes.tensor("value"));
      case Primitive::kIota: return iota(shape[0]);
      case Primitive::kDimension:
        return to_array(Tensor::of_integers(dtype, {}, Ints{value_of(attributes.dim("value"))}));
      case Primitive::kMap: return map(*node.op->function, operands, dtype);
      case Primitive::kReduce: return reduce(ops::combiner_of(node), operands[0], list("axes"));
      case Primitive::kContract:
        return contract(operands[0], operands[1], ops::Einsum::of(node), dtype, ops::dot_of(node));
      case Primitive::kSparseProduct: return sparse_product(operands[0], operands[1], operands[2], operands[3]);
      case Primitive::kScan: return scan(ops::combiner_of(node), operands[0], attributes.integer("axis"));
      case Primitive::kReshape: return reshape(operands[0], shape);
      case Primitive::kTranspose: return transpose(operands[0], list("permutation"));
      case Primitive::kBroadcast: return broadcast(operands[0], shape);
      case Primitive::kSlice: return slice(operands[0], list("starts"), list("steps"), shape);
      case Primitive::kWindow:
        return window(operands[0], list("axes"), list("sizes"), list("strides"), list("dilations"));
      case Primitive::kPad: return pad(operands[0], operands[1], list("before"), shape);
      case Primitive::kConcat: return concat(operands, attributes.integer("axis"), shape);
      case Primitive::kGather: return gather(operands[0], std::span(operands).subspan(1), shape);
      case Primitive::kScatter:
        return scatter(operands[0], operands[1], std::span(operands).subspan(2),
                       attributes.has("combiner") ? std::optional(ops::combiner_of(node)) : std::nullopt);
      default: bug("the interpreter cannot run ", node.op->name);
    }
  }

  routines::Peers* peers_;
  std::map<std::string, std::int64_t> symbols_;
};

/// The nodes that `value` is computed from, in the graph's order.
std::vector<const Node*> ancestors(Value value) {
  std::set<Value> pending{value->result()};
  std::vector<const Node*> nodes;
  while (!pending.empty()) {
    const Node& node = pending.extract(std::prev(pending.end())).value().node();
    if (node.is(Primitive::kParameter)) bug("cannot evaluate a value that depends on an input");
    nodes.push_back(&node);
    for (const Value& operand : node.operands) pending.insert(operand->result());
  }
  return {nodes.rbegin(), nodes.rend()};
}

}  // namespace
}  // namespace kiln::reference

namespace kiln {

std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, routines::Peers* peers) {
  reference::Arrays arrays;
  for (const Tensor& input : inputs) arrays.push_back(reference::to_array(input));
  reference::Interpreter interpreter(peers);
  interpreter.accept(graph, arrays);
  std::vector<Tensor> outputs;
  for (const reference::Array& output : interpreter.run(graph, arrays)) outputs.push_back(reference::to_tensor(output));
  return outputs;
}

Tensor evaluate(Value value) {
  return reference::to_tensor(reference::Interpreter().run(reference::ancestors(value), {}, {value})[0]);
}

}  // namespace kiln
