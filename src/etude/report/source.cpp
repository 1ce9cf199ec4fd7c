#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "etude/plan/simulate.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/arrays/written.hpp"
#include "etude/problem/field.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/values.hpp"
#include "etude/problem/write.hpp"
#include "etude/report/model_error.hpp"
#include "etude/report/reports.hpp"
#include "etude/report/summaries.hpp"
#include "etude/trajectory/resample.hpp"

namespace etude {
namespace {

std::string entry_text(const document::Value& value) {
  using Kind = document::Value::Kind;
  if (value.kind == Kind::number) return report::short_number(value.number);
  std::string text = value.formula ? to_string(*value.formula) : value.text;
  if (value.kind != Kind::text) text = problem::toml_of(value);
  constexpr std::size_t longest = 400;
  return text.size() > longest ? text.substr(0, longest) + " …" : text;
}

/// A row for each entry of a section: its name, its formula or value, and its weight or penalty.
struct FormulaRow {
  std::string name;
  std::string formula;
  std::optional<std::string> price;
};

std::vector<FormulaRow> formula_rows(const document::Document& file, const std::string& section) {
  std::vector<FormulaRow> rows;
  for (const document::Field& field : document::fields_in(file, section)) {
    FormulaRow row{field.key(), "", std::nullopt};
    for (const char* key : {"value", "term", "rule"}) {
      if (const auto part = field.find(key)) row.formula = entry_text(part->value());
    }
    for (const char* key : {"weight", "penalty"}) {
      if (const auto part = field.find(key)) row.price = entry_text(part->value());
    }
    if (row.formula.empty()) row.formula = entry_text(field.value());
    rows.push_back(std::move(row));
  }
  return rows;
}

void add_formulas(Report& report, const Problem& problem) {
  document::Document file = problem::document_of(problem);
  arrays::restore_written_form(file, problem);
  TextTable dynamics{"Dynamics",
                     {"state", problem.integrator == Integrator::discrete ? "next value" : "rate"},
                     {}};
  TextTable names{"Parameters and definitions", {"name", "value"}, {}};
  TextTable cost{"Cost", {"term", "when", "weight", "formula"}, {}};
  TextTable constraints{"Constraints", {"name", "when", "rule", "penalty"}, {}};
  const std::array<std::pair<std::string, std::string>, 5> times{{{"start", "the start"},
                                                                  {"running", "each step"},
                                                                  {"path", "each step"},
                                                                  {"integral", "over time"},
                                                                  {"terminal", "the end"}}};
  for (int phase = -1; phase < file.phases; ++phase) {
    const auto rows_in = [&](const std::string& table) {
      if (phase < 0) return formula_rows(file, table);
      auto rows = formula_rows(file, document::phase_section(phase) + "." + table);
      for (FormulaRow& row : rows) row.name += fmt::format(" (in {})", problem.phases[phase].name);
      return rows;
    };
    for (const char* table : {"dynamics", "algebraic"}) {
      for (const FormulaRow& row : rows_in(table)) dynamics.rows.push_back({row.name, row.formula});
    }
    for (const char* table : {"parameters", "define", "outputs"}) {
      for (const FormulaRow& row : rows_in(table)) names.rows.push_back({row.name, row.formula});
    }
    for (const auto& [table, when] : times) {
      for (const auto& [name, term, weight] : rows_in("cost." + table)) {
        cost.rows.push_back({name, when, weight.value_or("1"), term});
      }
      for (const auto& [name, rule, penalty] : rows_in("constraints." + table)) {
        constraints.rows.push_back({name, when, rule, penalty.value_or("hard")});
      }
    }
  }
  report.tables = {dynamics, names, cost, constraints};
}

Report problem_report(const Problem& problem) {
  Report report = report::report_on(
      problem, "The problem as it was read, and its best plan from a drawn start");
  report.facts = {{"states", std::to_string(problem.states.size())},
                  {"controls", std::to_string(problem.controls.size())},
                  {"steps", std::to_string(problem.steps)},
                  {"dt", report::short_duration(problem.dt())}};
  const Matrix controls =
      vector_of(problem::guess_of(problem)).transpose().replicate(problem.steps, 1);
  Planner planner{Model(problem)};
  const Start start = draw_start(problem, 0, 0);
  const Trajectory guess = simulate(planner.model(), start, rows_of(controls));
  const Plan plan = planner.solve(start);
  if (!plan.summary.usable) report.remarks.push_back("the plan is not usable: " + plan.message);
  const std::vector<report::Tracks> tracks{{"guess", {&guess}, report::Tracks::Look::faint},
                                           {"plan", {&plan.trajectory}}};
  add_path_figure(report, problem, tracks);
  add_cost_figure(report, problem, tracks);
  report.figures.push_back(series_figure(problem, tracks));
  add_formulas(report, problem);
  return report;
}

std::vector<Trajectory> logs_of(Source& source, std::span<const EpisodeInfo> episodes) {
  std::vector<Trajectory> logs;
  for (const EpisodeInfo& episode : episodes) {
    logs.push_back(trajectory::resample(layout_of(source.problem()),
                                        source.experience()->log(episode.number),
                                        source.problem().dt()));
  }
  return logs;
}

report::Tracks tracks_of(const std::string& which, const std::vector<Trajectory>& logs,
                         report::Tracks::Look look) {
  report::Tracks tracks{.name = logs.size() == 1
                                    ? which + " episode"
                                    : fmt::format("{} {} episodes", which, logs.size()),
                        .look = look};
  for (const Trajectory& log : logs) tracks.trajectories.push_back(&log);
  std::ranges::reverse(tracks.trajectories);  // the newest is the one to animate
  return tracks;
}

void add_learning_curve(Report& report, std::span<const EpisodeInfo> episodes, std::size_t few) {
  report::NamedNumbers numbers{"episode", {}};
  report::NamedNumbers costs{"cost", {}};
  for (const EpisodeInfo& episode : episodes) {
    numbers.values.push_back(episode.number);
    costs.values.push_back(episode.cost);
  }
  report.facts.emplace_back("episodes", std::to_string(episodes.size()));
  for (const bool first : {true, false}) {
    const auto own = first ? std::span(costs.values).first(few) : std::span(costs.values).last(few);
    const char* which = first ? "first" : "last";
    report.facts.emplace_back(
        few == 1 ? fmt::format("{} cost", which) : fmt::format("median cost, {} {}", which, few),
        report::short_number(report::quantile(own, 0.5)));
  }
  report::add_figure(report, "learning", "Learning curve", "The cost of each real episode.",
                     trend_figure(numbers, costs));
}

void add_findings(Report& report, const Findings& findings) {
  TextTable table{"What was learned", {"name", "value"}, {}};
  for (const auto& [name, value, interval] : findings.parameters) {
    if (!interval) continue;
    table.rows.push_back({name, fmt::format("{:.6g} (95%: {:.6g} to {:.6g})", value, interval->low,
                                            interval->high)});
  }
  for (const auto& [label, text] : findings.notes) table.rows.push_back({label, text});
  report.tables.push_back(std::move(table));
}

void add_recent_error(Report& report, Source& source, std::span<const Trajectory> logs) {
  const Problem& problem = source.problem();
  const int longest = std::ranges::max(logs, {}, &Trajectory::steps).steps();
  if (longest == 0) return;
  const int steps = std::max(1, std::min(problem.steps, longest) / 4);
  const int stride = std::max(1, longest / 100);
  report::add_model_error(
      report, source, logs,
      learn::score(source.learned_problem(), problem, logs, steps * problem.dt(), stride), stride,
      "the last episodes, which any learning has seen");
}

}  // namespace

Report source_report(Source& source) {
  constexpr std::size_t most_compared = 10;
  const Problem& problem = source.problem();
  const auto episodes =
      source.experience() == nullptr ? std::vector<EpisodeInfo>() : source.experience()->episodes();
  if (episodes.empty()) return problem_report(problem);

  Report report = report::report_on(
      problem, fmt::format("Practice by the method '{}'", source.experience()->method()));
  const std::size_t few = std::clamp<std::size_t>(episodes.size() / 10, 1, most_compared);
  const std::vector<Trajectory> first = logs_of(source, std::span(episodes).first(few));
  const std::vector<Trajectory> last = logs_of(source, std::span(episodes).last(few));
  std::vector tracks{tracks_of("last", last, report::Tracks::Look::line)};
  if (episodes.size() > 1)
    tracks.insert(tracks.begin(), tracks_of("first", first, report::Tracks::Look::faint));

  add_learning_curve(report, episodes, std::clamp<std::size_t>(episodes.size() / 10, 1, 100));
  add_path_figure(report, problem, tracks);
  add_recent_error(report, source, last);
  add_cost_figure(report, problem, tracks);
  report.figures.push_back(series_figure(problem, tracks));
  add_findings(report, source.method().findings());
  return report;
}

}  // namespace etude
