// What tuning has found, and the file that keeps it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "target/target.h"

namespace kiln::tune {

/// The option to take, by the key of its decision.
using Choices = std::map<std::string, std::string>;

/// The position of the option that `choices` name. If they name none that `decision` offers, the best estimate's.
std::size_t choose(const Choices& choices, const Decision& decision);

struct Records {
  /// What they were measured on.
  std::string target;
  std::string cpu;
  std::int64_t threads;

  Choices choices;
};

/// Refuses a file that is damaged, from a newer release, or has records for another target.
Records read_records(const std::string& path, const Target& target);
void write_records(const std::string& path, const Records& records);

/// The records to which measurements on this CPU are to be added: those at `path`, or none if there is no such file.
/// Refuses those that were measured on anything else.
Records records_to_extend(const std::string& path, const Target& target, int threads);

/// What `find_target` gives, with an advisor that follows the records at `path`, if one is given.
class TunedTarget {
 public:
  TunedTarget(std::string_view name, const std::optional<std::string>& path);

  const Target& target() const { return target_; }
  /// After a compile: what to tell the user, if there are records and none of them applied.
  const std::optional<std::string>& warning() const { return *warning_; }

 private:
  Target target_;
  /// The advisor withdraws it, in whichever copy of the target.
  std::shared_ptr<std::optional<std::string>> warning_ = std::make_shared<std::optional<std::string>>();
};

}  // namespace kiln::tune
