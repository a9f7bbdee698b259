#include "lower/gpu/frame.h"

#include <algorithm>

#include "loop/printer.h"

namespace kiln::lower::gpu {

Register Site::allocate(const Dim& bytes) const {
  return entry.builder.call(loop::Service::kAllocate, {entry.builder.value(bytes)});
}
void Site::release(Register memory) const { entry.builder.call(loop::Service::kRelease, {memory}); }

Frame::Frame(const Site& site, const Dim& groups)
    : builder(
          loop::Routine::Kind::kGroup,
          [this](const Dim& symbol) { return parameter(site_.entry.builder.value(symbol), abi::kIntegerParameter); }),
      group(builder.variable(builder.group_number(), groups)),
      thread(builder.variable(builder.thread_number(), kGroupSize)),
      site_(site),
      groups_(groups) {}

Register Frame::parameter(Register outer, char kind) {
  const std::size_t position = std::ranges::find(arguments_, outer.id, &Register::id) - arguments_.begin();
  if (position == arguments_.size()) {
    arguments_.push_back(outer);
    kinds_ += kind;
  }
  return builder.argument(position);
}

Register Frame::address(Register outer) { return parameter(outer, abi::kAddressParameter); }
Dim Frame::size(Register outer) { return builder.variable(parameter(outer, abi::kIntegerParameter), kLargestSymbol); }

loop::Address Frame::origin_of(BufferId buffer) {
  const auto local = local_.find(buffer);
  return local != local_.end() ? local->second : loop::Address{address(site_.address_of(buffer)), 0};
}

Register Frame::less(const Dim& a, const Dim& b) {
  if (provably_at_most(a + 1, b)) return builder.integer(1, DType::kBool);
  return builder.apply(Function::kLess, {builder.value(a), builder.value(b)});
}

void Frame::launch(const Launch& description) {
  Entry& entry = site_.entry;
  loop::GpuKernel kernel{builder.finish(), kinds_};
  std::vector<loop::GpuKernel>& kernels = entry.result.program.gpu_kernels;
  const auto [known, is_new] = entry.kernels.try_emplace(kinds_ + to_string(kernel.routine), kernels.size());
  if (is_new) kernels.push_back(std::move(kernel));
  entry.builder.enqueue(known->second, arguments_, groups_);
  entry.result.launches.push_back(description);
}

void launch_for_each(const Site& site, const Dim& count, const Launch& description,
                     const std::function<void(Frame&, const Dim&)>& body) {
  if (count == 0) return;
  Frame frame(site, ceil_div(count, kGroupSize));
  const Dim element = frame.group * kGroupSize + frame.thread;
  frame.builder.branch(frame.less(element, count), [&] { body(frame, frame.within(element, count)); });
  frame.launch(description);
}

}  // namespace kiln::lower::gpu
