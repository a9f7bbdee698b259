// Puts a program's inputs, weights, state and outputs round its translation.
#include "import/pytorch/pytorch.h"

#include <algorithm>
#include <utility>

#include "import/kept_variables.h"
#include "import/pytorch/archive.h"
#include "import/pytorch/assumptions.h"
#include "import/pytorch/fixed_sizes.h"
#include "import/pytorch/schedule.h"
#include "import/pytorch/signature.h"
#include "import/pytorch/translator.h"
#include "ops/named_weights.h"
#include "ops/ops.h"
#include "ops/ports.h"

namespace kiln::pytorch {
namespace {

/// What stays the same from one translation of a program to the next.
struct Source {
  Source(const ModelFile& file, const ReadOptions& options)
      : archive(file, options.signature),
        body(archive.program().at("graph_module").at("graph")),
        signature(archive.program().at("graph_module")) {}

  Archive archive;
  Body body;
  Signature signature;
};

class Reader {
 public:
  /// `state` are the inputs of the program that are weights, and that it writes to.
  Reader(const Source& source, const ReadOptions& options, Names state)
      : source_(source),
        options_(options),
        state_(std::move(state)),
        translator_(draft_, source.body, source.archive.program()["range_constraints"], refusals_) {
    plan();
    add_all_inputs();
    try {
      for (const Statement* statement : schedule_.statements) translator_.translate(*statement);
      expect_symbols_free(graph_, declared_, options);
    } catch (const Error& error) {
      throw Error(error.kind(), error.what() + replaced_shapes(declared_, options));
    }
    refusals_.expect_none();
    add_user_outputs();
  }

  Names written_weights() {
    Names names;
    for (const auto& [name, weight] : source_.signature.weights) {
      if (is_used(name) && is_written(name)) names.push_back(name);
    }
    return names;
  }

  Graph finish() {
    std::map<std::string, Value> last;
    for (const std::string& name : state_) last[weight_name(name)] = real_tensor(translator_.find(name).read());
    kept_.add_outputs([&](const std::string& weight) { return last.at(weight); });
    graph_.set_origins({});
    return std::move(graph_);
  }

 private:
  bool is_cut() const { return options_.inputs || options_.outputs; }
  bool is_used(const std::string& name) const { return !is_cut() || schedule_.used.contains(name); }
  const std::string& weight_name(const std::string& name) const { return source_.signature.weights.at(name); }

  bool is_written(const std::string& name) {
    const Item& first = translator_.first_value(name);
    return !is_complex(first) && real_tensor(first) != real_tensor(translator_.find(name).read());
  }

  void plan() {
    Names wanted;
    const Datum::Fields& own = source_.signature.outputs;
    if (!options_.outputs) outputs_ = own;
    for (const std::string& name : options_.outputs.value_or(Names())) {
      const auto found = std::ranges::find(own, name, &Datum::Fields::value_type::first);
      outputs_.emplace_back(name, found == own.end() ? Datum() : found->second);
      if (found == own.end()) wanted.push_back(name);
    }
    if (outputs_.empty()) fail("the model has no outputs");
    if (is_cut()) return plan_cut(wanted);
    for (const Statement& statement : source_.body.statements) schedule_.statements.push_back(&statement);
  }

  /// A weight that is read may be written afterwards for the next run, which may take further weights.
  void plan_cut(const Names& wanted) {
    for (std::size_t count = -1; std::exchange(count, schedule_.used.size()) != schedule_.used.size();) {
      Names lasting;
      for (const auto& [name, argument] : outputs_) std::ranges::move(names_in(argument), std::back_inserter(lasting));
      for (const auto& [name, argument] : source_.signature.updates) {
        if (is_used(name)) std::ranges::move(names_in(argument), std::back_inserter(lasting));
      }
      for (const auto& [name, weight] : source_.signature.weights) {
        if (is_used(name)) lasting.push_back(name);
      }
      schedule_ = schedule(source_.body, options_.inputs.value_or(Names()), wanted, lasting);
    }
  }

  void add_all_inputs() {
    const Body& body = source_.body;
    const Names cut = options_.inputs.value_or(Names());
    for (const std::string& name : cut) declared_.push_back(declared_input(body, name));
    for (const auto& [name, path] : source_.signature.inputs) {
      if (std::ranges::count(cut, name) == 0 && (!options_.inputs || is_used(name))) {
        declared_.push_back(declared_input(body, name));
      }
    }
    for (const DeclaredInput& input : declared_) expect_sizes_replaceable(body, input, options_);
    const std::map<std::string, Item> items = add_inputs(graph_, declared_, options_);

    std::map<std::string, Given> given;
    for (const auto& [name, path] : source_.signature.inputs) {
      if (!items.contains(name)) continue;
      const bool is_number = body.number_types.contains(name);
      const Datum& annotation = body.annotation(name);
      given[name] = {is_number ? Datum::List{annotation} : annotation.at("sizes").list(), is_number, path,
                     real_tensor(items.at(name))};
    }
    check_assumptions(draft_, source_.archive.program(), given);
    for (const auto& [name, item] : items) translator_.define(name, given.contains(name) ? given.at(name).value : item);
    for (const auto& [name, weight] : source_.signature.weights) {
      if (is_used(name)) add_weight(name);
    }
  }

  /// Tied parameters have the name of the first, as in `named_parameters`.
  ops::WeightName public_name(const std::string& weight) const {
    const Names& parameters = source_.signature.parameters;
    const auto first = std::ranges::find_if(
        parameters, [&](const std::string& other) { return source_.archive.are_same(other, weight); });
    if (first == parameters.end()) return {weight, false};
    // A model that is frozen whole was frozen for its export.
    const auto learns = [&](const std::string& name) { return source_.archive.requires_gradient(name); };
    return {*first, learns(*first) || std::ranges::none_of(parameters, learns)};
  }

  void add_weight(const std::string& name) try {
    const std::string& weight = weight_name(name);
    graph_.set_origins({weight});
    Item saved = source_.archive.weight(graph_, weight);
    if (!is_complex(saved)) saved = ops::named_weight(real_tensor(saved), public_name(weight));
    if (std::ranges::count(state_, name) == 0) return translator_.define(name, saved);
    if (source_.archive.is_tied(weight))
      unsupported("the model writes to it, but it shares its memory with another weight");
    const Value initial = real_tensor(saved);
    translator_.define(name, kept_.add(weight, initial.type(), initial));
  } catch (const Error& error) {
    throw error.within(cat("weight ", quote(weight_name(name))));
  }

  void add_output(const std::string& name, Value x) {
    if (std::ranges::count(graph_.outputs(), name, &Graph::Output::name) > 0)
      fail("there are two outputs named ", quote(name));
    graph_.add_output(name, x);
  }

  void add_user_outputs() {
    for (const auto& [name, argument] : outputs_) {
      graph_.set_origins({name});
      add_output(name, argument.is_null() ? real_tensor(translator_.first_value(name)) : translator_.read(argument));
    }
    std::map<std::string, Value> updated;
    for (const auto& [name, argument] : source_.signature.updates) {
      if (is_used(name)) updated[name] = translator_.read(argument);
    }
    for (const auto& [name, x] : updated) translator_.find(name).write(x);
    // Kiln leaves its caller's arrays alone.
    for (const auto& [name, path] : source_.signature.inputs) {
      if (!options_.outputs && is_used(name) && is_written(name)) {
        add_output(name + ".updated", real_tensor(translator_.find(name).read()));
      }
    }
  }

  const Source& source_;
  const ReadOptions& options_;
  Names state_;
  Graph graph_;
  Draft draft_{graph_};
  Refusals refusals_;
  Translator translator_;
  /// With a null argument for a tensor that the user named.
  Datum::Fields outputs_;
  Schedule schedule_;
  std::vector<DeclaredInput> declared_;
  KeptVariables kept_{graph_};
};

}  // namespace

Graph read(const ModelFile& file, const ReadOptions& options) {
  if (options.weights) fail("a .pt2 archive holds its own weights, so no others can be given");
  const Source source(file, options);
  // Only following the views shows which weights are written, and those have to be inputs from the start.
  Reader first(source, options, {});
  const Names state = first.written_weights();
  return state.empty() ? first.finish() : Reader(source, options, state).finish();
}

}  // namespace kiln::pytorch
