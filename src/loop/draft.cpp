#include "loop/draft.h"

#include <algorithm>
#include <utility>

#include "loop/constants.h"
#include "loop/prune.h"
#include "support/error.h"

namespace kiln::loop {
namespace {

constexpr std::int64_t kCacheLine = 64;

/// The integer that, on the right of `function`, leaves the other operand as it is.
std::optional<std::int64_t> right_identity(Function function, DType dtype) {
  using enum Function;
  switch (function) {
    case kAdd:
    case kSub:
    case kOr:
    case kXor:
    case kShiftLeft:
    case kShiftRight: return 0;
    case kMul:
    case kDiv: return 1;
    case kAnd: return wrap(dtype, -1);
    default: return std::nullopt;
  }
}

/// The integer that is the result of `function` whatever the other operand is.
std::optional<std::int64_t> absorbing(Function function, DType dtype) {
  if (function == Function::kMul || function == Function::kAnd) return 0;
  return function == Function::kOr ? std::optional(wrap(dtype, -1)) : std::nullopt;
}

bool commutes(Function function) {
  using enum Function;
  return function == kAdd || function == kMul || function == kAnd || function == kOr || function == kXor;
}

}  // namespace

int most_lanes(const std::vector<Register>& registers) {
  int lanes = 1;
  for (const Register& x : registers) lanes = std::max(lanes, x.type.lanes);
  return lanes;
}

std::size_t Draft::KeyHash::operator()(const Key& key) const {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), key.size() * sizeof key[0]});
}

Draft::Draft(Routine::Kind kind) : kind_(kind) { open_.push_back({blocks_++, {}}); }

Routine Draft::finish() {
  if (open_.size() != 1) bug("a routine was finished inside one of its blocks");
  return prune({kind_, std::move(open_[0].instructions), static_cast<int>(definitions_.size())});
}

int Draft::depth(Register x) const {
  if (!x || x.id >= definitions_.size()) bug("a register was used that this routine does not define");
  const Definition& definition = definitions_[x.id];
  if (definition.depth >= open_.size() || open_[definition.depth].serial != definition.block_serial) {
    bug("a register of ", x.type, " was used after the end of its block");
  }
  return definition.depth;
}

int Draft::deepest(const std::vector<Register>& operands) const {
  int result = 0;
  for (const Register& operand : operands) {
    if (operand) result = std::max(result, depth(operand));
  }
  return result;
}

Register Draft::define(Type type, int depth) {
  definitions_.push_back({depth, open_[depth].serial});
  return {static_cast<int>(definitions_.size()) - 1, type};
}

Register Draft::place(Type type, Instruction instruction, int depth) {
  instruction.result = define(type, depth);
  return open_[depth].instructions.emplace_back(std::move(instruction)).result;
}

Register Draft::pure(Type type, Instruction instruction) {
  const int depth = deepest(instruction.operands);
  Key key{static_cast<int>(instruction.opcode), static_cast<int>(instruction.function), static_cast<int>(type.dtype),
          type.lanes, instruction.number};
  for (const Register& operand : instruction.operands) key.push_back(operand.id);
  key.insert(key.end(), instruction.picks.begin(), instruction.picks.end());
  key.insert(key.end(), instruction.text.begin(), instruction.text.end());
  Register& result = results_[std::move(key)];
  if (!result) result = place(type, std::move(instruction), depth);
  return result;
}

Register Draft::append(Type type, Instruction instruction) {
  instruction.result = define(type, open_.size() - 1);
  append(std::move(instruction));
  return open_.back().instructions.back().result;
}

void Draft::append(Instruction instruction) {
  deepest(instruction.operands);  // a scope error is easiest to trace from here
  open_.back().instructions.push_back(std::move(instruction));
}

Register Draft::constant(Type type, std::int64_t number) {
  const Register result = pure(type, {.opcode = Opcode::kConstant, .number = number});
  definitions_[result.id].constant = number;
  return result;
}

Register Draft::splat(Register x, int lanes) {
  if (!x) bug("an operand is missing");
  if (x.type.lanes == lanes) return x;
  if (x.type.lanes != 1) bug("cannot use ", x.type, " as ", lanes, " lanes");
  const Type type{x.type.dtype, lanes};
  return known(x) ? constant(type, *known(x)) : pure(type, {.opcode = Opcode::kSplat, .operands = {x}});
}

/// An existing register or a constant that equals the result, perhaps once it is splat.
Register Draft::simplify(Function function, const std::vector<Register>& operands, DType to) {
  const Register a = operands[0];
  const Register b = operands.back();
  if (function == Function::kSelect) {
    if (known(a)) return operands[*known(a) ? 1 : 2];
    return operands[1].id == b.id ? b : Register{};
  }
  if (function == Function::kCast || function == Function::kBitcast) {
    if (a.type.dtype == to) return a;
    if (const Register narrow = definitions_[a.id].widened_from; narrow && narrow.type.dtype == to) return narrow;
  }
  if (is_float(a.type.dtype) || !known(b)) return {};
  if (known(a)) {
    const std::optional<std::int64_t> folded = fold(function, a.type.dtype, to, *known(a), *known(b));
    return folded ? constant({to}, *folded) : Register{};
  }
  if (known(b) == right_identity(function, to)) return a;
  return known(b) == absorbing(function, to) ? b : Register{};
}

Register Draft::native(Function function, std::vector<Register> operands, DType to) {
  const int lanes = most_lanes(operands);
  if (commutes(function) && known(operands[0])) std::swap(operands[0], operands[1]);
  if (const Register simpler = simplify(function, operands, to)) return splat(simpler, lanes);

  for (Register& operand : operands) operand = splat(operand, lanes);
  const Register first = operands[0];
  const Register result =
      pure({to, lanes}, {.opcode = Opcode::kApply, .operands = std::move(operands), .function = function});
  const DType from = first.type.dtype;
  if (function == Function::kCast && is_integer(from) && is_integer(to) && size_of(from) <= size_of(to)) {
    definitions_[result.id].widened_from = first;
  }
  return result;
}

Register Draft::stack(std::int64_t bytes) {
  return place({}, {.opcode = is_for_gpu() ? Opcode::kShared : Opcode::kStack, .number = bytes}, 0);
}

Register Draft::temporary(std::int64_t bytes) {
  const std::int64_t lines = (bytes + kCacheLine - 1) / kCacheLine;
  Register& memory = temporaries_[lines];
  if (!memory) memory = stack(lines * kCacheLine);
  return memory;
}

Block Draft::nest(const std::function<void()>& body) {
  open_.push_back({blocks_++, {}});
  body();
  Block block = std::move(open_.back().instructions);
  open_.pop_back();
  return block;
}

void Draft::repeat(Register begin, Register end, const std::function<void(Register)>& body) {
  Instruction loop{.opcode = Opcode::kRepeat, .operands = {begin, end}};
  loop.blocks.push_back(nest([&] {
    loop.result = define({}, open_.size() - 1);
    body(loop.result);
  }));
  append(std::move(loop));
}

}  // namespace kiln::loop
