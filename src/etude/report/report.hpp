#pragma once

#include <string>
#include <utility>
#include <vector>

namespace etude {

struct Figure {
  std::string id;  ///< such as "series" or "path": one of a kind in a report
  std::string title;
  std::string caption;
  std::string json;  ///< Plotly's `data` and `layout`, and `frames` if it is animated
  bool wide = false;
};

using Fact = std::pair<std::string, std::string>;  ///< a label and a value

struct TextTable {
  std::string title;
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;
};

/// What a command did, to show as a page or in a notebook. Every string but a figure's `json` is
/// plain text, and users' text inside that is escaped for Plotly.
struct Report {
  std::string title;
  std::string subtitle;
  std::vector<Fact> facts = {};
  std::vector<std::string> remarks = {};
  std::vector<Figure> figures = {};
  std::vector<TextTable> tables = {};
};

/// One page that holds all it needs, plotly.js too, and is forbidden to use the network.
std::string to_html(const Report& report);

}  // namespace etude
