#include "etude/imitate/imitate.hpp"

#include "common.hpp"
#include "drawing.hpp"
#include "etude/imitate/demonstrations.hpp"
#include "etude/imitate/remarks.hpp"
#include "etude/report/reports.hpp"

namespace etude::python {
namespace {

/// The fields of Python's `Imitation`.
Dict imitation_fields(const Imitation& imitation, const std::vector<Log>& logs) {
  nb::dict learned;
  nb::dict intervals;
  Names unidentifiable;
  for (const auto& [name, value, interval, determined] : imitation.learned) {
    learned[name.c_str()] = value;
    intervals[name.c_str()] = nb::make_tuple(interval.low, interval.high);
    if (!determined) unidentifiable.push_back(name);
  }
  nb::dict rms;
  nb::dict held_out_rms;
  for (const auto& [name, fitted, held_out] : imitation.errors) {
    rms[name.c_str()] = fitted;
    if (!std::isnan(held_out)) held_out_rms[name.c_str()] = held_out;
  }
  std::vector<std::size_t> left_out;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    if (imitation.demonstrations[i].verdict != DemonstrationFit::Verdict::used)
      left_out.push_back(i);
  }
  nb::dict fields;
  fields["problem"] = nb::cast(imitation.problem, nb::rv_policy::copy);
  fields["history"] = history_columns(imitation);
  fields["learned"] = learned;
  fields["intervals"] = intervals;
  fields["unidentifiable"] = unidentifiable;
  fields["blind_directions"] = imitation.blind_directions;
  fields["normalised"] = imitation.normalised;
  fields["loss"] = imitation.loss;
  fields["rms"] = rms;
  fields["held_out_rms"] = held_out_rms;
  fields["left_out"] = left_out;
  fields["remarks"] = remarks_on(imitation, logs);
  fields["converged"] = imitation.converged;
  fields["seconds"] = imitation.seconds;
  return fields;
}

Dict learn_from(const Problem& problem, std::vector<Log> logs, const Dict& given) {
  ImitateOptions options;
  bool sgd = false;
  read_option(given, "learn", options.learn);
  read_option(given, "sgd", sgd);
  read_option(given, "fixed_ends", options.fixed_ends);
  read_option(given, "steps", options.sgd.max_steps);
  read_option(given, "seed", options.seed);
  if (sgd) options.method = ImitateMethod::sgd;
  Imitation imitation = released([&] { return imitate(problem, logs, options); });
  Dict fields = imitation_fields(imitation, logs);
  fields["_drawing"] = Drawing{[imitation = std::move(imitation), logs = std::move(logs)] {
    return imitation_report(imitation, logs);
  }};
  return fields;
}

}  // namespace

void bind_imitate(nb::module_& module) {
  module.def("make_demonstrations", [](const Problem& problem, std::vector<Columns> files,
                                       const LogOptions& options, const SignalSeries& series) {
    Logs logs =
        released([&] { return make_demonstrations(problem, std::move(files), options, series); });
    return std::pair(std::move(logs.episodes), std::move(logs.notes));
  });
  module.def("imitate", learn_from);
}

}  // namespace etude::python
