// The checksum of an artifact's parts: XXH64 with a seed of 0. It finds damage, not tampering.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace kiln::artifact {

std::uint64_t checksum(std::span<const std::byte> bytes);

/// The same checksum, of bytes that come in pieces.
class RunningChecksum {
 public:
  RunningChecksum();
  ~RunningChecksum();

  void add(std::span<const std::byte> bytes);
  std::uint64_t value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kiln::artifact
