// Symbolic integers: the extents of tensors, and the indices into them.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kiln {

struct Atom;

/// No tensor that fits in an address space has a longer axis. It lets `min(length, INT64_MAX)` simplify.
inline constexpr std::int64_t kLargestSymbol = std::int64_t{1} << 48;

/// Bounds that include their ends. The ends of int64 stand for no bound.
struct Interval {
  std::int64_t lower;
  std::int64_t upper;
};

/// An immutable polynomial over atoms, in normal form. Equal forms have equal values; forms that differ may still agree
/// at run time. Arithmetic that overflows is an `Error`.
class Dim {
 public:
  /// A coefficient times a sorted product of atoms.
  struct Term {
    std::int64_t coefficient;
    std::vector<std::shared_ptr<const Atom>> atoms;
  };

  Dim(std::int64_t constant = 0) : constant_(constant) {}
  Dim(int constant) : constant_(constant) {}
  explicit Dim(std::shared_ptr<const Atom> atom);
  /// The sum of `terms`, which may come in any order.
  static Dim sum(std::vector<Term> terms);

  /// A size that is known only at run time. It is never negative, and is identified by its name.
  static Dim symbol(std::string name);
  /// An index from 0 up to `extent`, identified by its number.
  static Dim variable(std::int64_t number, const Dim& extent);

  bool is_constant() const { return terms_ == nullptr; }
  /// The value of a constant. Anything else is refused as unsupported.
  std::int64_t value() const;
  /// The atom that this is, if it is nothing more.
  const Atom* atom() const;

  std::int64_t constant_term() const { return constant_; }
  /// All terms but the constant one, highest degree first.
  const std::vector<Term>& terms() const;

  friend std::strong_ordering operator<=>(const Dim& a, const Dim& b);
  friend bool operator==(const Dim& a, const Dim& b) { return a <=> b == 0; }
  // The order of forms is for sorting. To compare values, use `provably_at_most`.
  friend bool operator<(const Dim&, const Dim&) = delete;
  friend bool operator>(const Dim&, const Dim&) = delete;
  friend bool operator<=(const Dim&, const Dim&) = delete;
  friend bool operator>=(const Dim&, const Dim&) = delete;

 private:
  std::int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

/// Orders forms, for maps and sorting.
struct DimOrder {
  bool operator()(const Dim& a, const Dim& b) const { return a <=> b < 0; }
};

struct Atom {
  enum class Kind { kSymbol, kVariable, kFloorDiv, kMin, kMax };

  Kind kind;
  std::string name;         // of a symbol
  std::int64_t number = 0;  // of a variable
  Dim first;                // the first operand, or a variable's extent
  Dim second;
  Interval range;
  int depth = 0;  // greater than that of any atom inside it

  bool is_leaf() const { return kind == Kind::kSymbol || kind == Kind::kVariable; }
};
std::strong_ordering operator<=>(const Atom& a, const Atom& b);

Dim operator+(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator-(const Dim& a, const Dim& b);

/// Rounds down. A symbolic divisor is taken to be positive: where it is zero the result means nothing, but never traps.
Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim mod(const Dim& a, const Dim& b);
/// The polynomial that gives `a` when multiplied by `b`, if there is one.
std::optional<Dim> exact_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

Interval range_of(const Dim& dim);
/// True only if `a <= b` for every value of the symbols and variables. False proves nothing.
bool provably_at_most(const Dim& a, const Dim& b);

/// Replaces, all at once, each symbol or variable for which `replacement` gives a value.
Dim substitute(const Dim& dim, const std::function<std::optional<Dim>(const Atom& leaf)>& replacement);
/// Replaces the one symbol or variable `leaf`.
Dim substitute(const Dim& dim, const Dim& leaf, const Dim& replacement);
/// Visits each symbol and variable, perhaps more than once. A variable's extent is not looked into.
void for_each_leaf(const Dim& dim, const std::function<void(const Atom& leaf)>& visit);
bool mentions(const Dim& dim, const Dim& leaf);
/// What `dim` grows by when `leaf` grows by one, if it is linear in `leaf`.
std::optional<Dim> slope(const Dim& dim, const Dim& leaf);

/// As the IR's text has it: "2*batch + 1", "div(length, 2)". A name that is no identifier is written `$"a b"`.
std::string to_string(const Dim& dim);

using Ints = std::vector<std::int64_t>;
using Shape = std::vector<Dim>;
/// A position in a tensor.
using Index = std::vector<Dim>;

inline Shape to_shape(const Ints& extents) { return {extents.begin(), extents.end()}; }
Ints to_ints(const Shape& shape);
bool is_static(const Shape& shape);
Dim product(const Shape& shape);
/// The strides, in elements, of a dense row-major tensor.
Shape dense_strides(const Shape& shape);
/// Between an index and its row-major position.
Dim flatten(const Index& index, const Shape& shape);
Index unflatten(const Dim& position, const Shape& shape);

}  // namespace kiln
