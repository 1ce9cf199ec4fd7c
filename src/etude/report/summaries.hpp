#pragma once

#include <span>
#include <string>

#include "etude/report/figures.hpp"

// What several reports share.

namespace etude::report {

/// Interpolated between the finite values; NaN if there are none.
double quantile(std::span<const double> values, double share);

/// Four digits, or a dash for NaN.
std::string short_number(double value);
std::string short_duration(double seconds);

/// A report under the problem's name.
Report report_on(const Problem& problem, std::string subtitle);

void add_figure(Report& report, std::string id, std::string title, std::string caption,
                Figure figure);

/// The path, if there is a plane to draw it in.
void add_path_figure(Report& report, const Problem& problem, std::span<const Tracks> tracks);

/// The mean of each term of the cost over each of the Tracks.
void add_cost_figure(Report& report, const Problem& written, std::span<const Tracks> tracks);

}  // namespace etude::report
