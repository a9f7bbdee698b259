#include <gtest/gtest.h>

#include <map>

#include "support/interpreting.h"

namespace kiln {
namespace {

std::string unary(const std::string& name, const std::string& x) { return applied(name + "(%a)", {x}); }
std::string binary(const std::string& name, const std::string& a, const std::string& b) {
  return applied(name + "(%a, %b)", {a, b});
}
std::string converted(const std::string& x, const std::string& to) {
  return applied("cast(%a) {to = " + to + "}", {x});
}

TEST(InterpreterFunctions, EachFloatFunctionHasItsValue) {
  const std::map<std::string, double> at_half{
      {"neg", -0.5},       {"abs", 0.5},       {"sqrt", 0.707107}, {"exp", 1.648721},   {"log", -0.693147},
      {"tanh", 0.462117},  {"erf", 0.520500},  {"floor", 0},       {"ceil", 1},         {"round", 0},
      {"sin", 0.479426},   {"cos", 0.877583},  {"tan", 0.546302},  {"asin", 0.523599},  {"acos", 1.047198},
      {"atan", 0.463648},  {"sinh", 0.521095}, {"cosh", 1.127626}, {"asinh", 0.481212}, {"atanh", 0.549306},
      {"expm1", 0.648721}, {"log1p", 0.405465}};
  for (const auto& [dtype, tolerance] :
       {std::pair("float64", 1e-6), {"float32", 1e-6}, {"float16", 1e-3}, {"bfloat16", 4e-3}}) {
    const auto at = [&](const std::string& name, const char* x) {
      return parse_tensors({unary(name, cat(dtype, "[] [", x, "]"))})[0].float_at(0);
    };
    for (const auto& [name, expected] : at_half) EXPECT_NEAR(at(name, "0.5"), expected, tolerance) << name << dtype;
    EXPECT_NEAR(at("acosh", "2"), 1.316958, tolerance);
  }
  EXPECT_EQ(binary("pow", "float32[3] [2, -2, 0]", "float32[3] [-1, 3, 0]"), "float32[3] [0.5, -8.0, 1.0]");
}

TEST(InterpreterFunctions, HalvesRoundToEven) {
  EXPECT_EQ(unary("round", "float32[4] [0.5, 1.5, 2.5, -2.5]"), "float32[4] [0.0, 2.0, 2.0, -2.0]");
  EXPECT_EQ(binary("add", "float16[2] [2048, 2048]", "float16[2] [1, 3]"), "float16[2] [2048.0, 2052.0]");
  EXPECT_EQ(converted("float32[2] [257, 259]", "bfloat16"), "bfloat16[2] [256.0, 260.0]");
}

TEST(InterpreterFunctions, Float64IsRoundedOnceToAHalf) {
  EXPECT_EQ(converted("float64[2] [2049.000000001, 2050.999999999]", "float16"), "float16[2] [2050.0]");
  EXPECT_EQ(converted("float64[2] [257.000000001, 258.999999999]", "bfloat16"), "bfloat16[2] [258.0]");
}

TEST(InterpreterFunctions, NanGoesThroughMinAndMaxInEitherOrder) {
  EXPECT_EQ(binary("min", "float32[3] [nan, 1, 1]", "float32[3] [1, nan, 2]"), "float32[3] [nan, nan, 1.0]");
  EXPECT_EQ(binary("max", "float16[3] [nan, 1, 1]", "float16[3] [1, nan, 2]"), "float16[3] [nan, nan, 2.0]");
  EXPECT_EQ(unary("relu", "float32[3] [nan, -1, 2]"), "float32[3] [nan, 0.0, 2.0]");
  EXPECT_EQ(binary("less_equal", "float32[3] [nan, 1, 1]", "float32[3] [nan, nan, 1]"), "bool[3] [0, 0, 1]");
}

TEST(InterpreterFunctions, IntegerDivisionTruncatesAndNeverTraps) {
  EXPECT_EQ(binary("div", "int64[3] [8, -7, 5]", "int64[3] [-3, 2, 0]"), "int64[3] [-2, -3, 0]");
  EXPECT_EQ(binary("div", "int64[] [-9223372036854775808]", "int64[] [-1]"), "int64[] [-9223372036854775808]");
  EXPECT_EQ(binary("rem", "int8[4] [-5, 5, 5, -128]", "int8[4] [3, -3, 0, -1]"), "int8[4] [-2, 2, 0, 0]");
  EXPECT_EQ(binary("div", "uint64[] [-1]", "uint64[] [2]"), "uint64[] [9223372036854775807]");
  EXPECT_EQ(binary("rem", "float32[] [-5.5]", "float32[] [3]"), "float32[] [-2.5]");
}

TEST(InterpreterFunctions, IntegersWrap) {
  EXPECT_EQ(binary("add", "int8[] [127]", "int8[] [1]"), "int8[] [-128]");
  EXPECT_EQ(binary("sub", "uint16[] [0]", "uint16[] [1]"), "uint16[] [65535]");
  EXPECT_EQ(binary("mul", "int32[] [65537]", "int32[] [65536]"), "int32[] [65536]");
  EXPECT_EQ(unary("abs", "int8[2] [-128, -3]"), "int8[2] [-128, 3]");
  EXPECT_EQ(unary("neg", "uint8[] [1]"), "uint8[] [255]");
}

TEST(InterpreterFunctions, UnsignedIntegersCompareAsUnsigned) {
  EXPECT_EQ(binary("less", "uint64[2] [-1, 1]", "uint64[2] [1, -1]"), "bool[2] [0, 1]");
  EXPECT_EQ(binary("min", "uint64[] [-1]", "uint64[] [1]"), "uint64[] [1]");
  EXPECT_EQ(binary("min", "int64[] [-1]", "int64[] [1]"), "int64[] [-1]");
}

TEST(InterpreterFunctions, LongShiftsLeaveNoBits) {
  EXPECT_EQ(binary("shift_left", "int8[4] [1]", "int8[4] [3, 7, 8, -1]"), "int8[4] [8, -128, 0, 0]");
  EXPECT_EQ(binary("shift_right", "int32[3] [-8]", "int32[3] [1, 32, -1]"), "int32[3] [-4, -1, -1]");
  EXPECT_EQ(binary("shift_right", "uint64[2] [-1]", "uint64[2] [63, 64]"), "uint64[2] [1, 0]");
}

TEST(InterpreterFunctions, BitFunctionsAreLogicalOnBool) {
  EXPECT_EQ(unary("not", "bool[2] [0, 1]"), "bool[2] [1, 0]");
  EXPECT_EQ(unary("not", "uint8[2] [0, 1]"), "uint8[2] [255, 254]");
  EXPECT_EQ(binary("xor", "bool[3] [0, 1, 1]", "bool[3] [0, 0, 1]"), "bool[3] [0, 1, 0]");
  EXPECT_EQ(binary("and", "int16[] [12]", "int16[] [10]"), "int16[] [8]");
  EXPECT_EQ(binary("or", "int16[] [12]", "int16[] [10]"), "int16[] [14]");
  EXPECT_EQ(applied("select(%a, %b, %c)", {"bool[2] [1, 0]", "int16[2] [1, 2]", "int16[2] [3, 4]"}), "int16[2] [1, 4]");
}

TEST(InterpreterFunctions, CastsTruncateAndSaturate) {
  EXPECT_EQ(converted("float32[5] [-0.9, 2.9, 1e9, -inf, nan]", "int8"), "int8[5] [0, 2, 127, -128, 0]");
  EXPECT_EQ(converted("float64[3] [-1, 1e19, 1e30]", "uint64"), "uint64[3] [0, -8446744073709551616, -1]");
  EXPECT_EQ(converted("float32[4] [-0.2, 0, -0.0, nan]", "bool"), "bool[4] [1, 0, 0, 1]");
  EXPECT_EQ(converted("int32[2] [256, -1]", "uint8"), "uint8[2] [0, 255]");
  EXPECT_EQ(converted("int32[2] [256, 0]", "bool"), "bool[2] [1, 0]");
  EXPECT_EQ(converted("uint64[] [-1]", "float32"), "float32[] [1.8446744e+19]");
  EXPECT_EQ(converted("float32[] [70000]", "float16"), "float16[] [inf]");
  EXPECT_EQ(applied("bitcast(%a) {to = int32}", {"float32[] [1]"}), "int32[] [1065353216]");
}

}  // namespace
}  // namespace kiln
