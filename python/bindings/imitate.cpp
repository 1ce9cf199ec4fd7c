#include "etude/imitate/imitate.hpp"

#include "common.hpp"
#include "drawing.hpp"
#include "etude/commands/imitate.hpp"
#include "etude/imitate/demonstrations.hpp"
#include "etude/imitate/remarks.hpp"
#include "etude/report/reports.hpp"

namespace etude::python {
namespace {

/// Gives the fields of Python's `Imitation`.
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
  Dict fields = to_dict(commands::describe_imitation(imitation, logs));
  fields["problem"] = nb::cast(imitation.problem, nb::rv_policy::copy);
  fields["history"] = imitation::history_columns(imitation);
  fields["remarks"] = imitation::remarks_on(imitation, logs);
  fields["_drawing"] = Drawing{[imitation = std::move(imitation), logs = std::move(logs)] {
    return imitation_report(imitation, logs);
  }};
  return fields;
}

}  // namespace

void bind_imitate(nb::module_& module) {
  module.def("make_demonstrations", [](const Problem& problem, std::vector<Columns> files,
                                       const LogOptions& options, const SignalSeries& series) {
    Logs logs = released(
        [&] { return imitation::make_demonstrations(problem, std::move(files), options, series); });
    return std::pair(std::move(logs.episodes), std::move(logs.notes));
  });
  module.def("imitate", learn_from);
}

}  // namespace etude::python
