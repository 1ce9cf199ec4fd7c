#include <fmt/format.h>

#include "common.hpp"
#include "etude/base/error.hpp"
#include "etude/commands/describe.hpp"
#include "etude/commands/starts.hpp"
#include "etude/problem/arrays/assignments.hpp"
#include "etude/problem/file.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/logs/signal_files.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/read.hpp"
#include "etude/problem/values.hpp"

namespace etude::python {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
document::Value document_value(nb::handle given, const std::string& path, int depth) {
  using enum document::Value::Kind;
  if (depth > 16) throw InputError(fmt::format("problem: {}: it is nested too deeply", path));
  document::Value value;
  if (nb::isinstance<nb::bool_>(given))
    return {.kind = flag, .number = given.is(Py_True) ? 1. : 0.};
  if (nb::isinstance<nb::str>(given) || nb::hasattr(given, "__fspath__")) {
    return {.kind = text, .text = nb::str(given).c_str()};
  }
  if (nb::hasattr(given, "tolist")) return document_value(given.attr("tolist")(), path, depth + 1);
  if (nb::hasattr(given, "keys")) {
    value.kind = table;
    for (const nb::handle key : given) {
      const std::string name = nb::str(key).c_str();
      value.items.push_back(
          document_value(given[key], depth == 0 ? name : path + "." + name, depth + 1));
      value.items.back().key = name;
    }
  } else if (nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given)) {
    value.kind = list;
    for (const nb::handle item : given)
      value.items.push_back(document_value(item, path, depth + 1));
  } else if (!nb::try_cast(given, value.number)) {
    throw InputError(fmt::format("problem: {}: cannot be {}", path, nb::repr(given).c_str()));
  }
  return value;
}

Dict describe_problem(const Problem& problem) {
  const Layout layout = layout_of(problem);
  const std::vector<Range> ranges = problem::bounds_of(problem);
  nb::dict bounds;
  for (std::size_t i = 0;
       const std::string& name : problem::joined({problem.states, problem.controls})) {
    const Range range = ranges[i++];
    if (i > layout.states.size() && i <= problem.states.size()) continue;
    bounds[name.c_str()] = nb::make_tuple(range.low, range.high);
  }
  Dict result = to_dict(commands::describe_names(problem));
  result["parameters"] = to_dict(commands::describe_parameters(problem));
  result["weights"] = to_dict(commands::describe_weights(problem));
  result["bounds"] = bounds;
  result["steps"] = problem.steps;
  result["dt"] = problem.dt();
  return result;
}

void bind_starts(nb::module_& module) {
  nb::class_<Start>(module, "Start")
      .def_ro("states", &Start::states)
      .def_ro("signals", &Start::signals)
      .def("__getstate__",
           [](const Start& start) { return std::pair(start.states, start.signals); })
      .def("__setstate__", [](Start* start, const std::pair<Vector, Vector>& state) {
        new (start) Start{state.first, state.second};
      });
  module.def("make_start", make_start);
  module.def("read_starts", [](const Problem& problem, const Columns& columns) {
    auto [starts, names, notes] = released([&] { return commands::read_starts(problem, columns); });
    return std::pair(std::pair(std::move(starts), std::move(names)), std::move(notes));
  });
  module.def("draw_starts", [](const Problem& problem, std::size_t count, std::uint64_t seed) {
    return released([&] { return commands::draw_starts(problem, count, seed); });
  });
  nb::class_<SignalSeries>(module, "SignalSeries")
      .def(nb::init<>())
      .def(nb::init<const Problem&, const Columns&>());
}

void bind_logs(nb::module_& module) {
  nb::class_<LogOptions>(module, "LogOptions")
      .def("__init__", [](LogOptions* place, const Names& columns, std::pair<double, double> window,
                          bool join, bool only_controls) {
        new (place) LogOptions{columns,
                               {window.first, window.second},
                               join,
                               only_controls ? Needs::controls : Needs::measured};
      });
  const nb::class_<Log> log_class(module, "Log");
  module.def("make_logs",
             [](const Problem& problem, std::vector<Columns> files, const LogOptions& options) {
               Logs logs = released([&] { return make_logs(problem, std::move(files), options); });
               return std::pair(std::move(logs.episodes), std::move(logs.notes));
             });
}

}  // namespace

void bind_problem(nb::module_& module) {
  nb::class_<Problem>(module, "Problem")
      .def("describe", describe_problem)
      .def("arrays",
           [](const Problem& problem) {
             std::vector<std::pair<std::string, arrays::Shape>> shapes;
             for (const auto& [name, shape] : problem.arrays) shapes.emplace_back(name, shape);
             return shapes;
           })
      .def("select",
           [](const Problem& problem, const std::string& text) {
             auto [shape, names] = arrays::selection_of(problem, text);
             return std::pair(std::move(shape), std::move(names));
           })
      .def("to_toml", to_toml)
      .def("__getstate__", to_toml)
      .def("__setstate__", [](Problem* problem, const std::string& text) {
        new (problem) Problem(parse_plant(text));
      });
  module.def("load_problem", load_problem);
  module.def("load_plant", load_plant);
  module.def("parse_problem", [](const std::string& text) { return parse_problem(text); });
  module.def("build_problem", [](const Dict& tables, bool plant) {
    return read_problem(
        document::from_table(document_value(tables, "", 0), plant ? "plant" : "problem"),
        plant ? Role::plant : Role::problem);
  });
  module.def("unknown_name",
             [](const std::string& kind, const std::string& name, const Names& known) {
               return problem::unknown_name(kind, name, known);
             });
  bind_starts(module);
  bind_logs(module);
}

}  // namespace etude::python
