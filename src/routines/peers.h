// The other ranks of a job, as a collective sees them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace kiln::routines {

struct Outgoing {
  std::int64_t peer;
  std::span<const std::byte> bytes;
};

struct Incoming {
  std::int64_t peer;
  std::span<std::byte> bytes;
};

class Peers {
 public:
  virtual ~Peers() = default;

  virtual std::int64_t rank() const = 0;
  /// Returns when all are done, or throws. There is at most one message each way for a peer, none for this rank, and
  /// both sides know its size.
  virtual void trade(std::span<const Outgoing> sent, std::span<const Incoming> received) = 0;

  /// Room to pack messages in, which is valid until the next call.
  std::byte* scratch(std::size_t bytes) {
    if (scratch_.size() < bytes) scratch_.resize(bytes);
    return scratch_.data();
  }

 private:
  std::vector<std::byte> scratch_;
};

/// Sends to ranks, of which this may be one, that do not know how much is coming. Gives what each of them sent.
std::vector<std::vector<std::byte>> all_to_all(Peers& peers, std::span<const Outgoing> sent);

}  // namespace kiln::routines
