#include "etude/cli/findings.hpp"

#include <fmt/format.h>

namespace etude::cli {

void add_findings(Record& record, const Findings& findings, bool json) {
  Record values;
  Record intervals;
  Record notes;
  for (const auto& [name, value, interval] : findings.parameters) {
    values.add(name, value);
    if (!interval) continue;
    intervals.add(name, std::vector{interval->low, interval->high});
    if (json) continue;
    record.add(name,
               fmt::format("{:.6g} (95%: {:.6g} to {:.6g})", value, interval->low, interval->high));
  }
  for (const auto& [label, text] : findings.notes) (json ? notes : record).add(label, text);
  if (json) record.add("parameters", values).add("intervals", intervals).add("notes", notes);
}

}  // namespace etude::cli
