#include "etude/report/model_error.hpp"

#include <fmt/format.h>

#include <cmath>

#include "etude/problem/file.hpp"
#include "etude/report/reports.hpp"
#include "etude/report/summaries.hpp"

namespace etude::report {
namespace {

/// Each state's and output's standard deviation over the logs; NaN if it was never measured.
Vector spread_in(std::span<const Trajectory> logs, Eigen::Index size) {
  Eigen::ArrayXd count = Eigen::ArrayXd::Zero(size);
  Eigen::ArrayXd mean = count;
  Eigen::ArrayXd squares = count;
  for (const Trajectory& log : logs) {
    const Eigen::Index states = log.states.cols();
    for (Eigen::Index i = 0; i < states + log.outputs.cols(); ++i) {
      for (const double sample : i < states ? log.states.col(i) : log.outputs.col(i - states)) {
        if (std::isnan(sample)) continue;
        const double offset = sample - mean[i];
        mean[i] += offset / ++count[i];
        squares[i] += offset * (sample - mean[i]);
      }
    }
  }
  return (squares / count).sqrt();
}

}  // namespace

void add_model_error(Report& report, Source& source, std::span<const Trajectory> logs,
                     const learn::Score& after, int stride, const std::string& logs_are) {
  const Problem& problem = source.problem();
  std::vector<std::pair<std::string, Vector>> errors{{"as given", after.rms}};
  if (to_toml(source.learned_problem()) != to_toml(problem)) {
    const learn::Score before = after.warm_up
                                    ? learn::score_free_run(problem, logs, *after.warm_up)
                                    : learn::score(problem, problem, logs, after.ahead, stride);
    errors = {{"before learning", before.rms}, {"after learning", after.rms}};
  }
  const Vector spread = spread_in(logs, after.rms.size());
  const std::vector<std::string> names = learn::scored_names(problem);
  std::vector<NamedNumbers> shares;
  TextTable table{after.warm_up ? "RMS error of a free run"
                                : fmt::format("RMS error after {:.3g} s", after.ahead),
                  {"state"},
                  {}};
  for (const std::string& state : names) table.rows.push_back({state});
  for (const auto& [name, rms] : errors) {
    const Vector percent = 100 * rms.cwiseQuotient(spread);
    shares.push_back({name, {percent.begin(), percent.end()}});
    table.header.push_back(name);
    for (int i = 0; i < rms.size(); ++i) table.rows[i].push_back(short_number(rms[i]));
  }
  add_figure(report, "model-error", "Model error",
             fmt::format("In predicting {}{:.3g} s ahead, on {}.", after.warm_up ? "up to " : "",
                         after.ahead, logs_are),
             bar_figure(names, shares, "RMS error, % of the state's standard deviation"));
  report.tables.push_back(std::move(table));
}

}  // namespace etude::report

namespace etude {

Report score_report(Source& source, std::span<const Trajectory> logs, const learn::Score& score) {
  Report report = report::report_on(source.problem(), "How well the model predicts");
  report.facts = {{"ahead", report::short_duration(score.ahead)},
                  {"logs", std::to_string(logs.size())},
                  {"predictions", std::to_string(score.windows)}};
  const std::vector<report::Tracks> tracks{
      {"measured", {&logs[score.example]}, report::Tracks::Look::dots},
      {score.warm_up ? "free run" : fmt::format("predicted {:.3g} s before", score.ahead),
       {&score.predicted}}};
  report::add_model_error(report, source, logs, score, 1, "the given logs");
  add_path_figure(report, source.problem(), tracks);
  report.figures.push_back(series_figure(source.problem(), tracks));
  if (logs.size() > 1) report.figures.back().caption += " This is the longest log.";
  return report;
}

}  // namespace etude
