#include "etude/imitate/remarks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace etude::imitation {
namespace {

void name_those_left_out(std::vector<std::string>& remarks, const Imitation& imitation,
                         std::span<const Log> demonstrations) {
  constexpr int most_named = 20;
  int count = 0;
  for (std::size_t i = 0; i < demonstrations.size(); ++i) {
    const DemonstrationFit& fit = imitation.demonstrations[i];
    if (fit.verdict == DemonstrationFit::Verdict::used || ++count > most_named) continue;
    const std::string reason =
        fit.verdict == DemonstrationFit::Verdict::unsolved
            ? "no plan from its start meets the constraints in its time"
            : fmt::format("its error is {:.3g} times the others'", fit.misfit);
    remarks.push_back(fmt::format("{}: left out, as {}", demonstrations[i].origin, reason));
  }
  if (count > most_named) {
    remarks.push_back(fmt::format("{} more demonstrations were left out", count - most_named));
  }
}

void name_the_undetermined(std::vector<std::string>& remarks, const Imitation& imitation) {
  for (const auto& direction : imitation.blind_directions) {
    std::vector<std::string> changes;
    for (const auto& [name, change] : direction)
      changes.push_back(fmt::format("{} by {:+.3g}", name, change));
    remarks.push_back(fmt::format(
        "the data cannot tell these apart: changing {}, or any multiple of that, fits as well",
        fmt::join(changes, " and ")));
  }
  for (const LearnedValue& value : imitation.learned) {
    const auto names_it = [&](const auto& direction) { return direction.contains(value.name); };
    if (value.determined || std::ranges::any_of(imitation.blind_directions, names_it)) continue;
    remarks.push_back(
        fmt::format("the data cannot determine {}: other values fit as well", value.name));
  }
}

void tell_of_the_incomplete(std::vector<std::string>& remarks, const Imitation& imitation) {
  if (!imitation.incomplete) return;
  remarks.emplace_back(
      "the errors are more than noise, so the declared cost or the model is incomplete: the "
      "intervals are widened, and may still miss values that stand in for what is left out");
  if (imitation.term) {
    remarks.push_back(
        fmt::format("added the term '{}', {}: it takes {:.0f}% off the held-out error",
                    imitation.term->name, imitation.term->form, 100 * imitation.term->gain));
  }
  if (imitation.kept) {
    remarks.emplace_back(
        "the file's values are kept, as no fit predicts the demonstrations better");
  }
  if (!imitation.assumed_starts.empty()) {
    remarks.push_back(fmt::format(
        "no demonstration measures {}, so plans begin them as [starts] says: give a range there to "
        "estimate them from each",
        fmt::join(imitation.assumed_starts, ", ")));
  }
}

}  // namespace

std::vector<std::string> remarks_on(const Imitation& imitation,
                                    std::span<const Log> demonstrations) {
  std::vector<std::string> remarks;
  name_those_left_out(remarks, imitation, demonstrations);
  name_the_undetermined(remarks, imitation);
  tell_of_the_incomplete(remarks, imitation);
  if (!imitation.converged) {
    remarks.emplace_back(
        "the fit did not converge: start from values nearer to the truth, or learn fewer");
  }
  return remarks;
}

Columns history_columns(const Imitation& imitation) {
  Columns table{.origin = "history", .columns = {{"step"}, {"loss"}}};
  for (const LearnedValue& value : imitation.learned) table.columns.push_back({value.name});
  for (const TrainingStep& step : imitation.history) {
    table.columns[0].values.push_back(static_cast<double>(table.rows()));
    table.columns[1].values.push_back(step.loss);
    for (int i = 0; i < step.values.size(); ++i)
      table.columns[2 + i].values.push_back(step.values[i]);
  }
  return table;
}

}  // namespace etude::imitation
