#include "loop/verifier.h"

#include <gmock/gmock.h>

#include "loop/builder.h"
#include "support/error.h"

namespace kiln::loop {
namespace {

/// A sound program, for each test to break.
class LoopVerifier : public testing::Test {
 protected:
  LoopVerifier() {
    Builder entry(Routine::Kind::kEntry);
    entry.launch(0, {}, 1, 0);
    Builder b(Routine::Kind::kKernel);
    const Cell total = b.cell(b.load({DType::kFloat32}, {b.scratch()}));
    b.repeat(4, [&](const Dim&) { b.write(total, b.apply(Function::kSqrt, {b.read(total)})); });
    b.store(b.read(total), {b.scratch()});
    program = {entry.finish(), {b.finish()}};
    verify(program);
  }

  Instruction& first(Opcode opcode) {
    return *std::ranges::find(program.kernels[0].body, opcode, &Instruction::opcode);
  }
  Instruction& root() { return first(Opcode::kRepeat).blocks[0][1]; }
  void expect_bug(const std::string& part) {
    EXPECT_THAT([&] { verify(program); }, testing::ThrowsMessage<InternalError>(testing::HasSubstr(part)));
  }

  Program program;
};

TEST_F(LoopVerifier, RefusesARegisterOutsideItsBlock) {
  first(Opcode::kStore).operands[kValueOperand] = root().result;
  expect_bug("kernel0 is broken: store: operand 3 is not in scope");
}

TEST_F(LoopVerifier, RefusesAnIndexAfterItsLoop) {
  first(Opcode::kStore).operands[kIndexOperand] = first(Opcode::kRepeat).result;
  expect_bug("operand 1 is not in scope");
}

TEST_F(LoopVerifier, RefusesAWrongType) {
  first(Opcode::kStore).operands[kBaseOperand] = first(Opcode::kLoad).result;
  expect_bug("operand 0 is float32, not int64");
}

TEST_F(LoopVerifier, RefusesAMissingOperand) {
  first(Opcode::kLoad).operands[kBaseOperand] = {};
  expect_bug("operand 0 is missing");
}

TEST_F(LoopVerifier, RefusesACellAsAValue) {
  root().operands[0] = first(Opcode::kCell).result;
  expect_bug("operand 0 is a cell");
}

TEST_F(LoopVerifier, RefusesAFunctionThatWasNotExpanded) {
  root().function = Function::kExp;
  expect_bug("exp of float32 is not native");
}

TEST_F(LoopVerifier, RefusesAMissingKernel) {
  program.kernels.clear();
  expect_bug("there is no kernel0");
}

TEST_F(LoopVerifier, RefusesScratchInTheEntry) {
  program.entry.body[0].opcode = Opcode::kScratch;
  expect_bug("only a kernel has it");
}

}  // namespace
}  // namespace kiln::loop
