#include <fmt/format.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <cmath>

#include "common.hpp"
#include "etude/base/error.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/logs/log_columns.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/trajectory/cell_reader.hpp"
#include "etude/trajectory/cells.hpp"
#include "etude/trajectory/csv_format.hpp"
#include "etude/trajectory/dspace.hpp"
#include "etude/trajectory/interleave.hpp"
#include "etude/trajectory/layout.hpp"
#include "etude/trajectory/titles.hpp"

namespace etude::python {
namespace {

using NamedColumns = std::vector<std::pair<std::string, Vector>>;

/// Text is read as a file's cells are.
using Cells = std::variant<Vector, std::vector<std::string>>;

void make_columns(Columns* place, const std::string& origin,
                  const std::vector<std::pair<std::string, Cells>>& given) {
  Columns table{origin};
  for (const auto& [name, cells] : given) table.columns.push_back({name});
  trajectory::split_titles(table);
  trajectory::CellReader reader(table, '.');
  for (std::size_t i = 0; i < given.size(); ++i) {
    std::vector<double>& values = table.columns[i].values;
    if (const auto* const numbers = std::get_if<Vector>(&given[i].second)) {
      values.assign(numbers->begin(), numbers->end());
    } else {
      for (const std::string& cell : std::get<1>(given[i].second))
        reader.append(trajectory::trimmed(cell), i);
    }
    if (values.size() != table.rows()) {
      throw InputError(fmt::format("{}: '{}' has {} rows, but '{}' has {}", origin, given[i].first,
                                   values.size(), given[0].first, table.rows()));
    }
  }
  reader.finish();
  new (place) Columns(std::move(table));
}

NamedColumns named_columns(const Columns& columns) {
  NamedColumns result;
  for (const Column& column : columns.columns) {
    result.emplace_back(column.name, Vector::Map(column.values.data(), std::ssize(column.values)));
  }
  return result;
}

std::vector<std::string> units_of(const Columns& columns) {
  std::vector<std::string> units;
  for (const Column& column : columns.columns) units.push_back(column.unit);
  return units;
}

/// The states and outputs that every observation must have.
std::vector<std::string> needed_sensors(const Problem& problem) {
  const Layout layout = layout_of(problem);
  std::vector<std::string> names;
  for (const std::string& name : layout.states) {
    if (problem::is_measured(problem, name)) names.push_back(name);
  }
  for (const std::string& name : layout.outputs) {
    if (problem::is_needed_output(problem, name)) names.push_back(name);
  }
  return names;
}

/// Those whose speed the problem declares.
std::vector<std::string> moving_signals(const Problem& problem) {
  std::vector<std::string> names;
  for (const Signal& signal : problem.signals) {
    const double limit = std::min(signal.max_rate, signal.max_acceleration);
    if (limit > 0 && std::isfinite(limit)) names.push_back(signal.name);
  }
  return names;
}

void bind_readers(nb::module_& module) {
  using Titles = std::vector<std::string>;
  module.def(
      "read_csv",
      [](const std::filesystem::path& path, std::optional<int> header, const Titles& names) {
        return released([&] { return read_csv_as(path, {header, names}); });
      },
      nb::arg("path"), nb::arg("header").none(), nb::arg("names"));
  module.def(
      "parse_csv",
      [](const std::string& text, const std::string& origin, std::optional<int> header,
         const Titles& names) {
        return released([&] { return parse_csv_as(text, origin, {header, names}); });
      },
      nb::arg("text"), nb::arg("origin"), nb::arg("header").none(), nb::arg("names"));
  module.def("interleaved", trajectory::interleaved);
  module.def("trace_titles", [](const Titles& names, const Titles& paths) {
    return trajectory::trace_titles(names, paths);
  });
}

/// Pickled columns keep their origin, units, lines and text, so that errors read the same.
using ColumnState = std::tuple<std::string, Vector, std::string,
                               std::optional<std::pair<std::size_t, std::string>>>;
using ColumnsState = std::tuple<std::string, std::vector<ColumnState>, std::vector<int>>;

ColumnsState columns_state(const Columns& columns) {
  std::vector<ColumnState> states;
  for (const Column& it : columns.columns) {
    states.emplace_back(
        it.name, Vector::Map(it.values.data(), std::ssize(it.values)), it.unit,
        it.text ? std::optional(std::pair(it.text->row, it.text->cell)) : std::nullopt);
  }
  return {columns.origin, states, columns.lines};
}

void restore_columns(Columns* place, const ColumnsState& state) {
  const auto& [origin, states, lines] = state;
  Columns& columns = *new (place) Columns{origin, {}, lines};
  for (const auto& [name, values, unit, text] : states) {
    columns.columns.push_back({name, {values.begin(), values.end()}, unit});
    if (text) columns.columns.back().text = {text->first, text->second};
  }
}

}  // namespace

void bind_trajectory(nb::module_& module) {
  using State = std::tuple<Vector, Matrix, Matrix, Matrix, Matrix, Vector>;
  nb::class_<Trajectory>(module, "Trajectory")
      .def_ro("time", &Trajectory::time)
      .def_ro("states", &Trajectory::states)
      .def_ro("controls", &Trajectory::controls)
      .def_ro("signals", &Trajectory::signals)
      .def_ro("outputs", &Trajectory::outputs)
      .def_ro("phases", &Trajectory::phases)
      .def("__getstate__",
           [](const Trajectory& it) {
             return State(it.time, it.states, it.controls, it.signals, it.outputs, it.phases);
           })
      .def("__setstate__", [](Trajectory* place, State state) {
        auto& [time, states, controls, signals, outputs, phases] = state;
        new (place) Trajectory{std::move(time),    std::move(states),  std::move(controls),
                               std::move(signals), std::move(outputs), std::move(phases)};
      });

  nb::class_<Columns>(module, "Columns")
      .def("__init__", make_columns)
      .def("items", named_columns)
      .def("units", units_of)
      .def("to_csv", to_csv)
      .def("__getstate__", columns_state)
      .def("__setstate__", restore_columns);
  bind_readers(module);
  module.def("rotations", [](const Problem& problem) {
    const Layout layout = layout_of(problem);
    return std::pair(layout.angles, layout.quaternions);
  });
  module.def("needed_sensors", needed_sensors);
  module.def("moving_signals", moving_signals);
  module.def("output_names", problem::output_names);
  module.def("to_columns", [](const Problem& problem, const std::vector<Trajectory>& trajectories,
                              const std::vector<int>& episodes) {
    return to_columns(layout_of(problem), trajectories, episodes);
  });
}

}  // namespace etude::python
