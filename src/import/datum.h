// What a model's file says in plain data: the attributes of a node, or a whole JSON document.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/tensor.h"

namespace kiln {

/// An immutable tree, which is cheap to copy. Asking one for what it is not fails as bad input.
class Datum {
 public:
  enum class Kind { kNull, kFlag, kInteger, kReal, kText, kTensor, kList, kFields };
  using List = std::vector<Datum>;
  /// In the order of the file.
  using Fields = std::vector<std::pair<std::string, Datum>>;

  Datum() = default;
  Datum(bool flag);
  Datum(std::int64_t integer);
  Datum(std::integral auto integer) : Datum(static_cast<std::int64_t>(integer)) {}
  Datum(double real);
  Datum(std::string text);
  Datum(const char* text) : Datum(std::string(text)) {}
  Datum(Tensor tensor);
  Datum(List list);
  Datum(Fields fields);
  template <typename Range>
  static Datum list_of(const Range& items) {
    return List(items.begin(), items.end());
  }

  Kind kind() const;
  bool is(Kind wanted) const { return kind() == wanted; }
  bool is_null() const { return !content_; }

  /// Flags and integers stand for one another, and either for a real.
  bool flag() const;
  std::int64_t integer() const;
  double real() const;
  const std::string& text() const;
  const Tensor& tensor() const;
  const List& list() const;
  const Fields& fields() const;

  Ints integers() const;
  std::vector<double> reals() const;
  std::vector<std::string> texts() const;

  /// An item of a list, or a field, that has to be there.
  const Datum& at(std::size_t position) const;
  const Datum& at(std::string_view name) const;
  /// A field; null if there is none, or if this has no fields at all.
  const Datum& operator[](std::string_view name) const;

 private:
  struct Content;
  template <typename T>
  const T& get(Kind wanted) const;

  std::shared_ptr<const Content> content_;
};

/// "an integer", "a list".
std::string to_string(Datum::Kind kind);
/// Like JSON, but cut short: for messages.
std::string summary(const Datum& datum);
/// A template, so that other parts of a message do not convert to a `Datum`.
std::string to_string(const std::same_as<Datum> auto& datum) { return summary(datum); }

}  // namespace kiln
