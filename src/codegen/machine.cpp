#include "codegen/machine.h"

#include <llvm-c/Target.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include "codegen/translate.h"
#include "support/error.h"

namespace kiln::codegen {
namespace {

constexpr const char* kTriple = "x86_64-unknown-linux-gnu";

const llvm::Target& backend() {
  static const llvm::Target* const x86 = [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    std::string problem;
    const llvm::Target* found = llvm::TargetRegistry::lookupTarget(kTriple, problem);
    if (found == nullptr) bug("LLVM cannot generate x86-64: ", problem);
    return found;
  }();
  return *x86;
}

std::string feature_list(const Target& target) {
  // Not an instruction set: without it, LLVM gathers on AVX2 with a branch for each lane.
  std::string list = "+fast-gather";
  for (const std::string& feature : target.features) list += ",+" + feature;
  return list;
}

void set_attributes(llvm::Function& function, const Target& target) {
  const std::string vector_bits = to_string(8 * target.vector_bytes);
  function.addFnAttr("tune-cpu", target.name);
  function.addFnAttr("prefer-vector-width", vector_bits);
  function.addFnAttr("min-legal-vector-width", vector_bits);
  function.addFnAttr("probe-stack", "inline-asm");
  function.addFnAttr(llvm::Attribute::NoUnwind);
}

/// LLVM's own check would end the process.
void verify(const llvm::Module& module) {
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (llvm::verifyModule(module, &stream))
    bug("the LLVM IR of ", module.getModuleIdentifier(), " is broken: ", problem);
}

}  // namespace

Machine::Machine(const Target& target) : target_(target) {
  if (target.architecture != "x86_64") unsupported("cannot generate code for ", quote(target.architecture));
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // On the baseline CPU, so that the code uses no feature that the target does not list.
  machine_.reset(backend().createTargetMachine(kTriple, "x86-64", feature_list(target), options, llvm::Reloc::PIC_,
                                               llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

Machine::~Machine() = default;

std::string Machine::compile(const loop::Routine& routine, const std::string& symbol, Format format) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(format != Format::kLlvm);
  llvm::Module module(symbol, context);
  module.setTargetTriple(kTriple);
  module.setDataLayout(machine_->createDataLayout());
  set_attributes(translate(routine, symbol, module), target_);
  verify(module);

  llvm::SmallString<0> contents;
  llvm::raw_svector_ostream stream(contents);
  if (format == Format::kLlvm) {
    module.print(stream, nullptr);
  } else {
    const auto type =
        format == Format::kObject ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    llvm::legacy::PassManager passes;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, type)) bug("LLVM cannot write code for ", target_.name);
    passes.run(module);
  }
  return std::string(contents);
}

}  // namespace kiln::codegen
