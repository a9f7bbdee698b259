#include <cstring>

#include "routines/collectives.h"
#include "routines/tensors.h"
#include "support/error.h"

namespace kiln::routines {

std::vector<std::vector<std::byte>> all_to_all(Peers& peers, std::span<const Outgoing> sent) {
  std::vector<std::uint64_t> sizes;
  for (const Outgoing& message : sent) sizes.push_back(message.bytes.size());
  std::vector<std::uint64_t> coming = sizes;
  std::vector<Outgoing> outgoing;
  std::vector<Incoming> incoming;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    if (sent[i].peer == peers.rank()) continue;
    outgoing.push_back({sent[i].peer, std::as_bytes(std::span(&sizes[i], 1))});
    incoming.push_back({sent[i].peer, std::as_writable_bytes(std::span(&coming[i], 1))});
  }
  peers.trade(outgoing, incoming);

  std::vector<std::vector<std::byte>> received(sent.size());
  outgoing.clear();
  incoming.clear();
  for (std::size_t i = 0; i < sent.size(); ++i) {
    if (sent[i].peer == peers.rank()) {
      received[i].assign(sent[i].bytes.begin(), sent[i].bytes.end());
      continue;
    }
    received[i].resize(coming[i]);
    if (sizes[i] != 0) outgoing.push_back(sent[i]);
    if (coming[i] != 0) incoming.push_back({sent[i].peer, received[i]});
  }
  peers.trade(outgoing, incoming);
  return received;
}

// A record is a key and then its row.
void deliver(Operands operands, Results results, const Allocate& allocate, Peers& peers) {
  constexpr std::size_t kKeyBytes = sizeof(std::int64_t);
  const std::span destinations(elements_of<std::int64_t>(operands[0], DType::kInt64, 1), operands[0].shape[0]);
  const std::span ranks(elements_of<std::int64_t>(operands[1], DType::kInt64, 1), operands[1].shape[0]);
  const auto* keys = elements_of<std::byte>(operands[2], DType::kInt64, 1);
  const abi::Tensor& values = operands[3];
  std::vector<std::int64_t> shape(values.shape, values.shape + values.rank);
  std::size_t row_bytes = size_of(dtype_of(values));
  for (std::size_t axis = 1; axis < shape.size(); ++axis) row_bytes *= shape[axis];

  std::vector<std::vector<std::byte>> records(ranks.size());
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    std::vector<std::byte>& bytes = records.at(destinations[i]);
    const std::byte* row = static_cast<const std::byte*>(values.data) + i * row_bytes;
    bytes.insert(bytes.end(), keys + i * kKeyBytes, keys + (i + 1) * kKeyBytes);
    bytes.insert(bytes.end(), row, row + row_bytes);
  }
  std::vector<Outgoing> sent;
  for (std::size_t i = 0; i < ranks.size(); ++i) sent.push_back({ranks[i], records[i]});
  records = all_to_all(peers, sent);

  shape[0] = 0;
  for (const std::vector<std::byte>& bytes : records) shape[0] += bytes.size() / (kKeyBytes + row_bytes);
  std::int64_t* origin = make_integers(results[0], {shape[0]}, allocate);
  std::int64_t* key = make_integers(results[1], {shape[0]}, allocate);
  auto* row = static_cast<std::byte*>(make_room(results[2], dtype_of(values), shape, allocate));
  for (std::size_t peer = 0; peer < records.size(); ++peer) {
    for (std::span rest(records[peer]); rest.size() >= kKeyBytes + row_bytes;
         rest = rest.subspan(kKeyBytes + row_bytes)) {
      *origin++ = peer;
      std::memcpy(key++, rest.data(), kKeyBytes);
      row = std::copy_n(rest.data() + kKeyBytes, row_bytes, row);
    }
  }
}

}  // namespace kiln::routines
