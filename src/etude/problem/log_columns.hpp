#pragma once

#include <span>
#include <string>
#include <vector>

#include "etude/problem/logs.hpp"
#include "etude/trajectory/streams.hpp"

// Which of a file's columns are which of a problem's variables.

namespace etude {

/// The states, controls and signals, in that order.
std::vector<std::string> variables_of(const Layout& layout);

/// Whether `[noise.measurement]` leaves the state or signal measured.
bool is_measured(const Problem& problem, const std::string& name);

/// The file's column for one of the layout's variables, checked to hold numbers, or null. Another
/// letter case will do, unless that spelling means something else. A declared angle in degrees is
/// converted, and other degrees are refused, as the problem's unit for them is not known.
const Column* column_for(const Layout& layout, Columns& file, const std::string& name);

/// One stream for each file of one log. Throws InputError if they lack what is needed.
std::vector<Stream> streams_of(const Problem& problem, std::span<Columns> files, Needs needs,
                               std::vector<std::string>& notes);

}  // namespace etude
