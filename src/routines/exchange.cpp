#include <algorithm>
#include <cstring>
#include <utility>

#include "routines/collectives.h"
#include "routines/tensors.h"
#include "support/error.h"

namespace kiln::routines {
namespace {

using Ints = std::vector<std::int64_t>;

/// A box of a dense tensor, as runs of bytes.
class View {
 public:
  View(const abi::Tensor& tensor, const Ints& starts, Ints extents)
      : first_(static_cast<std::byte*>(tensor.data)), extents_(std::move(extents)), strides_(extents_.size()) {
    std::int64_t stride = bytes_ = size_of(dtype_of(tensor));
    for (const std::int64_t extent : extents_) bytes_ *= extent;
    for (std::int64_t axis = tensor.rank; bytes_ != 0 && axis-- > 0; stride *= tensor.shape[axis]) {
      if (starts[axis] < 0 || extents_[axis] < 0 || starts[axis] + extents_[axis] > tensor.shape[axis])
        bug("an exchange reaches outside its tensor");
      strides_[axis] = stride;
      first_ += starts[axis] * stride;
    }
  }

  /// The same box, but alone in `memory`.
  View packed_in(void* memory, std::int64_t dtype) const {
    return {{memory, extents_.data(), std::ssize(extents_), dtype}, Ints(extents_.size()), extents_};
  }

  std::int64_t size() const { return bytes_; }
  bool is_dense() const { return run_against(*this).second == bytes_; }
  /// Of one that is dense.
  std::span<std::byte> bytes() const { return {first_, static_cast<std::size_t>(bytes_)}; }

  void copy_to(const View& target) const {
    const auto [outer, run] = run_against(target);
    copy(first_, target.first_, target, 0, outer, run);
  }

 private:
  /// How many axes lie outside the longest runs that both have, and the bytes in a run.
  std::pair<std::size_t, std::int64_t> run_against(const View& other) const {
    std::size_t outer = extents_.size();
    std::int64_t run = strides_.empty() ? bytes_ : strides_.back();
    for (; outer > 0; run *= extents_[--outer]) {
      if (extents_[outer - 1] != 1 && (strides_[outer - 1] != run || other.strides_[outer - 1] != run)) break;
    }
    return {outer, run};
  }

  void copy(const std::byte* from, std::byte* to, const View& target, std::size_t axis, std::size_t outer,
            std::int64_t run) const {
    if (axis == outer) std::memcpy(to, from, run);
    for (std::int64_t i = 0; axis < outer && i < extents_[axis]; ++i)
      copy(from + i * strides_[axis], to + i * target.strides_[axis], target, axis + 1, outer, run);
  }

  std::byte* first_;
  Ints extents_;
  Ints strides_;
  std::int64_t bytes_;
};

struct Parcel {
  std::int64_t peer;
  View box;
};

class Schedule {
 public:
  Schedule(const abi::Tensor& entries, const abi::Tensor& sizes)
      : rest_(elements_of<std::int64_t>(entries, DType::kInt64, 1), entries.shape[0]),
        sizes_(elements_of<std::int64_t>(sizes, DType::kInt64, 1), sizes.shape[0]) {}

  Ints take(std::int64_t count) {
    if (count > std::ssize(rest_)) bug("the schedule of an exchange ends too soon");
    Ints taken;
    for (const std::int64_t entry : std::exchange(rest_, rest_.subspan(count)).first(count)) {
      if (~entry >= std::ssize(sizes_)) bug("the schedule of an exchange lacks a size");
      taken.push_back(entry < 0 ? sizes_[~entry] : entry);
    }
    return taken;
  }

  /// Those that are not empty.
  std::vector<Parcel> take_parcels(std::int64_t count, const abi::Tensor& tensor) {
    std::vector<Parcel> parcels;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t peer = take(1)[0];
      const Ints starts = take(tensor.rank);
      if (View box(tensor, starts, take(tensor.rank)); box.size() != 0) parcels.push_back({peer, std::move(box)});
    }
    return parcels;
  }

 private:
  std::span<const std::int64_t> rest_;
  std::span<const std::int64_t> sizes_;
};

/// The bytes of the boxes that are not in one piece, and so travel packed.
std::int64_t bytes_to_pack(const std::vector<Parcel>& parcels, std::int64_t rank) {
  std::int64_t bytes = 0;
  for (const auto& [peer, box] : parcels) bytes += peer == rank || box.is_dense() ? 0 : box.size();
  return bytes;
}

}  // namespace

void exchange(Operands operands, Results results, const Allocate& allocate, Peers& peers) {
  const abi::Tensor& x = operands[0];
  Schedule schedule(operands[1], operands[2]);
  const Ints counts = schedule.take(2);
  make_room(results[0], dtype_of(x), schedule.take(x.rank), allocate);
  const std::vector<Parcel> sent = schedule.take_parcels(counts[0], x);
  const std::vector<Parcel> received = schedule.take_parcels(counts[1], results[0]);

  std::byte* spare = peers.scratch(bytes_to_pack(sent, peers.rank()) + bytes_to_pack(received, peers.rank()));
  const auto on_the_wire = [&](const View& box) {
    return box.is_dense() ? box : box.packed_in(std::exchange(spare, spare + box.size()), x.dtype);
  };
  std::vector<Outgoing> outgoing;
  for (const auto& [peer, box] : sent) {
    if (peer == peers.rank()) continue;
    const View wire = on_the_wire(box);
    if (!box.is_dense()) box.copy_to(wire);
    outgoing.push_back({peer, wire.bytes()});
  }
  std::vector<Incoming> incoming;
  std::vector<std::pair<View, const View*>> copies;
  for (const auto& [peer, box] : received) {
    if (peer != peers.rank()) {
      const View wire = on_the_wire(box);
      if (!box.is_dense()) copies.emplace_back(wire, &box);
      incoming.push_back({peer, wire.bytes()});
    } else if (const auto own = std::ranges::find(sent, peer, &Parcel::peer);
               own != sent.end() && own->box.size() == box.size()) {
      own->box.copy_to(box);
    } else {
      bug("an exchange does not send its own rank what that expects");
    }
  }
  peers.trade(outgoing, incoming);
  for (const auto& [wire, box] : copies) wire.copy_to(*box);
}

}  // namespace kiln::routines
