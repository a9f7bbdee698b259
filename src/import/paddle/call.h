// One operation of a program, as its converter sees it.
#pragma once

#include "import/call.h"
#include "import/paddle/translator.h"

namespace kiln::paddle {

class Call : public BasicCall {
 public:
  Call(Translator& translator, Draft& draft, const Schedule::Entry& entry, Items inputs);

  const Operation& operation() const { return *entry_.operation; }
  bool is_legacy() const { return translator_.program().is_legacy; }
  bool wants(std::size_t output) const { return output < entry_.wanted.size() && entry_.wanted[output]; }
  /// The element type that the file gives an output.
  std::optional<DType> declared_type(std::size_t output = 0) const;

  /// An input that is several tensors.
  Values tensors(std::size_t position);

  /// An attribute that holds a type. The fallback also stands for an undefined one.
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  /// An attribute that holds a number or a list of them, as a scalar or a vector.
  Value constant(std::string_view name, DType dtype);

  // Many arguments are the input at `position` or, where that is absent, the attribute `name`.

  /// As a scalar of `dtype`.
  Value number(std::size_t position, std::string_view name, DType dtype, std::optional<double> fallback = {});
  /// As an int64 vector, which is empty if there is neither. The input may be one tensor, or one for each element.
  Value list(std::size_t position, std::string_view name);
  /// The same, for arguments that decide a rank or an axis.
  std::int64_t known_number(std::size_t position, std::string_view name, std::optional<double> fallback = {});
  Ints known_list(std::size_t position, std::string_view name) { return static_integers(list(position, name), name); }

  /// Adds to `draft` what it takes to compute the variables `results` of one of the operation's blocks.
  Items run(const Block& block, Draft& draft, Scope given, const Names& results);

 private:
  Translator& translator_;
  const Schedule::Entry& entry_;
};

}  // namespace kiln::paddle
