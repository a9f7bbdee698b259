// The nodes that the entry point carries out itself.
#include <algorithm>

#include "abi/abi.h"
#include "lower/entry.h"
#include "lower/failure.h"
#include "ops/delegated.h"
#include "support/error.h"

namespace kiln::lower {
namespace {

using loop::Register;
using loop::Service;

/// The tensors that flow out of an if or round a while: their addresses, and the extents that the node defines.
class Results {
 public:
  Results(loop::Builder& builder, const Node& node) : builder_(builder), node_(node) {
    for (std::size_t i = 0; i < node.types.size(); ++i) addresses_.push_back(builder.cell(builder.integer(0)));
    for (const Dim& symbol : node.defined_symbols()) extents_.emplace(symbol, builder.cell(builder.integer(0)));
  }

  void set(const Values& values, const Addresses& addresses) {
    for (std::size_t i = 0; i < node_.types.size(); ++i) {
      builder_.write(addresses_[i], addresses[i]);
      for (std::int64_t axis = 0; axis < values[i].rank(); ++axis) {
        const auto extent = extents_.find(node_.types[i].shape[axis]);
        if (extent != extents_.end()) builder_.write(extent->second, builder_.value(values[i].dim(axis)));
      }
    }
  }

  /// Binds the extents, and gives the addresses.
  Addresses get() {
    for (const auto& [symbol, cell] : extents_) builder_.bind(symbol, builder_.read(cell));
    Addresses addresses;
    for (const loop::Cell& cell : addresses_) addresses.push_back(builder_.read(cell));
    return addresses;
  }

 private:
  loop::Builder& builder_;
  const Node& node_;
  std::vector<loop::Cell> addresses_;
  std::map<Dim, loop::Cell, DimOrder> extents_;
};

Values output_values(const Graph& graph) {
  Values values;
  for (const Graph::Output& output : graph.outputs()) values.push_back(output.value);
  return values;
}

template <typename T>
std::vector<T> after_first(const std::vector<T>& items) {
  return {items.begin() + 1, items.end()};
}

Addresses emit_if(Entry& entry, const Node& node, const Addresses& operands) {
  Results results(entry.builder, node);
  const auto branch = [&](const char* name) {
    const Graph& region = node.attributes.region(name);
    results.set(output_values(region),
                emit_graph(entry, region, after_first(operands), Aliases(node.types.size()), false));
  };
  entry.builder.branch(read_scalar(entry, DType::kBool, operands[0]), [&] { branch("then"); }, [&] { branch("else"); });
  return results.get();
}

/// The loop owns what it carries. A value that keeps its shape keeps its buffer, and so can be updated in place.
Addresses emit_while(Entry& entry, const Node& node, const Addresses& operands) {
  loop::Builder& builder = entry.builder;
  const Graph& body = node.attributes.region("body");
  const Values next_values = after_first(output_values(body));
  Aliases aliases{std::nullopt};
  for (int i = 0; i < next_values.size(); ++i) {
    aliases.push_back(next_values[i].type() == node.types[i] ? std::optional(i) : std::nullopt);
  }

  Results carried(builder, node);
  carried.set(after_first(node.operands), after_first(operands));
  const loop::Cell again = builder.cell(read_scalar(entry, DType::kBool, operands[0]));
  builder.repeat_while(again, [&] {
    Addresses inputs = after_first(operands);
    std::ranges::copy(carried.get(), inputs.begin());
    const Addresses next = emit_graph(entry, body, inputs, aliases, false);
    builder.write(again, read_scalar(entry, DType::kBool, next[0]));
    builder.call(Service::kRelease, {next[0]});
    for (std::size_t i = 0; i < next_values.size(); ++i) {
      if (!aliases[i + 1]) builder.call(Service::kRelease, {inputs[i]});
    }
    carried.set(next_values, after_first(next));
  });
  return carried.get();
}

void emit_check(loop::Builder& builder, const Node& node) {
  const ops::Message message = ops::Message::of(node);
  const Register zero = builder.value(node.attributes.dim("zero"));
  builder.branch(
      builder.apply(Function::kEqual, {zero, builder.integer(0)}), [] {},
      [&] {
        std::vector<Register> values;
        for (const Dim& value : message.values) values.push_back(builder.value(value));
        emit_failure(builder, node.origins, message.text, values);
      });
}

void emit_bind(loop::Builder& builder, const Node& node, Register size) {
  builder.branch(builder.apply(Function::kLess, {size, builder.integer(0)}),
                 [&] { emit_failure(builder, node.origins, "the size {} is negative", {size}); });
  builder.branch(builder.apply(Function::kLess, {builder.integer(kLargestSymbol), size}),
                 [&] { emit_failure(builder, node.origins, "the size {} is too large", {size}); });
  builder.bind(node.defined_symbols()[0], size);
}

void emit_compact(loop::Builder& builder, const Node& node, Register mask, Register positions) {
  const Dim& extent = node.operands[0].dim(0);
  const loop::Cell count = builder.cell(builder.integer(0));
  // Every position is written, and kept only by counting it, so there is no branch to mispredict.
  builder.repeat(extent, [&](const Dim& i) {
    const Register kept = builder.read(count);
    builder.store(builder.value(i), {positions, builder.variable(kept, extent)});
    const Register is_true = builder.apply(Function::kCast, {builder.load({DType::kBool}, {mask, i})}, DType::kInt64);
    builder.write(count, builder.apply(Function::kAdd, {kept, is_true}));
  });
  builder.bind(node.defined_symbols()[0], builder.read(count));
}

/// Appends the words of an abi::Tensor, and gives the address of its shape.
Register describe(loop::Builder& builder, std::vector<Register>& words, Register data, DType dtype,
                  const Shape& shape) {
  static_assert(sizeof(abi::Tensor) == 4 * sizeof(std::int64_t));
  const Register extents = store_shape(builder, shape);
  words.insert(words.end(), {data, extents, builder.integer(shape.size()), builder.integer(static_cast<int>(dtype))});
  return extents;
}

Addresses emit_external(loop::Builder& builder, const Node& node, const Addresses& operands) {
  std::vector<Register> given;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    describe(builder, given, operands[i], node.operands[i].dtype(), node.operands[i].shape());
  }
  std::vector<Register> wanted;
  Addresses shapes;
  for (const Type& type : node.types) {
    shapes.push_back(describe(builder, wanted, builder.integer(0), type.dtype, Shape(type.shape.size())));
  }
  const Register results = builder.words(wanted);
  const std::string& routine = node.attributes.text("routine");
  builder.call(Service::kExternal, {builder.text(routine), builder.words(given), builder.integer(operands.size()),
                                    results, builder.integer(node.types.size())});

  Shape unbound = node.defined_symbols();
  std::vector<std::pair<Dim, Register>> extents;
  Addresses addresses;
  for (std::int64_t i = 0; i < node.types.size(); ++i) {
    addresses.push_back(builder.load({}, {results, 4 * i}));
    for (std::int64_t axis = 0; axis < node.types[i].shape.size(); ++axis) {
      const auto& [declared, found] =
          extents.emplace_back(node.types[i].shape[axis], builder.load({}, {shapes[i], axis}));
      if (std::erase(unbound, declared) > 0) builder.bind(declared, found);
    }
  }
  for (const auto& [declared, found] : extents) {
    const Register expected = builder.value(declared);
    builder.branch(
        builder.apply(Function::kEqual, {expected, found}), [] {},
        [&] {
          emit_failure(builder, node.origins, cat("the routine ", quote(routine), " gave an extent of {}, not {}"),
                       {found, expected});
        });
  }
  return addresses;
}

/// A plug-in's operator is listed, since the artifact then needs that.
Addresses emit_routine(Entry& entry, const Node& node, const Addresses& operands) {
  if (node.attributes.text("routine") == abi::kOperatorRoutine)
    entry.result.launches.push_back({"plug-in operator", node.origins});
  return emit_external(entry.builder, node, operands);
}

void emit_delegated(Entry& entry, const Node& node, Addresses buffers, const Addresses& room) {
  loop::Builder& builder = entry.builder;
  buffers.insert(buffers.end(), room.begin(), room.end());
  const std::string& text = node.attributes.text("text");
  builder.call(Service::kDelegate,
               {builder.text(text), store_shape(builder, node.attributes.dims("words")), builder.words(buffers)});
  entry.result.launches.push_back({"back end " + text.substr(0, text.find('\n')), node.origins});
}

}  // namespace

Addresses emit_node(Entry& entry, const Node& node, const Addresses& operands, const Addresses& room) {
  switch (node.op->primitive) {
    case Primitive::kIf: return emit_if(entry, node, operands);
    case Primitive::kWhile: return emit_while(entry, node, operands);
    case Primitive::kExternal:
      if (!ops::is_delegated(node)) return emit_routine(entry, node, operands);
      emit_delegated(entry, node, operands, room);
      break;
    case Primitive::kCheck: emit_check(entry.builder, node); break;
    case Primitive::kBind: emit_bind(entry.builder, node, read_scalar(entry, DType::kInt64, operands[0])); break;
    case Primitive::kCompact: emit_compact(entry.builder, node, operands[0], room[0]); break;
    default: bug("the entry point cannot carry out ", node.op->name);
  }
  return {};
}

}  // namespace kiln::lower
