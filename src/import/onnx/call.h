// One node of a model, as its converter sees it.
#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/item.h"
#include "import/onnx/parse.h"
#include "support/error.h"

namespace kiln::onnx {

class Translator;

/// It records what is read, since an input or attribute that a converter passed over would change the answer unseen.
/// Where a fallback may be given, reading an absent attribute without one fails.
class Call {
 public:
  Call(Translator& translator, Draft& draft, const proto::Node& node, std::int64_t opset, Items inputs);

  std::int64_t opset() const { return opset_; }
  std::int64_t output_count() const;
  /// Whether it has an output at `first` or later. One with an empty name is absent.
  bool has_output_from(std::size_t first) const;
  Draft& draft() const { return draft_; }
  Graph& graph() const { return draft_.graph(); }
  Evaluator& evaluator() const { return draft_.evaluator(); }

  Value input(std::size_t position);
  /// Null if it is absent.
  Value optional_input(std::size_t position);
  Values inputs();

  /// The same for inputs that need not be tensors.
  Item item(std::size_t position);
  Item optional_item(std::size_t position);
  Items items_from(std::size_t first);
  Item sequence(std::size_t position);

  bool has(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  double real(std::string_view name, std::optional<double> fallback = {});
  std::string text(std::string_view name, std::optional<std::string> fallback = {});
  Ints integers(std::string_view name, std::optional<Ints> fallback = {});
  /// These lists are empty if they are absent.
  std::vector<double> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  /// A tensor, a number or a list of numbers, as a constant.
  Value constant(std::string_view name);
  /// For an attribute that has no effect on inference.
  void ignore(std::string_view name) { read_attributes_.emplace(name); }

  /// What a text attribute stands for. The first choice is the default.
  template <typename T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
    const std::string chosen = text(name, std::string(choices.begin()->first));
    for (const auto& [word, meaning] : choices) {
      if (word == chosen) return meaning;
    }
    unsupported(name, " = ", quote(chosen), " is not supported");
  }

  /// What is the attribute `name` before the opset `since`, and from then on an input. Null if it is absent.
  Value optional_argument(std::string_view name, std::size_t position, std::int64_t since);
  Value argument(std::string_view name, std::size_t position, std::int64_t since);

  /// The elements of `x`, which decide a rank or an axis and so cannot wait until run time. `role` is for the error.
  Ints static_integers(Value x, std::string_view role) const;

  /// Adds the nodes of a subgraph to `draft`, and gives its outputs. One that runs several times has an `iteration`.
  Items run_subgraph(std::string_view name, Draft& draft, const Items& arguments,
                     const std::optional<Dim>& iteration = {});
  /// Of the loops round this node, from the outermost.
  Shape iterations() const;
  /// Whether a subgraph declares one axis for its input at `position`.
  bool takes_vector(std::string_view name, int position);
  /// The element types that a subgraph declares for its outputs.
  std::vector<DType> declared_output_types(std::string_view name);
  /// An empty optional, for a value of the type that an attribute holds.
  Nothing nothing_of_type(std::string_view name);

  void expect_all_read() const;

 private:
  const proto::Attribute* find(std::string_view name) const;
  const proto::Attribute* read(std::string_view name, int kind, bool required);

  Translator& translator_;
  Draft& draft_;
  const proto::Node& node_;
  std::int64_t opset_;
  Items inputs_;
  std::set<std::size_t> read_inputs_;
  std::set<std::string, std::less<>> read_attributes_;
};

}  // namespace kiln::onnx
