#include "runtime/shares.h"

#include <algorithm>
#include <array>

#include "artifact/checksum.h"
#include "artifact/signature.h"
#include "artifact/writer.h"
#include "runtime/inputs.h"
#include "support/error.h"

namespace kiln::runtime {
namespace {

constexpr std::size_t kPieceBytes = 1 << 23;

std::int64_t rank_among(std::int64_t ranks) {
  const Ranks& world = Ranks::world();
  if (world.count() != ranks)
    fail("it is sharded over ", ranks, " ranks, but this job has ", world.count(), "; start it with `mpirun -n ", ranks,
         "`");
  return world.rank();
}

std::span<const std::byte> data_of(const abi::Tensor& tensor) {
  return {static_cast<const std::byte*>(tensor.data), static_cast<std::size_t>(bytes_of(tensor))};
}

Claim same_model(const artifact::Signature& signature) {
  return {static_cast<std::uint64_t>(signature.share.value().fingerprint),
          "are out of step, or not using the same model: each must compile the same graph and weights, with the same "
          "options, and "
          "make the same calls in the same order"};
}

/// Its size, and then pieces, so that the first rank never holds another's share.
void send_share(routines::Peers& peers, std::span<const std::byte> share) {
  const auto send = [&](std::span<const std::byte> bytes) {
    peers.trade(std::array{routines::Outgoing{0, bytes}}, {});
  };
  const std::array size{share.size()};
  send(std::as_bytes(std::span(size)));
  for (std::size_t done = 0; done < share.size(); done += kPieceBytes)
    send(share.subspan(done, std::min(kPieceBytes, share.size() - done)));
}

void receive_share(routines::Peers& peers, std::int64_t rank, const artifact::Append& append) {
  const auto receive = [&](std::span<std::byte> bytes) {
    peers.trade({}, std::array{routines::Incoming{rank, bytes}});
  };
  std::array<std::size_t, 1> size{};
  receive(std::as_writable_bytes(std::span(size)));
  std::vector<std::byte> piece;
  for (std::size_t done = 0; done < size[0]; done += kPieceBytes) {
    piece.resize(std::min(kPieceBytes, size[0] - done));
    receive(piece);
    append(piece);
  }
}

}  // namespace

artifact::Artifact read_own(const std::string& path) {
  artifact::Artifact artifact = artifact::read(path, rank_among);
  if (has_peers(artifact.signature)) Ranks::world().together("loading a model", [](routines::Peers&) {});
  return artifact;
}

void save(const artifact::Artifact& artifact, const std::string& path) {
  if (!has_peers(artifact.signature)) return write_atomically(path, artifact.bytes);
  expect_own(artifact.signature);
  Ranks& world = Ranks::world();
  Claim claim = same_model(artifact.signature);
  ++claim.digest;  // so that it is not taken for a run
  world.together({&claim, 1}, [&](routines::Peers& peers) {
    if (peers.rank() != 0) return send_share(peers, artifact.bytes);
    const auto produce = [&](std::int64_t rank, const artifact::Append& append) {
      rank == 0 ? append(artifact.bytes) : receive_share(peers, rank, append);
    };
    write_atomically(path, [&](const OutputFile& file) { artifact::write_shares(world.count(), produce, file); });
  });
}

void expect_own(const artifact::Signature& signature) {
  if (!has_peers(signature)) return;
  const artifact::Share& share = signature.share.value();
  if (rank_among(share.ranks) != share.rank) fail("the model is rank ", share.rank, "'s share");
}

std::vector<Claim> claims_of(const artifact::Signature& signature, std::span<const abi::Tensor> inputs,
                             std::int64_t steps) {
  const artifact::Share& share = signature.share.value();
  std::vector<Claim> claims{same_model(signature),
                            {static_cast<std::uint64_t>(steps), "have different states: only one of them was reset"}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const artifact::Port& port = signature.inputs[i];
    const bool is_part =
        std::ranges::count(share.inputs, port.name, &artifact::Part::name) > 0 || is_state_input(signature, i);
    artifact::RunningChecksum digest;
    for (std::int64_t axis = 0; axis < inputs[i].rank; ++axis) {
      if (std::holds_alternative<std::string>(port.shape[axis]))
        digest.add(std::as_bytes(std::span(inputs[i].shape + axis, 1)));
    }
    if (!is_part) digest.add(data_of(inputs[i]));
    claims.push_back(
        {digest.value(), is_part ? cat("were given parts of input ", quote(port.name), " whose open sizes differ")
                                 : cat("were given different values of input ", quote(port.name),
                                       ", which every rank must be given whole")});
  }
  return claims;
}

void expect_same_copies(const artifact::Signature& signature, std::span<const abi::Tensor> inputs,
                        routines::Peers& peers) {
  const artifact::Share& share = signature.share.value();
  for (const auto& [name, starts, has_copies] : share.inputs) {
    const std::size_t index = input_index(signature, name);
    if (!has_copies || is_state_input(signature, index) || is_overwritten(signature, index)) continue;
    const std::array own{artifact::checksum(std::as_bytes(std::span(starts))),
                         artifact::checksum(data_of(inputs[index]))};
    std::vector<std::array<std::uint64_t, 2>> all(share.ranks, own);
    std::vector<routines::Outgoing> sent;
    std::vector<routines::Incoming> received;
    for (std::int64_t peer = 0; peer < share.ranks; ++peer) {
      if (peer == share.rank) continue;
      sent.push_back({peer, std::as_bytes(std::span(own))});
      received.push_back({peer, std::as_writable_bytes(std::span(all[peer]))});
    }
    peers.trade(sent, received);
    for (std::int64_t peer = 0; peer < share.ranks; ++peer) {
      if (all[peer][0] == own[0] && all[peer][1] != own[1])
        fail("ranks ", share.rank, " and ", peer, " have the same part of input ", quote(name),
             ", but were given different values of it");
    }
  }
}

}  // namespace kiln::runtime
