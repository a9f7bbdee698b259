#include "loop/library.h"

#include "abi/abi.h"
#include "support/error.h"

namespace kiln::loop {
namespace {

abi::MathFunction math_function(Function function) {
  using enum abi::MathFunction;
  switch (function) {
    case Function::kExp: return kExp;
    case Function::kLog: return kLog;
    case Function::kTanh: return kTanh;
    case Function::kErf: return kErf;
    case Function::kPow: return kPow;
    case Function::kRem: return kFmod;
    case Function::kSin: return kSin;
    case Function::kCos: return kCos;
    case Function::kTan: return kTan;
    case Function::kAsin: return kAsin;
    case Function::kAcos: return kAcos;
    case Function::kAtan: return kAtan;
    case Function::kSinh: return kSinh;
    case Function::kCosh: return kCosh;
    case Function::kAsinh: return kAsinh;
    case Function::kAcosh: return kAcosh;
    case Function::kAtanh: return kAtanh;
    case Function::kExpm1: return kExpm1;
    case Function::kLog1p: return kLog1p;
    default: bug("the runtime has no ", function);
  }
}

/// Of floats that have as many lanes as each other.
Register call_by_lane(Draft& draft, Function function, Register x, Register y) {
  const Type element{x.type.dtype};
  const Register which = draft.constant({}, static_cast<std::int64_t>(math_function(function)));
  const auto call = [&](Register a, Register b) {
    return draft.append(element, {.opcode = Opcode::kCall, .operands = {which, a, b}, .service = Service::kMath});
  };
  if (x.type.lanes == 1) return call(x, y);

  const std::int64_t bytes = x.type.lanes * size_of(element.dtype);
  const Register buffer = draft.temporary(2 * bytes);
  const auto load = [&](Type type, std::int64_t start, Register lane) {
    return draft.append(type, {.opcode = Opcode::kLoad, .operands = {buffer, lane, {}}, .number = start});
  };
  const auto store = [&](Register value, std::int64_t start, Register lane) {
    draft.append({.opcode = Opcode::kStore, .operands = {buffer, lane, {}, value}, .number = start});
  };
  store(x, 0, {});
  if (y.id != x.id) store(y, bytes, {});
  draft.repeat(draft.constant({}, 0), draft.constant({}, x.type.lanes), [&](Register lane) {
    const Register a = load(element, 0, lane);
    store(call(a, y.id == x.id ? a : load(element, bytes, lane)), 0, lane);
  });
  return load(x.type, 0, {});
}

}  // namespace

Expression call_library(Function function, Expression x, Expression y) {
  Draft& draft = *x.draft;
  // A GPU has the functions for float32 too, and may have no float64.
  if (draft.is_for_gpu()) return {&draft, call_by_lane(draft, function, x.value, y.value)};
  const int lanes = most_lanes({x.value, y.value});
  const Register first = draft.splat(x.cast(DType::kFloat64).value, lanes);
  const Register second = draft.splat(y.cast(DType::kFloat64).value, lanes);
  return Expression{&draft, call_by_lane(draft, function, first, second)}.cast(x.dtype());
}

}  // namespace kiln::loop
