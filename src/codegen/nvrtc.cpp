#include "codegen/nvrtc.h"

#include <memory>
#include <vector>

#include "support/error.h"
#include "support/shared_library.h"

namespace kiln::codegen {
namespace {

using Program = struct NvrtcProgram*;
using Result = int;
constexpr Result kInvalidOption = 5;

struct Nvrtc {
  SharedLibrary library{{"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"},
                        "compiling for CUDA needs NVRTC: install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc`"};
  Result (*version)(int*, int*) = library["nvrtcVersion"];
  const char* (*describe)(Result) = library["nvrtcGetErrorString"];
  Result (*create)(Program*, const char*, const char*, int, const char* const*,
                   const char* const*) = library["nvrtcCreateProgram"];
  Result (*destroy)(Program*) = library["nvrtcDestroyProgram"];
  Result (*compile)(Program, int, const char* const*) = library["nvrtcCompileProgram"];

  void check(Result result) const {
    if (result != 0) fail("NVRTC failed: ", describe(result));
  }

  std::pair<int, int> release() const {
    std::pair<int, int> numbers;
    check(version(&numbers.first, &numbers.second));
    return numbers;
  }

  /// Each product has a function for its size, which for text counts the final zero.
  std::string product(Program program, const std::string& name, bool is_text) const {
    Result (*get_size)(Program, std::size_t*) = library[cat("nvrtcGet", name, "Size")];
    Result (*get)(Program, char*) = library[cat("nvrtcGet", name)];
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return is_text ? bytes.substr(0, bytes.find('\0')) : bytes;
  }
};

const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

}  // namespace

CudaCode compile_cuda(const std::string& source, int architecture) {
  Program program = nullptr;
  nvrtc().check(nvrtc().create(&program, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
  const std::unique_ptr<Program, Result (*)(Program*)> owner(&program, nvrtc().destroy);

  // Only a multiply-add of the loop IR may be fused. Not every constant is used, which is no news.
  const std::string machine = cat("--gpu-architecture=sm_", architecture);
  std::vector options{machine.c_str(), "--fmad=false", "--disable-warnings", "--ptxas-options=--verbose"};
  // Its cache starts the driver, and writes to the home folder.
  if (nvrtc().release() >= std::pair(12, 9)) options.push_back("--no-cache");
  const Result result = nvrtc().compile(program, options.size(), options.data());
  const std::string log = nvrtc().product(program, "ProgramLog", true);
  if (result == kInvalidOption)
    unsupported("NVRTC ", nvrtc_version(), " cannot compile for sm_", architecture, ": ", log);
  if (result != 0) fail("NVRTC ", nvrtc_version(), " failed: ", nvrtc().describe(result), "\n", log);
  return {nvrtc().product(program, "CUBIN", false), nvrtc().product(program, "PTX", true), log};
}

std::string nvrtc_version() {
  const auto [major, minor] = nvrtc().release();
  return cat(major, ".", minor);
}

}  // namespace kiln::codegen
