#include "import/refusals.h"

#include <algorithm>

namespace kiln {

Error unknown_operator() { return {Error::Kind::kUnsupported, "this operator is not supported"}; }

void Refusals::add(const std::string& node, const std::string& kind, const Error& error) {
  const std::string quoted = quote(kind);
  const std::string escaped = quoted.substr(1, quoted.size() - 2);
  if (error.kind() == Error::Kind::kBadInput) throw error.within(cat(noun_, " ", quote(node), " (", escaped, ")"));
  const auto* unbound = dynamic_cast<const Unbound*>(&error);
  if (!unbound) demands_.reset();
  if (demands_) demands_->add(unbound->demands());
  std::vector<std::string>& names = nodes_[{escaped, error.what()}];
  if (std::ranges::count(names, quote(node)) == 0) names.push_back(quote(node));
}

void Refusals::expect_none() const {
  if (empty()) return;
  const auto nouns = [&](std::size_t count) { return count == 1 ? noun_ : noun_ + "s"; };
  std::size_t count = 0;
  std::string lines;
  for (const auto& [refusal, names] : nodes_) {
    count += names.size();
    lines += cat("\n  ", nouns(names.size()), " ", join(names), " (", refusal.first, "): ", refusal.second);
  }
  const std::string message = cat("the model has ", count, " ", nouns(count), " that Kiln cannot import", lines);
  if (demands_) throw Unbound(message, *demands_);
  unsupported(message);
}

}  // namespace kiln
