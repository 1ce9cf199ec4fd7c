#include <optional>

#include "etude/cli/commands.hpp"
#include "etude/cli/findings.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/problem/file.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/values.hpp"
#include "etude/report/reports.hpp"

namespace etude::cli {
namespace {

Fields description_of(const Problem& problem) {
  std::vector<std::string> bounded;
  for (const auto& bound : problem.bounds) bounded.push_back(bound.first);
  Fields safe;
  for (std::size_t i = 0; const double value : problem::safe_controls_of(problem))
    safe.add(problem.controls[i++], value);
  Fields fields = commands::describe_names(problem);
  const Fields horizon = commands::describe_horizon(problem);
  fields.insert(fields.end(), horizon.begin(), horizon.end());
  return fields.add("weights", commands::describe_weights(problem))
      .add("bounds", bounded)
      .add("constraints", commands::constraint_names(problem))
      .add("stops", problem::names_of(problem.stops))
      .add("safe", safe);
}

Fields plant_description_of(const Problem& plant) {
  Fields fields = commands::describe_names(plant);
  fields.insert(fields.begin() + 1, {"kind", "plant"});
  fields.add("stops", problem::names_of(plant.stops));
  return fields.add("parameters", commands::describe_parameters(plant));
}

/// The file's plant, if it is one and no problem. A file with a task is a problem with a fault.
std::optional<Problem> plant_in(const std::filesystem::path& path) {
  if (is_experience(path)) return {};
  Problem plant = load_plant(path);
  const bool has_task = !plant.running_cost.empty() || !plant.terminal_cost.empty() ||
                        !plant.integral_cost.empty() || !plant.start_constraints.empty() ||
                        !plant.terminal_constraints.empty();
  if (has_task || (plant.steps > 0 && !plant.controls.empty())) return {};
  return plant;
}

class Check final : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags, "SOURCE", "Problem file, plant file or experience");
    report_.declare(flags, "Write a page of figures, as HTML", "--report");
  }

  Exit run() override {
    std::optional<Source> opened;
    try {
      opened.emplace(source_.open());
    } catch (const InputError&) {
      const std::optional<Problem> plant = plant_in(source_.file);
      if (!plant) throw;
      if (report_.given()) throw InputError("--report: a plant file has no task to draw");
      print_fields(plant_description_of(source_.applied_to(*plant)), json);
      return Exit::done;
    }
    Source& source = *opened;
    const Problem& problem = source.problem();
    Fields fields = description_of(problem);
    if (source.experience() != nullptr) {
      fields.add("episodes", source.experience()->episode_count());
      add_findings(fields, source.method().findings(), json);
    } else {
      static_cast<void>(draw_start(problem, seed, 0));  // `require` must be possible to meet
      fields.add("parameters", commands::describe_parameters(problem));
    }
    print_fields(fields, json);
    if (report_.given()) report_.write(to_html(source_report(source)));
    return Exit::done;
  }

 private:
  SourceFlags source_;
  OutputFlag report_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace etude::cli
