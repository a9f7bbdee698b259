#include "codegen/machine.h"

#include <llvm-c/Target.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

#include "codegen/extrema.h"
#include "codegen/translate.h"
#include "support/error.h"

namespace kiln::codegen {
namespace {

/// In instructions, which is some 700 launches. LLVM's optimising passes take more than linear time on a longer entry
/// point, and save only nanoseconds of each launch.
constexpr unsigned kLongestOptimizedEntry = 20'000;

/// How LLVM is to be set up for a target.
struct Setup {
  std::string triple;
  /// The baseline, so that the code uses no feature that the target does not list.
  std::string cpu;
  /// Whose pipeline the instructions are ordered for.
  std::string tuned_for;
  /// Features that are not instruction sets.
  std::string habits;
};

Setup setup_for(const Target& target) {
  // Without fast-gather, LLVM gathers on AVX2 with a branch for each lane.
  if (target.architecture == "x86_64")
    return {"x86_64-unknown-linux-gnu", "x86-64", target.gpu ? "x86-64" : target.name.substr(0, target.name.find('+')),
            "+fast-gather,+fast-dpwssd"};
  // The "fix" works round an erratum of the oldest cores, as compilers for Linux do.
  if (target.architecture == "aarch64")
    return {"aarch64-unknown-linux-gnu", "generic", "neoverse-n1", "+fix-cortex-a53-835769"};
  unsupported("cannot generate code for ", quote(target.architecture));
}

const llvm::Target& backend(const std::string& triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
  });
  std::string problem;
  const llvm::Target* found = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (found == nullptr) bug("LLVM cannot generate code for ", triple, ": ", problem);
  return *found;
}

void set_attributes(llvm::Function& function, const Target& target) {
  const std::string vector_bits = to_string(8 * target.vector_bytes);
  function.addFnAttr("tune-cpu", setup_for(target).tuned_for);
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
  const Setup setup = setup_for(target);
  std::string features = setup.habits;
  for (const std::string& feature : target.features) features += ",+" + feature;
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  machine_.reset(backend(setup.triple)
                     .createTargetMachine(setup.triple, setup.cpu, features, options, llvm::Reloc::PIC_,
                                          llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

Machine::~Machine() = default;

std::string Machine::compile(const loop::Routine& routine, const std::string& symbol, Format format) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(format != Format::kLlvm);
  llvm::Module module(symbol, context);
  module.setTargetTriple(machine_->getTargetTriple().str());
  module.setDataLayout(machine_->createDataLayout());
  llvm::Function& function = translate(routine, symbol, target_, module);
  set_attributes(function, target_);
  if (machine_->getTargetTriple().isAArch64()) recognize_extrema(function);
  verify(module);

  llvm::SmallString<0> contents;
  llvm::raw_svector_ostream stream(contents);
  if (format == Format::kLlvm) {
    module.print(stream, nullptr);
  } else {
    const auto type =
        format == Format::kObject ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    const bool is_long =
        routine.kind == loop::Routine::Kind::kEntry && function.getInstructionCount() > kLongestOptimizedEntry;
    machine_->setOptLevel(is_long ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Default);
    machine_->setFastISel(is_long);  // or it would stay on for the next routine
    llvm::legacy::PassManager passes;
    if (machine_->addPassesToEmitFile(passes, stream, nullptr, type)) bug("LLVM cannot write code for ", target_.name);
    passes.run(module);
  }
  return std::string(contents);
}

}  // namespace kiln::codegen
