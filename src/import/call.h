// One node of a model, as its converter sees it. Each format derives its own `Call` from this.
#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/datum.h"
#include "import/item.h"
#include "support/error.h"

namespace kiln {

/// It records what is read, since an input or attribute that a converter passed over would change the answer unseen.
/// A null input or attribute is absent. Where a fallback may be given, reading an absent attribute without one fails.
class BasicCall {
 public:
  BasicCall(Draft& draft, Items inputs, Datum::Fields attributes);

  Draft& draft() const { return draft_; }
  Graph& graph() const { return draft_.graph(); }
  Evaluator& evaluator() const { return draft_.evaluator(); }

  /// Absent ones count too.
  std::size_t input_count() const { return inputs_.size(); }
  Value input(std::size_t position);
  /// Null if it is absent.
  Value optional_input(std::size_t position);
  /// There is at least one.
  Values inputs(std::size_t first = 0);
  /// For an input that has no effect on inference.
  void ignore_input(std::size_t position) { read_inputs_.insert(position); }

  /// The same for inputs that need not be tensors.
  Item item(std::size_t position);
  Item optional_item(std::size_t position);
  Items items_from(std::size_t first);
  Item sequence(std::size_t position);

  bool has(std::string_view name) const;
  /// Null if it is absent.
  const Datum& attribute(std::string_view name);
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  double real(std::string_view name, std::optional<double> fallback = {});
  std::string text(std::string_view name, std::optional<std::string> fallback = {});
  Ints integers(std::string_view name, std::optional<Ints> fallback = {});
  /// These lists are empty if they are absent.
  std::vector<double> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  /// For attributes that have no effect on inference.
  void ignore(std::string_view name) { read_attributes_.emplace(name); }
  void ignore(std::initializer_list<std::string_view> names);

  /// What a text attribute stands for. The first choice is the default.
  template <typename T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> choices) {
    const std::string chosen = text(name, std::string(choices.begin()->first));
    for (const auto& [word, meaning] : choices) {
      if (word == chosen) return meaning;
    }
    unsupported(name, " = ", quote(chosen), " is not supported");
  }

  /// The elements of `x`, which decide a rank or an axis and so cannot wait until run time. `role` is for the error.
  Ints static_integers(Value x, std::string_view role) const;
  /// The same for a tensor of one element.
  std::int64_t static_integer(Value x, std::string_view role) const;

  void expect_all_read() const;

 private:
  template <typename T, typename Convert>
  T read(std::string_view name, std::optional<T> fallback, Convert convert);

  Draft& draft_;
  Items inputs_;
  Datum attributes_;
  std::set<std::size_t> read_inputs_;
  std::set<std::string, std::less<>> read_attributes_;
};

}  // namespace kiln
