// The page is page/page.html with its style, its script and the reports as JSON. Text from the model is only ever in
// that JSON, and the script only ever makes text nodes of it.
#include "cli/reports.h"
#include "support/text.h"

namespace kiln::embedded {
std::string_view page_html();
std::string_view page_css();
std::string_view page_js();
}  // namespace kiln::embedded

namespace kiln::cli {
namespace {

/// With no "<" in it, nothing can end the element.
std::string data_element(std::string_view id, const std::string& json) {
  std::string element = cat(R"(<script type="application/json" id=")", id, "\">");
  for (const char c : json) element += c == '<' ? "\\u003c" : std::string{c};
  return element + "</script>\n";
}

}  // namespace

std::string to_html(const Inspection& inspection, const Profile* profile) {
  return cat(embedded::page_html(), "<style>\n", embedded::page_css(), "</style>\n",
             data_element("inspection", to_json(inspection)),
             inspection.graph ? data_element("layers", layers_to_json(*inspection.graph)) : "",
             profile != nullptr ? data_element("profile", to_json(*profile)) : "", "<script>\n", embedded::page_js(),
             "</script>\n");
}

}  // namespace kiln::cli
