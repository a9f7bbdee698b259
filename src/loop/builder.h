// Builds a routine of the loop IR, an instruction at a time.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "ir/dim.h"
#include "ir/tensor.h"
#include "loop/program.h"

namespace kiln::loop {

/// A place in memory: an address, and an offset from it in elements of whatever is read or written there.
struct Address {
  Register base;
  Dim offset;
};

/// Arithmetic is folded where its operands are integer constants, is never repeated where an earlier result is in
/// scope, and goes into the outermost block that has its operands. Nothing that touches memory moves or merges.
///
/// Addresses are int64. Wherever vectors are expected, a scalar among them is repeated. A mask is a vector of bool, or
/// absent for all lanes; lanes that it turns off touch no memory, and load as zero.
class Builder {
 public:
  using Body = std::function<void()>;

  /// `unbound` gives the value of a symbol that `bind` has not. It must be in scope everywhere, as an argument is.
  explicit Builder(Routine::Kind kind, std::function<Register(const Dim& symbol)> unbound = {});
  ~Builder();
  Routine finish();

  // What a routine is given. Each is an int64 that is in scope everywhere.
  Register weights();                     // abi::Call::weights
  Register inputs();                      // abi::Call::inputs
  Register argument(std::int64_t index);  // of a kernel, as is the next
  Register scratch();

  // Arithmetic.
  Register integer(std::int64_t value, DType dtype = DType::kInt64);
  /// The one element of `value`.
  Register constant(const Tensor& value);
  /// Any function on any type, as ir/scalar.h defines it. `to` is the type of a cast.
  Register apply(Function function, std::vector<Register> operands, std::optional<DType> to = {});
  /// `a * b + c`, rounded once for floats.
  Register multiply_add(Register a, Register b, Register c);
  Register dot(Dot kind, Register a, Register b, Register total);
  /// A scalar as a vector. Gives `x` itself if it has that many lanes.
  Register splat(Register x, int lanes);
  /// 0, 1, 2... as int64.
  Register lane_numbers(int lanes);
  /// The mask of the first `count` lanes, which may be more than there are.
  Register first_lanes(const Dim& count, int lanes);
  /// Picks lanes from `a` followed by `b`.
  Register shuffle(Register a, Register b, const Ints& picks);
  /// Combines the lanes into a scalar, as a tree.
  Register reduce_lanes(Function combiner, Register x);

  // Between dimensions and registers.
  /// An int64; a vector if any variable in `dim` stands for one.
  Register value(const Dim& dim);
  /// A variable that stands for the int64 `x`, which the caller knows to be from 0 up to `extent`.
  Dim variable(Register x, const Dim& extent);
  /// Gives `symbol` a value, until the end of the present block.
  void bind(const Dim& symbol, Register x);

  // Memory. Nothing needs to be aligned. A bool takes a byte, and any byte but zero is true.
  Register load(Type type, const Address& address, Register mask = {});
  /// Here the offset is in bytes.
  Register load_at_byte(Type type, const Address& address);
  void store(Register x, const Address& address, Register mask = {});
  /// As `load` and `store`, but the offset is a vector, with an element for each lane.
  Register gather(Type type, const Address& address, Register mask = {});
  void scatter(Register x, const Address& address, Register mask = {});
  /// Brings a byte's line into the second level of the cache. The address need not be valid.
  void prefetch(const Address& byte);
  /// The address of memory that lasts as long as the routine, aligned to 64 bytes.
  Register stack(std::int64_t bytes);
  /// The address of `values`, int64 each, in a `stack` of their own.
  Register words(const std::vector<Register>& values);
  /// The address of a string that ends in a zero.
  Register text(const std::string& text);

  // Cells hold what changes. They end up in registers.
  Cell cell(Register initial);
  Register read(Cell cell);
  void write(Cell cell, Register x);

  // Control. Where a constant decides that a body runs once or never, it is put in line or not called at all.
  /// Runs `body` for each index from 0 up to `count`, which may be negative.
  void repeat(const Dim& count, const std::function<void(const Dim& index)>& body);
  /// Runs `body` for each task that this call of a kernel is to do, out of `tasks` in all.
  void for_each_task(const Dim& tasks, const std::function<void(const Dim& task)>& body);
  void repeat_while(Cell condition, const Body& body);
  void branch(Register condition, const Body& then_body, const Body& else_body = {});
  /// Returns from the routine.
  void leave();

  // The runtime.
  /// Calls a service with int64 arguments; the abi::Call is implied. Then, if the call has failed, leaves.
  Register call(Service service, const std::vector<Register>& arguments);
  /// Calls Service::kLaunch on a kernel of the program.
  void launch(std::int64_t kernel, const std::vector<Register>& arguments, const Dim& tasks, const Dim& scratch_bytes);
  /// Calls Service::kEnqueue on one of its GPU kernels.
  void enqueue(std::int64_t kernel, const std::vector<Register>& arguments, const Dim& groups);

  // A group of threads on a GPU. The opcodes describe these.
  Register thread_number();
  Register group_number();
  Register shared(std::int64_t bytes);
  void barrier();
  void report(const std::string& message, Register a, Register b);
  void warp_product(DType dtype, std::span<const Cell> totals, const std::vector<Register>& a,
                    const std::vector<Register>& b);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kiln::loop
