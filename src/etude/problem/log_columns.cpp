#include "etude/problem/log_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "etude/base/error.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/transform.hpp"
#include "etude/problem/values.hpp"

namespace etude {
namespace {

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

bool has_numbers(const Column& column) {
  return !std::ranges::all_of(column.values, [](double value) { return std::isnan(value); });
}

Stream stream_of(const Problem& problem, Columns& file, Needs needs,
                 std::vector<std::string>& notes) {
  const Layout layout = layout_of(problem);
  const std::vector<std::string> names = variables_of(layout);
  for (const Column& column : file.columns) {
    if (column.values.size() == file.rows()) continue;
    throw InputError(fmt::format("{}: column '{}' has {} rows, but the first has {}", file.origin,
                                 column.name, column.values.size(), file.rows()));
  }
  if (file.rows() == 0) throw InputError(file.origin + ": has no rows of numbers");
  Stream stream{&file, seconds_of(file, names, notes), {}};
  if (stream.time.empty() && needs != Needs::controls) {
    throw InputError(file.lacks("t") + "; compute it with --column t=EXPRESSION");
  }
  while (stream.time.size() < file.rows()) {
    stream.time.push_back(problem.dt() * static_cast<double>(stream.time.size()));
  }
  for (const std::string& name : names) {
    const Column* const column = column_for(layout, file, name);
    stream.variables.push_back(column != nullptr && has_numbers(*column) ? column : nullptr);
  }
  return stream;
}

/// Where several streams have a variable, those that were computed or spelled as it is count. They
/// may follow one another, but two readings at one time would be taken for one noisy sensor.
void choose_streams(std::span<Stream> streams, std::size_t variable, const std::string& name) {
  const auto rank = [&](const Stream& stream) {
    const Column* const column = stream.variables[variable];
    return column == nullptr ? 0 : column->computed ? 3 : column->name == name ? 2 : 1;
  };
  const int best = rank(*std::ranges::max_element(streams, {}, rank));
  const Stream* last = nullptr;
  for (Stream& stream : streams) {
    if (rank(stream) < best) stream.variables[variable] = nullptr;
    if (stream.variables[variable] == nullptr) continue;
    const auto& values = stream.variables[variable]->values;
    if (std::ranges::equal(values, std::vector(values.size(), values[0]))) continue;
    if (last != nullptr && last->time != stream.time && last->time.front() < stream.time.back() &&
        stream.time.front() < last->time.back()) {
      throw InputError(fmt::format("{} and {} both have '{}' over the same time; rename one",
                                   last->file->origin, stream.file->origin, name));
    }
    last = &stream;
  }
}

/// A signal's own value will do, unless it differs from one start to the next and that matters.
bool needs_signal(const Problem& problem, const std::string& name, Needs needs) {
  const auto start = problem.starts.find(name);
  if (needs == Needs::controls || start == problem.starts.end() || !is_measured(problem, name) ||
      constant(problem, start->second.low) == constant(problem, start->second.high)) {
    return false;
  }
  return needs == Needs::some_states ||
         std::ranges::any_of(in_dependency_order(resolve(problem, problem.dynamics)),
                             [&](const Expression& node) { return node.name() == name; });
}

[[noreturn]] void refuse_missing(std::span<const Columns> files, const std::string& name) {
  std::string message;
  for (const Columns& file : files) {
    const Column* const column = file.find(name);
    if (column != nullptr && !has_numbers(*column)) {
      throw InputError(fmt::format("{}: column '{}' is empty", file.origin, column->name));
    }
    message += file.lacks(name) + "; ";
  }
  throw InputError(fmt::format("{}compute it with --column {}=EXPRESSION", message, name));
}

}  // namespace

std::vector<std::string> variables_of(const Layout& layout) {
  return joined({layout.states, layout.controls, layout.signals});
}

bool is_measured(const Problem& problem, const std::string& name) {
  const auto noise = problem.measurement_noise.find(name);
  return noise == problem.measurement_noise.end() || std::isfinite(noise->second);
}

const Column* column_for(const Layout& layout, Columns& file, const std::string& name) {
  const Column* const found = file.find(name);
  if (found == nullptr) return nullptr;
  if (found->name != name && (found->name == "t" || is_listed(variables_of(layout), found->name))) {
    return nullptr;
  }
  static_cast<void>(file.numbers(name));
  Column& column = file.columns[static_cast<std::size_t>(found - file.columns.data())];
  const std::string unit = column.unit.substr(0, column.unit.find('/'));
  if (unit != "deg" && unit != "degrees" && unit != "°") return found;
  if (!is_listed(layout.angles, name) || unit != column.unit) {
    throw InputError(fmt::format(
        "{0}: column '{1}' is in {2}; for radians use --column '{3}={1}*pi/180', or to keep its "
        "numbers --column {3}={1}",
        file.origin, column.name, column.unit, name));
  }
  for (double& value : column.values) value *= std::numbers::pi / 180;
  column.unit = "rad";
  return found;
}

std::vector<Stream> streams_of(const Problem& problem, std::span<Columns> files, Needs needs,
                               std::vector<std::string>& notes) {
  std::vector<Stream> streams;
  for (Columns& file : files) streams.push_back(stream_of(problem, file, needs, notes));

  const Layout layout = layout_of(problem);
  const std::vector<std::string> names = variables_of(layout);
  bool any_state = false;
  for (std::size_t i = 0; i < names.size(); ++i) {
    choose_streams(streams, i, names[i]);
    const bool present = std::ranges::any_of(
        streams, [&](const Stream& stream) { return stream.variables[i] != nullptr; });
    const bool is_state = i < layout.states.size();
    const bool is_signal = i >= layout.states.size() + layout.controls.size();
    any_state = any_state || (present && is_state);
    if (present) continue;
    const bool needed = is_state    ? needs == Needs::measured && is_measured(problem, names[i])
                        : is_signal ? needs_signal(problem, names[i], needs)
                                    : needs != Needs::some_states;
    if (needed) refuse_missing(files, names[i]);
    if (is_signal && needs != Needs::controls) {
      notes.push_back(
          fmt::format("no column for the signal '{}', so its own value holds", names[i]));
    }
  }
  if (!any_state && needs != Needs::controls) refuse_missing(files, names[0]);
  return streams;
}

}  // namespace etude
