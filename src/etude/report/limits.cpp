#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "etude/report/reports.hpp"
#include "etude/report/summaries.hpp"

namespace etude {
namespace {

/// The limits that some run broke, worst first, and then the others that had a margin.
std::vector<std::string> limits_to_draw(std::span<const std::vector<Slack>> runs,
                                        const std::vector<Violation>& worst) {
  std::vector<std::string> names(worst.size());
  std::ranges::transform(worst, names.begin(), &Violation::name);
  for (const std::vector<Slack>& run : runs) {
    for (const Slack& slack : run) {
      const bool kept = (slack.margins.array() > 0).any();
      if (kept && std::ranges::count(names, slack.name) == 0) names.push_back(slack.name);
    }
  }
  return names;
}

/// A run as a trajectory whose states are what `values` gives of each named limit.
template <class Values>
Trajectory limit_track(const std::vector<Slack>& run, const std::vector<std::string>& names,
                       double dt, const Values& values) {
  const Eigen::Index samples = run.empty() ? 0 : run.front().values.size();
  Trajectory track{Vector::LinSpaced(samples, 0, dt * static_cast<double>(samples - 1)),
                   Matrix::Constant(samples, std::ssize(names), NAN)};
  for (const Slack& slack : run) {
    const auto place = std::ranges::find(names, slack.name);
    const Vector column = values(slack);
    if (place != names.end() && column.size() == samples) {
      track.states.col(place - names.begin()) = column;
    }
  }
  return track;
}

}  // namespace

void add_violations(Report& report, std::span<const std::vector<Slack>> runs, double dt) {
  std::vector<Slack> all;
  std::vector<const std::vector<Slack>*> shown;  // those that broke a limit come first
  for (const std::vector<Slack>& run : runs) {
    const bool broke = !violations_of(run).empty();
    if (broke) all.insert(all.end(), run.begin(), run.end());
    shown.insert(broke ? shown.begin() : shown.end(), &run);
  }
  shown.resize(std::min(shown.size(), report::most_tracks));
  const std::vector<Violation> worst = violations_of(all);
  std::vector<std::string> amounts;
  for (const auto& [name, amount] : worst) {
    amounts.push_back(fmt::format("{} by {}", name, report::short_number(amount)));
  }
  if (!worst.empty())
    report.remarks.push_back(fmt::format("violations, at worst: {}", fmt::join(amounts, ", ")));

  Problem panels{.states = limits_to_draw(runs, worst)};
  if (panels.states.empty()) return;
  for (const std::string& name : panels.states) panels.bounds[name] = {0.0, infinity};
  std::vector<Trajectory> kept;
  kept.reserve(3 * shown.size());  // the tracks point into it
  const auto tracks = [&](const char* name, report::Tracks::Look look, const auto& values) {
    report::Tracks result{.name = name, .look = look};
    for (const auto* run : shown) {
      result.trajectories.push_back(
          &kept.emplace_back(limit_track(*run, panels.states, dt, values)));
    }
    return result;
  };
  using Look = report::Tracks::Look;
  const auto broken = [](const Slack& slack) -> Vector {
    return (slack.values.array() < -slack.tolerance).select(slack.values, NAN);
  };
  const std::vector all_tracks{
      tracks("margin", Look::faint, [](const Slack& slack) { return slack.margins; }),
      tracks("slack", Look::line, [](const Slack& slack) { return slack.values; }),
      tracks("violation", Look::dots, broken)};
  report.figures.push_back({"limits", "Violations and margins",
                            "The slack of each limit that was broken or had a margin. Below zero "
                            "it is broken, and the margin is what the controller meant to keep.",
                            series_figure(panels, all_tracks).json, true});
}

}  // namespace etude
