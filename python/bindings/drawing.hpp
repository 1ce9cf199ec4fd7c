#pragma once

#include <functional>
#include <optional>

#include "etude/report/report.hpp"

namespace etude::python {

/// A result's report, made when it is first asked for.
struct Drawing {
  std::function<Report()> make;
  std::optional<Report> made = {};
};

}  // namespace etude::python
