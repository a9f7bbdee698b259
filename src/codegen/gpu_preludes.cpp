#include "abi/abi.h"
#include "codegen/gpu_source.h"
#include "support/text.h"

namespace kiln::codegen {
namespace {

constexpr std::string_view kOpenCl = R"(#pragma OPENCL FP_CONTRACT OFF
typedef long i64;
typedef ulong u64;
#define GLOBAL __global
#define LOCAL __local
#define FUNCTION static inline __attribute__((always_inline))
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define ADDRESS_PARAMETER(name) GLOBAL char* name##_buffer, i64 name##_offset
#define ADDRESS(name) (name##_buffer + name##_offset)
#define SHARED __local
#define THREAD get_local_id(0)
#define GROUP get_group_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define compare_and_swap atomic_cmpxchg
#define bits_of_f32 as_uint
#define f32_of_bits as_float
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define bits_of_f64 as_ulong
#define f64_of_bits as_double
#endif
FUNCTION f32 f32_of_f16(u16 x) {
  u32 rest = x & 0x7FFF;
  u32 bits = rest < 0x400 ? as_uint((f32)rest * 0x1p-24f) : (rest << 13) + (rest < 0x7C00 ? 0x38000000 : 0x70000000);
  return as_float(bits | (u32)(x & 0x8000) << 16);
}
FUNCTION u16 f16_of_f32(f32 x) {
  u32 rest = as_uint(x) & 0x7FFFFFFF;
  u32 bits = rest > 0x7F800000 ? 0x7E00 : rest < 0x38800000 ? (u32)rint(fabs(x) * 0x1p24f)
                                        : min((rest - 0x38000000 + 0xFFF + (rest >> 13 & 1)) >> 13, 0x7C00u);
  return bits | (as_uint(x) >> 16 & 0x8000);
}
#define WARP_MEMORY
)";

/// No OpenCL device is given these. They let the schedule for tensor cores be tested where there are none.
constexpr std::string_view kEmulatedWarps = R"(#undef WARP_MEMORY
#define WARP_MEMORY LOCAL u32 lanes[6 * GROUP_SIZE];
FUNCTION f32 product_of_words(int type, u32 a, u32 b) {
  if (type == 0) return f32_of_f16(a) * f32_of_f16(b) + f32_of_f16(a >> 16) * f32_of_f16(b >> 16);
  if (type == 1) return as_float(a << 16) * as_float(b << 16) + as_float(a >> 16 << 16) * as_float(b >> 16 << 16);
  return as_float(a >> 13 << 13) * as_float(b >> 13 << 13);
}
FUNCTION f32 warp_sum(int type, LOCAL u32* lanes, int row, int column) {
  LOCAL u32* warp = lanes + THREAD / 32 * 32 * 6;
  f32 total = 0;
  for (int k = 0; k < 8; ++k)
    total += product_of_words(type, warp[(row % 8 * 4 + k % 4) * 6 + row / 8 + k / 4 * 2], warp[(column * 4 + k % 4) * 6 + 4 + k / 4]);
  return total;
}
#define WARP_PRODUCT(type, c0, c1, c2, c3, a0, a1, a2, a3, b0, b1) \
  vstore4((uint4)(a0, a1, a2, a3), 0, lanes + 6 * THREAD); vstore2((uint2)(b0, b1), 0, lanes + 6 * THREAD + 4); BARRIER; \
  c0 += warp_sum(type, lanes, THREAD % 32 / 4, THREAD % 4 * 2); c1 += warp_sum(type, lanes, THREAD % 32 / 4, THREAD % 4 * 2 + 1); \
  c2 += warp_sum(type, lanes, THREAD % 32 / 4 + 8, THREAD % 4 * 2); c3 += warp_sum(type, lanes, THREAD % 32 / 4 + 8, THREAD % 4 * 2 + 1); \
  BARRIER
#define product_of_float16(...) WARP_PRODUCT(0, __VA_ARGS__)
#define product_of_bfloat16(...) WARP_PRODUCT(1, __VA_ARGS__)
#define product_of_float32(...) WARP_PRODUCT(2, __VA_ARGS__)
)";

constexpr std::string_view kCuda = R"cuda(typedef long long i64;
typedef unsigned long long u64;
typedef double f64;
#define GLOBAL
#define LOCAL
#define FUNCTION static __device__ __forceinline__
#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE, 1)
#define ADDRESS_PARAMETER(name) char* name
#define ADDRESS(name) name
#define SHARED __shared__
#define THREAD threadIdx.x
#define GROUP blockIdx.x
#define BARRIER __syncthreads()
#define compare_and_swap atomicCAS
#define bits_of_f32 __float_as_uint
#define f32_of_bits __uint_as_float
#define bits_of_f64 (u64)__double_as_longlong
#define f64_of_bits __longlong_as_double
FUNCTION f32 f32_of_f16(u16 x) { f32 y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)); return y; }
FUNCTION u16 f16_of_f32(f32 x) { u16 y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; }
#define WARP_MEMORY
#define WARP_PRODUCT(form, c0, c1, c2, c3, a0, a1, a2, a3, b0, b1) \
  asm volatile("mma.sync.aligned." form ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3) : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))
#define product_of_float16(...) WARP_PRODUCT("m16n8k16.row.col.f32.f16.f16", __VA_ARGS__)
#define product_of_bfloat16(...) WARP_PRODUCT("m16n8k16.row.col.f32.bf16.bf16", __VA_ARGS__)
#define product_of_float32(...) WARP_PRODUCT("m16n8k8.row.col.f32.tf32.tf32", __VA_ARGS__)
)cuda";

constexpr std::string_view kTypes = R"(typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef float f32;
)";

constexpr std::string_view kReport = R"(FUNCTION void report(GLOBAL char* failure, i32 message, i64 a, i64 b) {
  if (compare_and_swap((GLOBAL i32*)failure, 0, message + 1) != 0) return;
  ((GLOBAL i64*)failure)[1] = a;
  ((GLOBAL i64*)failure)[2] = b;
}
)";

}  // namespace

std::string prelude_for(Gpu::Api api, bool has_warp_products) {
  const bool is_cuda = api == Gpu::Api::kCuda;
  return cat("#define GROUP_SIZE ", abi::kGroupSize, "\n", kTypes, is_cuda ? kCuda : kOpenCl,
             !is_cuda && has_warp_products ? kEmulatedWarps : "", kReport);
}

}  // namespace kiln::codegen
