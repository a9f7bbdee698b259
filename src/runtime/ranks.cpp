#include "runtime/ranks.h"

#include <algorithm>
#include <array>

#include "artifact/checksum.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

/// MPI counts in an int.
constexpr std::size_t kLongestMessage = std::size_t{1} << 30;

/// Ends a rank's work in a round when another has failed.
struct Interrupted : std::exception {};

template <typename T>
std::vector<T> gathered(const mpi::Communicator& communicator, std::span<const T> own) {
  std::vector<T> all(own.size() * communicator.size());
  communicator.all_gather(std::as_bytes(own), std::as_writable_bytes(std::span(all)));
  return all;
}

std::vector<std::uint64_t> digests_of(std::span<const Claim> claims) {
  std::vector<std::uint64_t> digests;
  for (const Claim& claim : claims) digests.push_back(claim.digest);
  return digests;
}

}  // namespace

Ranks::Ranks() {
  if (mpi::was_launched()) communicator_.emplace([] { world().leave(); });
}

Ranks& Ranks::world() {
  // MPI calls back after static objects are gone.
  static auto* const ranks = new Ranks;
  return *ranks;
}

void Ranks::together(std::span<const Claim> claims, const std::function<void(routines::Peers&)>& action) {
  if (count() == 1) return action(*this);
  const std::lock_guard lock(mutex_);
  if (const std::string refusal = open(Stance::kReady, claims); !refusal.empty()) fail(refusal);
  Tag outcome = kSucceeded;
  try {
    action(*this);
  } catch (const Interrupted&) {
    outcome = kFailedByOthers;
  } catch (const std::exception& error) {
    close(kFailedItself, error.what());
    throw;
  }
  if (const std::string failure = close(outcome, {}); !failure.empty()) fail(failure);
}

void Ranks::together(const std::string& purpose, const std::function<void(routines::Peers&)>& action) {
  const Claim claim{artifact::checksum(std::as_bytes(std::span(purpose))),
                    cat("are out of step: only one of them is ", purpose)};
  together({&claim, 1}, action);
}

void Ranks::reporting_failure(const std::function<void()>& action) {
  const std::int64_t before = failed_rounds_;
  try {
    action();
  } catch (const std::exception& error) {
    if (failed_rounds_ == before) report_failure(error.what());
    throw;
  }
}

void Ranks::report_failure(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (count() > 1) open(Stance::kFailed, {}, message);
}

std::vector<std::vector<std::byte>> Ranks::all_to_all(const std::string& purpose,
                                                      const std::vector<std::span<const std::byte>>& sent) {
  std::vector<routines::Outgoing> outgoing;
  for (std::int64_t peer = 0; peer < count(); ++peer) outgoing.push_back({peer, sent.at(peer)});
  std::vector<std::vector<std::byte>> received;
  together(purpose, [&](routines::Peers& peers) { received = routines::all_to_all(peers, outgoing); });
  return received;
}

// A peer that has failed sends its last word in place of the data. So only one message at a time is awaited from each.
void Ranks::trade(std::span<const routines::Outgoing> sent, std::span<const routines::Incoming> received) {
  if (!communicator_) return sent.empty() && received.empty() ? void() : bug("a job of one rank has no peers");
  for (std::size_t done = 0;; done += kLongestMessage) {
    const auto next = [&](auto bytes) { return bytes.subspan(done, std::min(bytes.size() - done, kLongestMessage)); };
    std::vector<routines::Incoming> awaited;
    bool is_sending = false;
    for (const auto& [peer, bytes] : received) {
      if (bytes.size() > done)
        communicator_->start_receiving(awaited.emplace_back(routines::Incoming{peer, next(bytes)}).bytes, peer);
    }
    for (const auto& [peer, bytes] : sent) {
      if (bytes.size() > done) communicator_->start_sending(next(bytes), peer, kData);
      is_sending = is_sending || bytes.size() > done;
    }
    if (awaited.empty() && !is_sending) return;
    const std::vector<mpi::Message> messages = communicator_->finish();
    bool is_whole = true;
    for (std::size_t i = 0; i < awaited.size(); ++i) {
      last_words_[awaited[i].peer] = static_cast<Tag>(messages[i].tag);
      is_whole = is_whole && messages[i].bytes == awaited[i].bytes.size();
    }
    if (!is_whole) throw Interrupted();
  }
}

std::string Ranks::open(Stance stance, std::span<const Claim> claims, const std::string& message) {
  const std::vector<std::uint64_t> digests = digests_of(claims);
  const Opening own{stance, digests.empty() ? 0 : digests[0], artifact::checksum(std::as_bytes(std::span(digests)))};
  const std::vector<Opening> all = gathered<Opening>(*communicator_, {&own, 1});
  last_words_.assign(count(), kData);
  all_are_leaving_ = std::ranges::count(all, Stance::kLeaving, &Opening::stance) == count();

  std::string refusal;
  if (const auto failed = std::ranges::find(all, Stance::kFailed, &Opening::stance); failed != all.end()) {
    refusal = message_of(failed - all.begin(), message);
  } else if (const auto left = std::ranges::find(all, Stance::kLeaving, &Opening::stance); left != all.end()) {
    refusal = cat("rank ", left - all.begin(), " has ended, but every rank must make this call");
  } else if (std::ranges::count(all, own.all_claims, &Opening::all_claims) != count()) {
    refusal = first_difference(claims, all);
  }
  failed_rounds_ += refusal.empty() ? 0 : 1;
  return refusal;
}

std::string Ranks::first_difference(std::span<const Claim> claims, const std::vector<Opening>& openings) {
  for (std::int64_t other = 1; other < count(); ++other) {
    if (openings[other].first_claim != openings[0].first_claim)
      return cat("ranks 0 and ", other, " ", claims[0].complaint);
  }
  const std::vector<std::uint64_t> all = gathered<std::uint64_t>(*communicator_, digests_of(claims));
  std::size_t i = claims.size();
  while (all.at(i) == all[i % claims.size()]) ++i;
  return cat("ranks 0 and ", i / claims.size(), " ", claims[i % claims.size()].complaint);
}

// Whatever data a peer still sends is taken and dropped, so that it is not kept waiting.
std::string Ranks::close(Tag tag, const std::string& message) {
  last_words_[rank()] = tag;
  for (int peer = 0; peer < count(); ++peer) {
    if (peer != rank()) communicator_->start_sending({}, peer, tag);
  }
  while (std::ranges::count(last_words_, kData) > 0) {
    for (int peer = 0; peer < count(); ++peer) {
      if (last_words_[peer] != kData) continue;
      if (const auto next = communicator_->discard_next(peer)) last_words_[peer] = static_cast<Tag>(next->tag);
    }
  }
  communicator_->finish();
  if (std::ranges::count(last_words_, kSucceeded) == count()) return {};
  ++failed_rounds_;
  const auto first = std::ranges::find(last_words_, kFailedItself);
  return first != last_words_.end() ? message_of(first - last_words_.begin(), message)
                                    : "the ranks disagree on what they should send each other";
}

std::string Ranks::message_of(int rank, const std::string& own) {
  std::array size{own.size()};
  communicator_->broadcast(std::as_writable_bytes(std::span(size)), rank);
  std::string message = own;
  message.resize(size[0]);
  communicator_->broadcast(std::as_writable_bytes(std::span(message)), rank);
  return cat("rank ", rank, ": ", message);
}

void Ranks::leave() {
  const std::lock_guard lock(mutex_);
  while (count() > 1 && !all_are_leaving_) open(Stance::kLeaving, {});
}

}  // namespace kiln::runtime
