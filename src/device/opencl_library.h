// OpenCL 1.2, by way of the system's loader, and the device that models run on.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>

#include "support/shared_library.h"

namespace kiln::device::opencl {

struct Library {
  SharedLibrary library{{"libOpenCL.so.1", "libOpenCL.so"},
                        "OpenCL needs a loader, such as Debian's ocl-icd-libopencl1, and a driver"};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define KILN_OPENCL(name) decltype(&::name) name = library[#name]
  KILN_OPENCL(clGetPlatformIDs);
  KILN_OPENCL(clGetDeviceIDs);
  KILN_OPENCL(clGetDeviceInfo);
  KILN_OPENCL(clCreateContext);
  KILN_OPENCL(clCreateProgramWithSource);
  KILN_OPENCL(clBuildProgram);
  KILN_OPENCL(clGetProgramBuildInfo);
  KILN_OPENCL(clReleaseProgram);
  KILN_OPENCL(clCreateKernel);
  KILN_OPENCL(clGetKernelWorkGroupInfo);
  KILN_OPENCL(clSetKernelArg);
  KILN_OPENCL(clReleaseKernel);
  KILN_OPENCL(clCreateBuffer);
  KILN_OPENCL(clReleaseMemObject);
  KILN_OPENCL(clCreateCommandQueue);
  KILN_OPENCL(clEnqueueNDRangeKernel);
  KILN_OPENCL(clEnqueueWriteBuffer);
  KILN_OPENCL(clEnqueueReadBuffer);
  KILN_OPENCL(clFinish);
  KILN_OPENCL(clReleaseCommandQueue);
#undef KILN_OPENCL
};

/// Loads it. Fails if there is none.
const Library& cl();
/// Throws unless `result` is success. `action` goes after "OpenCL cannot".
void check(cl_int result, const char* action);

struct Device {
  cl_device_id id;

  template <typename T>
  T number(cl_device_info what) const {
    T value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles
    check(cl().clGetDeviceInfo(id, what, sizeof(T), static_cast<void*>(&value), nullptr), "describe a device");
    return value;
  }
  std::string text(cl_device_info what) const;
  /// Why Kiln's kernels cannot run on it, or nothing.
  std::string problem() const;
};

/// The one whose number KILN_OPENCL_DEVICE has. By default the first usable GPU, or else the first usable device.
Device chosen_device();

}  // namespace kiln::device::opencl
