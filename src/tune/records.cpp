#include "tune/records.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/atomic_file.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace kiln::tune {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "kiln tuning";
/// A reader accepts every version up to its own, and skips keys that it does not know.
constexpr std::uint64_t kFormatVersion = 1;

const Json& field(const Json& object, const char* name, Json::value_t type) {
  if (!object.contains(name)) fail("it is damaged: ", quote(name), " is missing");
  if (object[name].type() != type) fail("it is damaged: ", quote(name), " has a value of the wrong kind");
  return object[name];
}

std::string text_field(const Json& object, const char* name) { return field(object, name, Json::value_t::string); }
std::uint64_t count_field(const Json& object, const char* name) {
  return field(object, name, Json::value_t::number_unsigned);
}

Records parse(std::span<const std::byte> bytes) try {
  const Json file = Json::parse(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  if (!file.contains("format") || file["format"] != kFormat) fail("it is not a file that `kiln tune` wrote");
  if (const std::uint64_t version = count_field(file, "version"); version > kFormatVersion) {
    unsupported("it has format version ", version, ", and this release reads up to ", kFormatVersion,
                "; upgrade Kiln, or tune again");
  }
  Records records{text_field(file, "target"), text_field(file, "cpu"),
                  static_cast<std::int64_t>(count_field(file, "threads"))};
  for (const Json& record : field(file, "records", Json::value_t::array))
    records.choices[text_field(record, "decision")] = text_field(record, "option");
  return records;
} catch (const Json::parse_error& error) {
  fail("it is damaged, or not JSON, at byte ", error.byte);
} catch (const Json::out_of_range&) {
  fail("it is damaged: a number is out of range");
}

/// The kernel gives the name of an x86 CPU, and only the numbers of an Arm one.
std::string host_cpu() {
  std::ifstream file("/proc/cpuinfo");
  std::vector<std::string> parts;
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (line.starts_with("model name") || line.starts_with("CPU implementer") || line.starts_with("CPU part"))
      parts.push_back(line.substr(std::min(line.find(':') + 2, line.size())));
  }
  return parts.empty() ? "unknown" : join(parts, " ");
}

}  // namespace

std::size_t choose(const Choices& choices, const Decision& decision) {
  const auto choice = choices.find(decision.key);
  if (choice == choices.end()) return 0;
  const auto option = std::ranges::find(decision.options, choice->second);
  return option == decision.options.end() ? 0 : option - decision.options.begin();
}

Records read_records(const std::string& path, const Target& target) {
  const MappedFile file(path);
  try {
    Records records = parse(file.bytes());
    if (records.target != target.name && !records.choices.empty())
      fail("they are for the target ", quote(records.target), ", not ", quote(target.name));
    return records;
  } catch (const Error& error) {
    throw error.within(cat("cannot use the tuning records in ", quote(path)));
  }
}

void write_records(const std::string& path, const Records& records) {
  Json list = Json::array();
  for (const auto& [key, option] : records.choices) list.push_back({{"decision", key}, {"option", option}});
  const Json file{{"format", kFormat},  {"version", kFormatVersion},  {"target", records.target},
                  {"cpu", records.cpu}, {"threads", records.threads}, {"records", list}};
  const std::string text = file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  write_atomically(path, std::as_bytes(std::span(text)));
}

Records records_to_extend(const std::string& path, const Target& target, int threads) {
  const std::string cpu = host_cpu();
  if (std::error_code error; !std::filesystem::exists(path, error)) return {target.name, cpu, threads};
  Records records = read_records(path, target);
  if (records.choices.empty()) return {target.name, cpu, threads};
  if (records.cpu != cpu || records.threads != threads) {
    fail("cannot add to the tuning records in ", quote(path), ": they were measured on ", quote(records.cpu),
         " with --threads ", records.threads, ", and this is ", quote(cpu), " with --threads ", threads,
         "\n  name another file with -o");
  }
  return records;
}

TunedTarget::TunedTarget(std::string_view name, const std::optional<std::string>& path) : target_(find_target(name)) {
  const Choices choices = path ? read_records(*path, target_).choices : Choices();
  if (choices.empty()) return;
  *warning_ = cat("no record in ", quote(*path),
                  " applies to this model; a record is for the sizes that were tuned, fixed or open as they were then");
  target_.advisor = [choices, warning = warning_](const Decision& decision) {
    const std::size_t option = choose(choices, decision);
    const auto record = choices.find(decision.key);
    if (!decision.provisional && record != choices.end() && record->second == decision.options[option])
      warning->reset();
    return option;
  };
}

}  // namespace kiln::tune
