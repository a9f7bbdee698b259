#include "tracing.h"

#include <nanobind/stl/set.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <algorithm>

#include "arrays.h"
#include "import/inlining.h"
#include "ops/named_weights.h"
#include "ops/promotion.h"
#include "ops/registry.h"
#include "ops/sources.h"
#include "passes/integer_arithmetic.h"
#include "passes/queries.h"
#include "shared_graph.h"
#include "text.h"
#include "trace/library.h"
#include "trace/operands.h"

namespace kiln::python {
namespace {

using namespace trace;

/// The tracing of one function: the outermost, a branch, or the body of a loop.
struct Scope {
  /// The graph that is being traced, and its draft.
  struct Whole {
    Graph graph;
    Draft draft{graph};
  };

  Draft& open() const {
    if (!draft) fail("the function that was being traced has returned");
    return *draft;
  }

  std::shared_ptr<Whole> whole = std::make_shared<Whole>();
  /// Null once the function has returned, since the nodes of a region are then gone.
  Draft* draft = &whole->draft;
};
using ScopePointer = std::shared_ptr<Scope>;

/// What a `kiln.Tensor` holds.
struct Handle {
  Traced traced;
  Type type;
  std::string description;
  ScopePointer scope;
};

nb::object to_python(const ScopePointer& scope, const Argument& argument) {
  if (const auto* x = argument.as<Traced>()) return nb::cast(Handle{*x, x->type(), cat(argument), scope});
  const Group* group = argument.as<Group>();
  if (!group) return nb::none();
  nb::list items;
  for (const Argument& item : group->items) items.append(to_python(scope, item));
  const auto* source = std::any_cast<nb::object>(&group->source);
  if (group->kind == Group::Kind::kList) return items;
  if (group->kind != Group::Kind::kDict)
    return source && nb::hasattr(*source, "_make") ? source->attr("_make")(items) : nb::tuple(items);
  auto by_key = source ? nb::cast<nb::dict>(source->attr("copy")()) : nb::dict();
  for (std::size_t i = 0; i < group->keys.size(); ++i) by_key[decode(group->keys[i])] = items[i];
  return by_key;
}

Argument from_python(const Scope& scope, nb::handle object);

Traced traced_in(const Scope& scope, const Handle& handle) {
  if (!handle.scope->draft) fail(handle.description, " is used after the function that made it has returned");
  if (handle.scope->whole != scope.whole) fail(handle.description, " belongs to another trace");
  return handle.traced;
}

Group group_of(const Scope& scope, Group::Kind kind, nb::handle items) {
  Group group{.kind = kind, .source = nb::object(nb::borrow(items))};
  for (const nb::handle item : items) group.items.push_back(from_python(scope, item));
  return group;
}

Callback callback_of(const Scope& outer, nb::handle function) {
  return [whole = outer.whole, function = nb::borrow(function)](Draft& draft, const Arguments& arguments) {
    const auto scope = std::make_shared<Scope>(Scope{whole, &draft});
    const std::unique_ptr<Scope, void (*)(Scope*)> closer(scope.get(), [](Scope* ended) { ended->draft = nullptr; });
    return from_python(*scope, function(scope, to_python(scope, {Group{Group::Kind::kTuple, arguments}})));
  };
}

/// `object` has been through `kiln._tracing.lower`.
Argument from_python(const Scope& scope, nb::handle object) {
  using enum Group::Kind;
  if (nb::isinstance<Handle>(object)) return {traced_in(scope, nb::cast<const Handle&>(object))};
  if (nb::isinstance<Tensor>(object)) return {nb::cast<Tensor>(object)};
  if (object.is_none()) return {None()};
  if (object.is(nb::ellipsis())) return {Ellipsis()};
  if (nb::isinstance<nb::bool_>(object)) return {nb::cast<bool>(object)};
  if (nb::isinstance<nb::int_>(object)) return {nb::cast<std::int64_t>(object)};
  if (nb::isinstance<nb::float_>(object)) return {nb::cast<double>(object)};
  if (nb::isinstance<nb::str>(object)) return {nb::cast<std::string>(object)};
  if (nb::isinstance<nb::tuple>(object)) return {group_of(scope, kTuple, object)};
  if (nb::isinstance<nb::list>(object)) return {group_of(scope, kList, object)};
  if (nb::isinstance<nb::slice>(object)) {
    return {group_of(scope, kSlice, nb::make_tuple(object.attr("start"), object.attr("stop"), object.attr("step")))};
  }
  if (!nb::isinstance<nb::dict>(object)) return {callback_of(scope, object)};
  Group group{.kind = kDict, .source = nb::object(nb::borrow(object))};
  group.keys = nb::cast<std::vector<std::string>>(nb::borrow<nb::dict>(object).keys());
  std::ranges::sort(group.keys);
  for (const std::string& key : group.keys) group.items.push_back(from_python(scope, object[decode(key)]));
  return {group};
}

/// Gives what `work` adds `origin`, and says in an error what was called with what.
nb::object traced_call(const ScopePointer& scope, std::string_view name, const std::string& line, const nb::dict& given,
                       const std::function<Argument(Draft&, const NamedArguments&)>& work) {
  NamedArguments arguments;
  std::vector<std::string> spelled;
  try {
    for (const auto [key, value] : given) {
      const auto& [parameter, argument] =
          arguments.emplace_back(nb::cast<std::string>(key), from_python(*scope, value));
      if (!argument.as<None>()) spelled.push_back(cat(parameter, "=", argument));
    }
    scope->open().graph().set_origins({cat(name, " at ", line)});
    return to_python(scope, work(scope->open(), arguments));
  } catch (const Error& error) {
    throw error.within(cat(line, ": ", name, "(", join(spelled), ")"));
  }
}

nb::object apply_operator(const ScopePointer& scope, std::string_view name, const std::string& line,
                          const nb::dict& given) {
  const Definition& definition = find_definition(name);
  return traced_call(scope, name.substr(name.starts_with('_')), line, given,
                     [&](Draft& draft, const NamedArguments& arguments) { return definition.apply(draft, arguments); });
}

nb::object apply_graph(const ScopePointer& scope, const SharedGraph& callee, const std::string& line,
                       const nb::dict& given) {
  return traced_call(scope, "graph", line, given, [&](Draft& draft, const NamedArguments& arguments) {
    Values operands;
    for (const auto& [name, argument] : arguments) {
      Promotion promotion;
      promotion.meet(argument);
      const DType wanted = callee.graph.inputs().at(operands.size()).value.dtype();
      const bool adapts =
          std::ranges::all_of(leaves_of(argument), is_weak) && ops::kind_of(promotion.result()) <= ops::kind_of(wanted);
      operands.push_back(as_tensor(draft, argument, adapts ? wanted : promotion.result()));
    }
    return tuple_of(call_graph(draft, callee.graph, operands));
  });
}

DType dtype_named(const std::string& subject, const std::string& type) {
  const std::optional<DType> dtype = parse_dtype(type);
  if (!dtype) fail(subject, " has type ", type, ", which no model takes");
  return *dtype;
}

nb::object add_input(const ScopePointer& scope, const std::string& name, const std::string& type,
                     const std::vector<ReadOptions::Extent>& extents) {
  Shape shape;
  for (const ReadOptions::Extent& extent : extents) {
    const auto* symbol = std::get_if<std::string>(&extent);
    shape.push_back(symbol ? Dim::symbol(*symbol) : Dim(std::get<std::int64_t>(extent)));
  }
  Graph& graph = scope->open().graph();
  graph.set_origins({name});
  return to_python(scope, graph.add_input(name, {dtype_named(cat("input ", quote(name)), type), shape}));
}

nb::object add_weight(const ScopePointer& scope, const std::string& name, const Tensor& value) {
  Graph& graph = scope->open().graph();
  graph.set_origins({name});
  return to_python(scope, ops::named_weight(ops::constant(graph, value), {name}));
}

SharedGraph* finish(Scope& scope, const nb::dict& outputs) {
  Draft& draft = scope.open();
  for (const auto [key, value] : outputs) {
    const auto name = nb::cast<std::string>(key);
    try {
      draft.graph().set_origins({name});
      draft.graph().add_output(name, as_tensor(draft, from_python(scope, value)));
    } catch (const Error& error) {
      throw error.within(cat("output ", quote(name)));
    }
  }
  scope.draft = nullptr;
  return new SharedGraph(passes::use_integer_arithmetic(std::move(draft.graph())));
}

nb::tuple shape_in(const ScopePointer& scope, const Handle& handle) {
  traced_in(*scope, handle);
  nb::list sizes;
  for (const Dim& extent : handle.type.shape) {
    sizes.append(extent.is_constant()
                     ? nb::int_(extent.value())
                     : to_python(scope, {Traced{ops::dimension(scope->open().graph(), extent), true}}));
  }
  return nb::tuple(sizes);
}

nb::object known_element(const Scope& scope, const Handle& handle) {
  const Value x = scope.open().local(traced_in(scope, handle).value);
  if (product(x.shape()) != 1 || ops::depends_on_parameter(x)) return nb::none();
  if (const auto whole = scope.open().evaluator().known_integers(x)) return nb::int_(whole->front());
  const auto real = scope.open().evaluator().known_reals(x);
  if (!real) return nb::none();
  return nb::float_(real->front());
}

nb::list describe_library() {
  nb::list sections;
  for (const Section& section : library()) {
    nb::list rows;
    for (const Definition& definition : section.definitions) {
      nb::list annotations;
      for (const Parameter& parameter : definition.parameters) annotations.append(parameter.annotation);
      rows.append(nb::make_tuple(definition.signature, annotations, definition.result, definition.documentation));
    }
    sections.append(nb::make_tuple(section.title, section.introduction, rows));
  }
  return sections;
}

}  // namespace

Tensor copy_of_array(const std::string& subject, const std::string& type, nb::handle array) {
  const DType dtype = dtype_named(subject, type);
  const BorrowedArray borrowed(array, dtype);
  const abi::Tensor view = borrowed.view();
  return {dtype, Ints(view.shape, view.shape + view.rank),
          std::vector(borrowed.bytes().begin(), borrowed.bytes().end())};
}

void bind_tracing(nb::module_& module) {
  nb::class_<Tensor>(module, "Array").def(nb::new_(&copy_of_array));
  nb::class_<Handle>(module, "Handle")
      .def_prop_ro("dtype", [](const Handle& handle) { return cat(handle.type.dtype); })
      .def_prop_ro("rank", [](const Handle& handle) { return handle.type.shape.size(); })
      .def("__str__", [](const Handle& handle) { return decode(handle.description); });
  nb::class_<Scope>(module, "Scope")
      .def(nb::init<>())
      .def("add_input", add_input)
      .def("add_weight", add_weight)
      .def("apply", apply_operator)
      .def("call", apply_graph)
      .def("shape", shape_in)
      .def("known_element", known_element)
      .def("finish", finish);
  module.def("describe_library", describe_library);
  module.def("all_operators", [] {
    std::set<std::string_view> names;
    for (const Op* op : ops::all()) names.insert(op->name);
    return names;
  });
  module.def("operators_in", [](const SharedGraph& shared) {
    std::set<std::string_view> names;
    passes::for_each_node(shared.graph, [&](const Node& node) { names.insert(node.op->name); });
    return names;
  });
}

}  // namespace kiln::python
