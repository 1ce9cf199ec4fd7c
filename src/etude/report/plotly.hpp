#pragma once

#include <array>
#include <nlohmann/json.hpp>
#include <span>
#include <string>

// The look that all figures share. Only the files that draw include this.

namespace etude::plotly {

using Json = nlohmann::json;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
inline constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"};
inline constexpr const char* grey = "#9aa5b1";
inline constexpr const char* sand = "#f7d79b";
inline constexpr const char* red = "#d55e00";

/// Numbers with the digits that a chart can show, and null for those that are not finite.
Json numbers(std::span<const double> values);

Json axis(const std::string& title = {});
Json layout(int height);
Json line_trace(const std::string& name, std::span<const double> x, std::span<const double> y,
                const char* colour);

/// Whether the values are all positive, and span enough to need a logarithmic axis.
bool needs_log_axis(std::span<const double> values);
void make_logarithmic(Json& axis);

std::string serialise(Json data, Json layout, Json frames = {});

}  // namespace etude::plotly
