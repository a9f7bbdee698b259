// The processes of a job, and what they do together.
//
// They act in rounds. A round opens with all saying what they are about to do, and closes with all saying how it went.
// So a failure on one rank is an error on every rank, none is left waiting, and the next round starts clean.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include "routines/peers.h"
#include "runtime/mpi.h"

namespace kiln::runtime {

/// Something that all ranks must have alike for a round to start.
struct Claim {
  std::uint64_t digest;
  /// Goes after "ranks 0 and 2 ".
  std::string complaint;
};

class Ranks : private routines::Peers {
 public:
  /// Joins the job. A process that no launcher started is a job of one rank, and loads no MPI.
  static Ranks& world();

  std::int64_t rank() const override { return communicator_ ? communicator_->rank() : 0; }
  std::int64_t count() const { return communicator_ ? communicator_->size() : 1; }

  /// One round. Ranks whose first claims are alike have equally many.
  void together(std::span<const Claim> claims, const std::function<void(routines::Peers&)>& action);
  /// One whose only claim is its purpose, as in "saving a model".
  void together(const std::string& purpose, const std::function<void(routines::Peers&)>& action);
  /// Takes this rank's place in the next round, which then fails with `message` on the others.
  void report_failure(const std::string& message);
  /// How many rounds have failed. If an error has not added to this, the other ranks do not know of it.
  std::int64_t failed_rounds() const { return failed_rounds_; }
  /// Runs `action`, which ends in a round. If it fails before that, the other ranks are told.
  void reporting_failure(const std::function<void()>& action);

  /// A round in which `sent` has the bytes for each rank.
  std::vector<std::vector<std::byte>> all_to_all(const std::string& purpose,
                                                 const std::vector<std::span<const std::byte>>& sent);
  /// A round that gives every rank the value of the first.
  template <typename T>
  T first_of(const std::string& purpose, T value) {
    const std::span bytes = std::as_writable_bytes(std::span(&value, 1));
    std::ranges::copy(all_to_all(purpose, std::vector<std::span<const std::byte>>(count(), bytes))[0], bytes.begin());
    return value;
  }

 private:
  enum class Stance : std::uint64_t { kReady, kFailed, kLeaving };
  /// What a message is. Each but the first is a rank's last of a round.
  enum Tag { kData, kSucceeded, kFailedItself, kFailedByOthers };
  struct Opening {
    Stance stance;
    std::uint64_t first_claim;
    std::uint64_t all_claims;
  };

  Ranks();
  void trade(std::span<const routines::Outgoing> sent, std::span<const routines::Incoming> received) override;

  /// Gives why the round cannot start, or nothing. `message` is for a rank that has failed.
  std::string open(Stance stance, std::span<const Claim> claims, const std::string& message = {});
  std::string first_difference(std::span<const Claim> claims, const std::vector<Opening>& openings);
  /// Gives why the round failed, or nothing.
  std::string close(Tag tag, const std::string& message);
  std::string message_of(int rank, const std::string& own);
  void leave();

  std::optional<mpi::Communicator> communicator_;
  std::mutex mutex_;
  std::vector<Tag> last_words_;  // kData until a rank has closed the round
  bool all_are_leaving_ = false;
  std::atomic<std::int64_t> failed_rounds_ = 0;
};

}  // namespace kiln::runtime
