#include <fmt/core.h>

#include "etude/cli/commands.hpp"
#include "etude/cli/findings.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/practice/source.hpp"
#include "etude/problem/names.hpp"
#include "etude/report/reports.hpp"

namespace etude::cli {
namespace {

Record description_of(const Problem& problem) {
  Record weights;
  for (const auto* terms : {&problem.running_cost, &problem.terminal_cost}) {
    for (const CostTerm& term : *terms) weights.add(term.name, term.weight);
  }
  std::vector<std::string> bounded;
  for (const auto& bound : problem.bounds) bounded.push_back(bound.first);
  const Layout layout = layout_of(problem);
  Record record;
  record.add("name", problem.name)
      .add("states", layout.states)
      .add("controls", layout.controls)
      .add("signals", layout.signals)
      .add("steps", problem.steps)
      .add("duration", problem.duration)
      .add("dt", problem.dt())
      .add("weights", weights)
      .add("bounds", bounded)
      .add("constraints",
           joined({names_of(problem.path_constraints), names_of(problem.terminal_constraints)}))
      .add("stops", names_of(problem.stops));
  return record;
}

class Check final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.required("SOURCE", source_, "Problem file or experience");
    set_.declare(flags);
    report_.declare(flags, "Write a page of figures, as HTML", "--report");
  }

  Exit run() override {
    Source source(source_, set_.values());
    const Problem& problem = source.problem();
    Record record = description_of(problem);
    if (source.experience() != nullptr) {
      record.add("episodes", source.experience()->episode_count());
      add_findings(record, source.method().findings(), json);
    } else {
      static_cast<void>(draw_start(problem, seed, 0));  // `require` must be possible to meet
      Record parameters;
      for (const Parameter& parameter : problem.parameters)
        parameters.add(parameter.name, parameter.value);
      for (const Parameter& delay : problem.delays)
        parameters.add(delay_name(delay.name), delay.value);
      record.add("parameters", parameters);
    }
    print_record(record, json);
    if (report_.given()) report_.write(to_html(source_report(source)));
    return Exit::done;
  }

 private:
  std::filesystem::path source_;
  SetFlags set_;
  OutputFlag report_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace etude::cli
