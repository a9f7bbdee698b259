// What a user asks of sharding, and the machines that it is for.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "ir/dim.h"

namespace kiln::shard {

/// An artifact numbers its ranks with 16 bits.
inline constexpr std::int64_t kMostDevices = 1 << 16;

/// Of one device, and of the link between two.
struct Speeds {
  /// Float32 operations in a second, where a multiply-add is two.
  double operations;
  /// Bytes in a second, from memory and over the link.
  double memory;
  double link;
  /// The seconds that an empty message takes.
  double latency;
};

struct Request {
  std::int64_t devices = 1;
  /// How many slices a tensor is to have along each axis, by the name of an input, an output, a weight or a node.
  std::map<std::string, Ints> annotations;
  /// The inputs and outputs of which a rank is given, or gives, only its own part.
  std::set<std::string> parts;
  /// The most bytes for each device.
  std::optional<double> memory;
  /// What symbols are expected to be. Only the choice of a plan depends on them.
  std::map<std::string, std::int64_t> sizes;
};

}  // namespace kiln::shard
