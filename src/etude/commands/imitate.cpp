#include "etude/commands/imitate.hpp"

#include <cmath>

namespace etude::commands {
namespace {

Fields describe_term(const LearnedTerm& term) {
  Fields fields;
  return fields.add("name", term.name).add("form", term.form).add("gain", term.gain);
}

Fields describe_spread(const Spread& spread) {
  Fields path;
  for (const auto& [name, deviation] : spread.path) path.add(name, deviation);
  Fields fields;
  return fields.add("timing", spread.timing).add("path", path).add("outputs", spread.outputs);
}

}  // namespace

Fields describe_imitation(const Imitation& imitation, std::span<const Log> demonstrations) {
  Fields learned;
  Fields intervals;
  std::vector<std::string> unidentifiable;
  for (const auto& [name, value, interval, determined] : imitation.learned) {
    learned.add(name, value);
    intervals.add(name, std::vector{interval.low, interval.high});
    if (!determined) unidentifiable.push_back(name);
  }
  std::vector<Fields> directions;
  for (const auto& direction : imitation.blind_directions) {
    directions.emplace_back();
    for (const auto& [name, change] : direction) directions.back().add(name, change);
  }
  Fields rms;
  Fields held_out_rms;
  for (const auto& [name, fitted, held_out] : imitation.errors) {
    rms.add(name, fitted);
    if (!std::isnan(held_out)) held_out_rms.add(name, held_out);
  }
  std::vector<Fields> left_out;
  for (std::size_t i = 0; i < demonstrations.size(); ++i) {
    const DemonstrationFit& fit = imitation.demonstrations[i];
    if (fit.verdict == DemonstrationFit::Verdict::used) continue;
    left_out.emplace_back().add("demonstration", i).add("origin", demonstrations[i].origin);
    left_out.back().add("misfit", fit.misfit);
  }
  Fields fields;
  fields.add("learned", learned).add("intervals", intervals).add("unidentifiable", unidentifiable);
  fields.add("blind_directions", directions).add("loss", imitation.loss).add("rms", rms);
  fields.add("held_out_rms", held_out_rms).add("demonstrations", demonstrations.size());
  fields.add("left_out", left_out).add("normalised", imitation.normalised);
  fields.add("incomplete", imitation.incomplete).add("kept", imitation.kept);
  if (imitation.term) fields.add("term", describe_term(*imitation.term));
  if (imitation.spread) fields.add("spread", describe_spread(*imitation.spread));
  fields.add("converged", imitation.converged).add("steps", imitation.history.size());
  return fields.add("seconds", imitation.seconds);
}

}  // namespace etude::commands
