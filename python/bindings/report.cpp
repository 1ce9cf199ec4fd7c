#include "drawing.hpp"
#include "etude/commands/logs.hpp"
#include "etude/report/reports.hpp"
#include "etude/report/summaries.hpp"
#include "prediction.hpp"
#include "session.hpp"

namespace etude::python {
namespace {

using Text = std::string;
using FigureState = std::tuple<Text, Text, Text, Text, bool>;
using TableState = std::tuple<Text, Names, std::vector<Names>>;
using ReportState = std::tuple<Text, Text, std::vector<Fact>, Names, std::vector<FigureState>,
                               std::vector<TableState>>;

const Report& report_of(Drawing& drawing) {
  if (!drawing.made) drawing.made = drawing.make();
  return *drawing.made;
}

ReportState report_state(Drawing& drawing) {
  const Report& report = report_of(drawing);
  std::vector<FigureState> figures;
  std::vector<TableState> tables;
  for (const auto& [id, title, caption, json, wide] : report.figures) {
    figures.emplace_back(id, title, caption, json, wide);
  }
  for (const auto& [title, header, rows] : report.tables) tables.emplace_back(title, header, rows);
  return {report.title, report.subtitle, report.facts, report.remarks, figures, tables};
}

void restore_report(Drawing* place, const ReportState& state) {
  const auto& [title, subtitle, facts, remarks, figures, tables] = state;
  Report report{title, subtitle, facts, remarks};
  for (const auto& [id, name, caption, json, wide] : figures) {
    report.figures.push_back({id, name, caption, json, wide});
  }
  for (const auto& [name, header, rows] : tables) report.tables.push_back({name, header, rows});
  new (place) Drawing{{}, std::move(report)};
}

}  // namespace

void bind_report(nb::module_& module) {
  nb::class_<Drawing>(module, "Drawing")
      .def("html", [](Drawing& drawing) { return to_html(report_of(drawing)); })
      .def("figures",
           [](Drawing& drawing) {
             std::vector<std::pair<Text, Text>> figures;
             for (const Figure& figure : report_of(drawing).figures) {
               figures.emplace_back(figure.id, figure.json);
             }
             return figures;
           })
      .def("__getstate__", report_state)
      .def("__setstate__", restore_report);
  module.def("draw_plans", [](const Problem& problem, const std::vector<Plan>& plans) {
    return Drawing{{}, released([&] { return plans_report(problem, plans); })};
  });
  module.def("draw_trajectory", [](const Problem& problem, const Trajectory& trajectory) {
    const std::array tracks{report::Tracks{"trajectory", {&trajectory}}};
    Report report = report::report_on(problem, "A trajectory");
    add_path_figure(report, problem, tracks);
    report.figures.push_back(series_figure(problem, tracks));
    return Drawing{{}, std::move(report)};
  });
  module.def("draw_score", [](Session& session, std::vector<Log> logs, const Dict& how) {
    const commands::Prediction prediction = prediction_of(how);
    return session.use([&](Source& source) {
      const commands::ScoredLogs scored = commands::score(source, std::move(logs), prediction);
      return Drawing{{}, score_report(source, scored.logs, scored.score)};
    });
  });
  module.def("draw_source", [](Session& session) {
    return Drawing{{}, session.use(source_report)};
  });
}

}  // namespace etude::python
