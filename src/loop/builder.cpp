#include "loop/builder.h"

#include <cstring>
#include <numeric>

#include "loop/casts.h"
#include "loop/functions.h"
#include "loop/indexer.h"
#include "support/error.h"

namespace kiln::loop {
namespace {

constexpr std::int64_t kWordBytes = 8;

Register as_register(Cell cell) { return {cell.id, cell.type}; }

Ints consecutive(std::int64_t first, std::int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Register store_words(Builder& builder, Register memory, const std::vector<Register>& values) {
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (!values[i] || values[i].type != Type{}) bug("a word must be one int64");
    builder.store(values[i], {memory, i});
  }
  return memory;
}

}  // namespace

struct Builder::State {
  State(Routine::Kind kind, Indexer::Unbound unbound) : draft(kind), indexer(draft, std::move(unbound)) {}

  Register given(Opcode opcode, std::int64_t number = 0) {
    return draft.pure({}, {.opcode = opcode, .number = number});
  }
  Block nest(const Body& body) {
    return draft.nest([&] { run(body); });
  }
  void run(const Body& body) {
    if (body) indexer.scoped(body);
  }

  void repeat(Register begin, Register end, const Dim& extent, const std::function<void(const Dim&)>& body) {
    draft.repeat(begin, end, [&](Register index) { run([&] { body(indexer.variable(index, extent)); }); });
  }

  /// An instruction that moves a value of `type` to or from memory, less the value.
  Instruction access(Opcode opcode, Type type, const Address& address, Register mask) {
    Place place = indexer.locate(address.base, address.offset, size_of(type.dtype));
    if (opcode == Opcode::kGather || opcode == Opcode::kScatter) {
      place.index = draft.splat(place.index ? place.index : draft.constant({}, 0), type.lanes);
      if (type.lanes == 1) opcode = opcode == Opcode::kGather ? Opcode::kLoad : Opcode::kStore;
    } else if (place.index.type.lanes != 1) {
      bug("the offset of a ", opcode, " differs between lanes: ", address.offset);
    }
    if (mask) mask = draft.known(mask) == 1 ? Register{} : draft.splat(mask, type.lanes);
    return {.opcode = opcode, .operands = {place.base, place.index, mask}, .number = place.displacement};
  }

  void write(Opcode opcode, Register x, const Address& address, Register mask) {
    x = draft.splat(x, most_lanes({x, mask}));
    Instruction instruction = access(opcode, x.type, address, mask);
    instruction.operands.push_back(x);
    draft.append(std::move(instruction));
  }

  Draft draft;
  Indexer indexer;
};

Builder::Builder(Routine::Kind kind, std::function<Register(const Dim&)> unbound)
    : state_(std::make_unique<State>(kind, std::move(unbound))) {}
Builder::~Builder() = default;
Routine Builder::finish() { return state_->draft.finish(); }

Register Builder::weights() { return state_->given(Opcode::kWeights); }
Register Builder::inputs() { return state_->given(Opcode::kInputs); }
Register Builder::argument(std::int64_t index) { return state_->given(Opcode::kArgument, index); }
Register Builder::scratch() { return state_->given(Opcode::kScratch); }

Register Builder::integer(std::int64_t value, DType dtype) {
  return state_->draft.constant({dtype}, integer_constant(dtype, value));
}

Register Builder::constant(const Tensor& value) {
  if (value.size() != 1) bug("a constant has one element, not ", value.size());
  if (!is_float(value.dtype())) return integer(value.integer_at(0), value.dtype());
  std::int64_t bits = 0;
  std::memcpy(&bits, value.bytes().data(), value.bytes().size());
  return state_->draft.constant({value.dtype()}, bits);
}

Register Builder::apply(Function function, std::vector<Register> operands, std::optional<DType> to) {
  std::vector<DType> dtypes;
  for (const Register& operand : operands) {
    if (!operand) bug("an operand of ", function, " is missing");
    dtypes.push_back(operand.type.dtype);
  }
  return expand(state_->draft, function, operands, result_type(function, dtypes, to));
}

Register Builder::multiply_add(Register a, Register b, Register c) {
  const DType dtype = a.type.dtype;
  if (b.type.dtype != dtype || c.type.dtype != dtype) bug("multiply_add of ", a.type, ", ", b.type, " and ", c.type);
  if (!is_float(dtype)) return apply(Function::kAdd, {apply(Function::kMul, {a, b}), c});
  const auto widen = [&](Register x) { return convert({&state_->draft, x}, compute_type(dtype)); };
  return convert(loop::multiply_add(widen(a), widen(b), widen(c)), dtype).value;
}

Register Builder::dot(Dot kind, Register a, Register b, Register total) {
  const int lanes = most_lanes({a, b, total});
  const std::vector<Register> operands{splat(a, lanes), splat(b, lanes), splat(total, lanes)};
  return state_->draft.pure({DType::kInt32, lanes},
                            {.opcode = Opcode::kDot, .operands = operands, .number = static_cast<int>(kind)});
}

Register Builder::splat(Register x, int lanes) { return state_->draft.splat(x, lanes); }

Register Builder::lane_numbers(int lanes) {
  return lanes == 1 ? integer(0) : state_->draft.pure({DType::kInt64, lanes}, {.opcode = Opcode::kLaneNumbers});
}

Register Builder::first_lanes(const Dim& count, int lanes) {
  if (range_of(count).lower >= lanes) return splat(integer(1, DType::kBool), lanes);
  Expression limit = state_->indexer.value(count);
  if (!fits_int32(count)) {
    limit = native(Function::kMax, native(Function::kMin, limit, limit.like(lanes)), limit.like(0));
  }
  return (Expression{&state_->draft, lane_numbers(lanes)}.cast(DType::kInt32) < limit.cast(DType::kInt32)).value;
}

Register Builder::shuffle(Register a, Register b, const Ints& picks) {
  const int lanes = most_lanes({a, b});
  return state_->draft.pure(
      {a.type.dtype, static_cast<int>(picks.size())},
      {.opcode = Opcode::kShuffle, .operands = {splat(a, lanes), splat(b, lanes)}, .picks = picks});
}

Register Builder::reduce_lanes(Function combiner, Register x) {
  const DType dtype = x.type.dtype;
  x = apply(Function::kCast, {x}, compute_type(dtype));
  for (int half = x.type.lanes / 2; half > 0; half /= 2) {
    x = apply(combiner, {shuffle(x, x, consecutive(0, half)), shuffle(x, x, consecutive(half, half))});
  }
  return apply(Function::kCast, {x}, dtype);
}

Register Builder::value(const Dim& dim) { return state_->indexer.word(dim).value; }
Dim Builder::variable(Register x, const Dim& extent) { return state_->indexer.variable(x, extent); }
void Builder::bind(const Dim& symbol, Register x) { state_->indexer.bind(symbol, x); }

Register Builder::load(Type type, const Address& address, Register mask) {
  return state_->draft.append(type, state_->access(Opcode::kLoad, type, address, mask));
}

Register Builder::load_at_byte(Type type, const Address& address) {
  const Place place = state_->indexer.locate(address.base, address.offset, 1);
  const Register base = place.index ? apply(Function::kAdd, {place.base, place.index}) : place.base;
  return state_->draft.append(type,
                              {.opcode = Opcode::kLoad, .operands = {base, {}, {}}, .number = place.displacement});
}

void Builder::store(Register x, const Address& address, Register mask) {
  state_->write(Opcode::kStore, x, address, mask);
}

Register Builder::gather(Type type, const Address& address, Register mask) {
  return state_->draft.append(type, state_->access(Opcode::kGather, type, address, mask));
}

void Builder::scatter(Register x, const Address& address, Register mask) {
  state_->write(Opcode::kScatter, splat(x, most_lanes({x, value(address.offset)})), address, mask);
}

void Builder::prefetch(const Address& byte) {
  const Place place = state_->indexer.locate(byte.base, byte.offset, 1);
  state_->draft.append(
      {.opcode = Opcode::kPrefetch, .operands = {place.base, place.index}, .number = place.displacement});
}

Register Builder::stack(std::int64_t bytes) { return state_->draft.stack(bytes); }

Register Builder::words(const std::vector<Register>& values) {
  return store_words(*this, stack(kWordBytes * values.size()), values);
}

Register Builder::text(const std::string& text) {
  return state_->draft.pure({}, {.opcode = Opcode::kText, .text = text});
}

Cell Builder::cell(Register initial) {
  return {state_->draft.append(initial.type, {.opcode = Opcode::kCell, .operands = {initial}}).id, initial.type};
}

Register Builder::read(Cell cell) {
  return state_->draft.append(cell.type, {.opcode = Opcode::kRead, .operands = {as_register(cell)}});
}

void Builder::write(Cell cell, Register x) {
  state_->draft.append({.opcode = Opcode::kWrite, .operands = {as_register(cell), splat(x, cell.type.lanes)}});
}

void Builder::repeat(const Dim& count, const std::function<void(const Dim&)>& body) {
  const std::int64_t most = range_of(count).upper;
  if (most <= 0) return;
  if (most == 1) return branch(apply(Function::kLess, {integer(0), value(count)}), [&] { body(0); });
  state_->repeat(integer(0), value(count), count, body);
}

void Builder::for_each_task(const Dim& tasks, const std::function<void(const Dim&)>& body) {
  if (tasks.is_constant() && tasks.value() <= 1) return repeat(tasks, body);
  const Register begin = state_->given(Opcode::kTasksBegin);
  state_->repeat(begin, state_->given(Opcode::kTasksEnd), tasks, body);
}

void Builder::repeat_while(Cell condition, const Body& body) {
  Instruction loop{.opcode = Opcode::kWhile, .operands = {as_register(condition)}};
  loop.blocks.push_back(state_->nest(body));
  state_->draft.append(std::move(loop));
}

void Builder::branch(Register condition, const Body& then_body, const Body& else_body) {
  if (!condition || condition.type != Type{DType::kBool}) bug("a condition must be one bool");
  if (const auto known = state_->draft.known(condition)) return state_->run(*known ? then_body : else_body);
  Instruction choice{.opcode = Opcode::kBranch, .operands = {condition}};
  choice.blocks.push_back(state_->nest(then_body));
  choice.blocks.push_back(state_->nest(else_body));
  state_->draft.append(std::move(choice));
}

void Builder::leave() { state_->draft.append({.opcode = Opcode::kLeave}); }

Register Builder::call(Service service, const std::vector<Register>& arguments) {
  Draft& draft = state_->draft;
  Instruction instruction{.opcode = Opcode::kCall, .operands = arguments, .service = service};
  if (service == Service::kMath) return draft.append({DType::kFloat64}, std::move(instruction));

  Register result;
  if (service == Service::kArena || service == Service::kAllocate || service == Service::kReserve ||
      service == Service::kRead) {
    result = draft.append({}, std::move(instruction));
  } else {
    draft.append(std::move(instruction));
  }
  if (service == Service::kFail) {
    leave();
  } else if (service != Service::kRelease) {
    branch(draft.append({DType::kBool}, {.opcode = Opcode::kFailed}), [&] { leave(); });
  }
  return result;
}

void Builder::launch(std::int64_t kernel, const std::vector<Register>& arguments, const Dim& tasks,
                     const Dim& scratch_bytes) {
  const Register memory = store_words(*this, state_->draft.temporary(kWordBytes * arguments.size()), arguments);
  call(Service::kLaunch, {state_->given(Opcode::kKernel, kernel), memory, value(tasks), value(scratch_bytes)});
}

void Builder::enqueue(std::int64_t kernel, const std::vector<Register>& arguments, const Dim& groups) {
  const Register memory = store_words(*this, state_->draft.temporary(kWordBytes * arguments.size()), arguments);
  call(Service::kEnqueue, {integer(kernel), memory, value(groups)});
}

Register Builder::thread_number() { return state_->given(Opcode::kThreadNumber); }
Register Builder::group_number() { return state_->given(Opcode::kGroupNumber); }
Register Builder::shared(std::int64_t bytes) { return state_->draft.stack(bytes); }
void Builder::barrier() { state_->draft.append({.opcode = Opcode::kBarrier}); }

void Builder::report(const std::string& message, Register a, Register b) {
  state_->draft.append({.opcode = Opcode::kReport, .operands = {a, b}, .text = message});
}

void Builder::warp_product(DType dtype, std::span<const Cell> totals, const std::vector<Register>& a,
                           const std::vector<Register>& b) {
  Instruction product{.opcode = Opcode::kWarpProduct, .number = static_cast<int>(dtype)};
  for (const Cell total : totals) product.operands.push_back(as_register(total));
  for (const std::vector<Register>* words : {&a, &b})
    product.operands.insert(product.operands.end(), words->begin(), words->end());
  state_->draft.append(std::move(product));
}

}  // namespace kiln::loop
