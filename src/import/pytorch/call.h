// One statement of a program, as its converter sees it.
#pragma once

#include "import/call.h"
#include "import/pytorch/program.h"
#include "import/pytorch/storage.h"
#include "ops/complex.h"

namespace kiln::pytorch {

class Translator;

/// Arguments go by the names in the operator's schema, so one converter serves all its overloads. A file leaves out
/// those that have their default. Plain ones, and symbolic ones whose value is known, are attributes.
class Call : public BasicCall {
 public:
  Call(Translator& translator, const Statement& statement);

  const Statement& statement() const { return statement_; }
  std::int64_t result_count() const { return std::ssize(results_); }
  /// As the file declares it, which spares converters the rules of promotion and autocast. Results are cast to it.
  DType result_type() const;
  /// What arithmetic for that result is done in. Bools count as integers.
  DType working_type() const;
  bool involves_complex() const;

  /// Wherever one of these takes a tensor it takes a number too, as a scalar.
  Value tensor(std::string_view name);
  Value self() { return tensor("self"); }
  /// Null if it is absent.
  Value optional_tensor(std::string_view name) { return has(name) ? tensor(name) : Value(); }
  /// With null for None.
  Values optional_tensors(std::string_view name);
  Values tensors(std::string_view name);
  Value tensor_as(std::string_view name, DType dtype, std::optional<double> fallback = {});
  /// In the working type. Under autocast, a tensor is rounded to the result's type first.
  Value operand(std::string_view name = "self", std::optional<double> fallback = {});
  Value optional_operand(std::string_view name) { return has(name) ? operand(name) : Value(); }
  /// PyTorch's promotion: a number counts for less than a tensor of rank 0, and that for less than any other tensor.
  DType common_type(std::string_view a, std::string_view b);
  /// All the arguments from that position on, with lists unpacked.
  Values arguments_from(std::size_t first);

  /// Integers that may be symbolic. Only a constant size may be negative, but any offset.
  Dim size(std::string_view name, std::optional<Dim> fallback = {});
  Dim offset(std::string_view name, std::optional<Dim> fallback = {});
  Shape sizes(std::string_view name);
  Shape offsets(std::string_view name);

  /// The real and the imaginary part of a tensor or a number, which need not be complex.
  ops::Complex parts(std::string_view name);
  /// From now on each tensor of floats stands for that part of itself.
  void choose_part(std::size_t part) { part_ = part; }

  /// For what it shares with others.
  Variable& variable(std::string_view name);
  /// What the file says of a tensor as it was traced.
  const Datum& annotation(std::string_view name);
  /// Says that the results may be views of the operands in a way that is not followed, so that none can be written.
  void lose_track_of_views() { has_lost_track_ = true; }
  bool has_lost_track() const { return has_lost_track_; }

  /// Adds the subgraph that is the argument at `position` to `draft`, and gives its results.
  Values run_subgraph(std::size_t position, Draft& draft, const Values& arguments);

 private:
  struct Arguments;
  Call(Translator& translator, const Statement& statement, const Arguments& arguments);

  const std::string& first_result() const;
  const std::string& operand_name(std::string_view name);
  const Datum& required(std::string_view name);
  Value value_of(const Datum& argument);
  Dim dim_of(const Datum& argument, bool is_signed);
  Shape dims_of(std::string_view name, bool is_signed);

  Translator& translator_;
  const Statement& statement_;
  Names results_;
  Names operands_;  // of the inputs
  std::optional<std::size_t> part_;
  bool has_lost_track_ = false;
};

}  // namespace kiln::pytorch
