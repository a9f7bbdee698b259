// A function of `kiln.ops`, defined once. Its binding, annotations and documentation are all written from this.
#pragma once

#include <array>
#include <tuple>

#include "trace/parameters.h"

namespace kiln::trace {

/// A call's arguments, in the order of the signature, with the names of their parameters.
using NamedArguments = std::vector<std::pair<std::string, Argument>>;

class Definition {
 public:
  /// `signature` is Python's, without annotations. `function` has no captures, and takes a parameter for each of that
  /// one's, perhaps after a `Draft&`. It gives a tensor, `Values`, an array of them, or an `Argument`.
  template <typename Function>
  Definition(std::string_view signature, std::string_view documentation, Function function)
      : signature(signature), documentation(documentation) {
    adopt(+function);
  }

  std::string_view name() const { return signature.substr(0, signature.find('(')); }
  /// Promotes the operands, and adds the operator to `draft`.
  Argument apply(Draft& draft, const NamedArguments& arguments) const;

  std::string_view signature;
  /// Markdown. Its first sentence can stand alone.
  std::string_view documentation;
  std::vector<Parameter> parameters;
  /// The annotation of the result.
  std::string result;

 private:
  static std::string annotation(const Value*) { return "Tensor"; }
  static std::string annotation(const Traced*) { return "Tensor"; }
  static std::string annotation(const Values*) { return "tuple[Tensor, ...]"; }
  static std::string annotation(const Argument*) { return "Any"; }
  template <std::size_t kCount>
  static std::string annotation(const std::array<Value, kCount>*) {
    return cat("tuple[", join(std::vector<std::string>(kCount, "Tensor")), "]");
  }

  template <typename T>
  static T read_named(const Reader& reader, const NamedArguments::value_type& argument) {
    try {
      return read(reader, argument.second, As<T>());
    } catch (const Error& error) {
      throw error.within(argument.first);
    }
  }

  /// `call` takes the draft, and then `Parameters`.
  template <typename Result, typename... Parameters>
  void bind(auto call) {
    parameters = {describe(As<Parameters>())...};
    result = annotation(static_cast<Result*>(nullptr));
    run_ = [call](const Reader& reader, const NamedArguments& arguments) -> Argument {
      auto next = arguments.begin();
      // Braces keep the order, so that the same function always gives the same graph.
      const std::tuple<Draft&, Parameters...> values{reader.draft, read_named<Parameters>(reader, *next++)...};
      const Result given = std::apply(call, values);
      if constexpr (std::is_constructible_v<Argument, Result>) {
        return Argument(given);
      } else {
        return tuple_of({given.begin(), given.end()});
      }
    };
  }

  template <typename Result, typename... Parameters>
  void adopt(Result (*function)(Draft&, Parameters...)) {
    bind<Result, std::remove_cvref_t<Parameters>...>(function);
  }

  template <typename Result, typename... Parameters>
  void adopt(Result (*function)(Parameters...)) {
    bind<Result, std::remove_cvref_t<Parameters>...>(
        [function](Draft&, const auto&... values) { return function(values...); });
  }

  std::function<Argument(const Reader&, const NamedArguments&)> run_;
};

using Definitions = std::vector<Definition>;

/// For a row that only applies a function of src/ops to a float.
template <Value (*kFunction)(Value)>
Value of_real(Real x) {
  return kFunction(x);
}

}  // namespace kiln::trace
