// The little of MPI that Kiln uses. Open MPI's library is loaded only in a process that its launcher started.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace kiln::runtime::mpi {

bool was_launched();

struct Message {
  int tag;
  std::size_t bytes;
};

/// A copy of the world's communicator. If a call fails, MPI ends the job with a message.
class Communicator {
 public:
  /// Starts MPI, unless the program has. `before_end` is called as MPI is finalised: at an exit with status 0, if
  /// it was started here. After any other exit the launcher ends the job.
  explicit Communicator(void (*before_end)());

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// `all` has room for `own` of each rank.
  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) const;
  void broadcast(std::span<std::byte> bytes, int root) const;

  void start_sending(std::span<const std::byte> bytes, int peer, int tag);
  /// The next message from `peer`, whatever its tag.
  void start_receiving(std::span<std::byte> bytes, int peer);
  /// Waits for all that were started, and gives the received ones in that order.
  std::vector<Message> finish();

  /// The next message from `peer`, if it has come. Its content is thrown away.
  std::optional<Message> discard_next(int peer) const;

 private:
  void* handle_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
  std::vector<void*> sends_;
  std::vector<void*> receives_;
};

}  // namespace kiln::runtime::mpi
