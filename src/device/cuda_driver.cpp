#include "device/cuda_driver.h"

#include <algorithm>
#include <array>

#include "device/device.h"
#include "support/error.h"

namespace kiln::device {
namespace cuda {
namespace {

constexpr int kOutOfMemory = 2;
constexpr std::array kForeignCode{200, 222};  // an invalid image, and an unsupported version of PTX
constexpr int kMajorVersion = 75;
constexpr int kMinorVersion = 76;

int device_at(int ordinal) {
  int device = 0;
  driver().initialize(0);
  driver().get_device(&device, ordinal);
  return device;
}

int architecture_of(int device) {
  int major = 0;
  int minor = 0;
  driver().get_attribute(&major, kMajorVersion, device);
  driver().get_attribute(&minor, kMinorVersion, device);
  return 10 * major + minor;
}

}  // namespace

const Driver& driver() {
  // Memory may be freed after static objects are gone.
  static const auto* const loaded = new Driver;
  return *loaded;
}

void check(const char* function, int result) {
  if (result == 0) return;
  const char* text = nullptr;
  if (driver().describe_error.unchecked(result, &text) != 0) text = "an unknown error";
  if (result == kOutOfMemory) fail("the CUDA device is out of memory");
  unsupported("CUDA's ", function, " failed with error ", result, ": ", text,
              std::ranges::count(kForeignCode, result) > 0
                  ? "\n  the driver may be older than the NVRTC that compiled the model"
                  : "");
}

InContext::InContext() {
  static void* const primary = [] {
    Handle context = nullptr;
    driver().retain_context(&context, device_at(0));
    return context;
  }();
  driver().push_context(primary);
}

InContext::~InContext() {
  Handle popped = nullptr;
  driver().pop_context.unchecked(&popped);
}

}  // namespace cuda

int cuda_architecture() { return cuda::architecture_of(cuda::device_at(0)); }

std::vector<Description> cuda_devices() {
  const cuda::Driver& driver = cuda::driver();
  int count = 0;
  driver.initialize(0);
  driver.count_devices(&count);
  if (count == 0) unsupported("NVIDIA's driver finds no device");
  std::vector<Description> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    const int device = cuda::device_at(ordinal);
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    driver.get_name(name.data(), name.size() - 1, device);
    driver.get_memory(&bytes, device);
    devices.push_back({cat(name.data(), " (sm_", cuda::architecture_of(device), ")"), static_cast<std::int64_t>(bytes),
                       ordinal == 0});
  }
  return devices;
}

}  // namespace kiln::device
