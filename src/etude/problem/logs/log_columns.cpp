#include "etude/problem/logs/log_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "etude/base/error.hpp"
#include "etude/problem/edit_distance.hpp"
#include "etude/problem/logs/column_units.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/transform.hpp"
#include "etude/problem/values.hpp"
#include "etude/trajectory/titles.hpp"
#include "etude/trajectory/units.hpp"

namespace etude::problem {
namespace {

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

bool has_numbers(const Column& column) {
  return !std::ranges::all_of(column.values, [](double value) { return std::isnan(value); });
}

trajectory::Stream stream_of(const Problem& problem, Columns& file, Needs needs,
                             std::vector<std::string>& notes) {
  const Layout layout = layout_of(problem);
  const std::vector<std::string> names = variables_of(layout);
  for (const Column& column : file.columns) {
    if (column.values.size() == file.rows()) continue;
    throw InputError(fmt::format("{}: column '{}' has {} rows, but the first has {}", file.origin,
                                 column.name, column.values.size(), file.rows()));
  }
  if (file.rows() == 0) throw InputError(file.origin + ": has no rows of numbers");
  trajectory::Stream stream{&file, {}, {}};
  if (const Column* const time = trajectory::time_column(file, names)) {
    stream.time = trajectory::seconds_of(file, *time, notes);
  } else if (needs != Needs::controls) {
    throw InputError(file.lacks("t") + "; compute it with --column t=EXPRESSION");
  }
  while (stream.time.size() < file.rows()) {
    stream.time.push_back(problem.dt() * static_cast<double>(stream.time.size()));
  }
  for (const std::string& name : names) {
    const Column* const column = column_for(problem, file, name);
    stream.variables.push_back(column != nullptr && has_numbers(*column) ? column : nullptr);
  }
  return stream;
}

/// Where several streams have a variable, those that were computed or spelled as it is count. They
/// may follow one another, but two readings at one time would be taken for one noisy sensor.
void choose_streams(std::span<trajectory::Stream> streams, std::size_t variable,
                    const std::string& name) {
  const auto rank = [&](const trajectory::Stream& stream) {
    const Column* const column = stream.variables[variable];
    return column == nullptr ? 0 : column->computed ? 3 : column->name == name ? 2 : 1;
  };
  const int best = rank(*std::ranges::max_element(streams, {}, rank));
  const trajectory::Stream* last = nullptr;
  for (trajectory::Stream& stream : streams) {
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

std::string letters_of(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter >= 0x80 || std::isalnum(letter) != 0)
      letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

/// Such as `wnid`, `Wind_` or `wind_mps` for `wind`. Names as short as `vx` and `vy` are one slip
/// apart by design.
bool is_misspelling(std::string_view title, std::string_view name) {
  constexpr std::size_t letters_per_slip = 4;
  constexpr std::size_t most_slips = 2;
  const std::string written = letters_of(title);
  const std::string meant = letters_of(name);
  const std::size_t length = std::max(written.size(), meant.size());
  const std::size_t slips = std::min((length + 1) / letters_per_slip, most_slips);
  if (length - std::min(written.size(), meant.size()) <= slips &&
      edit_distance(written, meant) <= slips) {
    return true;
  }
  const std::size_t unit = title.find_first_not_of(" _/", name.size());
  return title.starts_with(name) && unit > name.size() && unit < title.size() &&
         trajectory::is_known_unit(title.substr(unit));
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
  return joined({layout.states, layout.outputs, layout.controls, layout.signals});
}

bool is_measured(const Problem& problem, const std::string& name) {
  const auto noise = problem.measurement_noise.find(name);
  return noise == problem.measurement_noise.end() || std::isfinite(noise->second);
}

bool is_needed_output(const Problem& problem, const std::string& name) {
  return problem.measurement_noise.contains(name) && is_measured(problem, name);
}

const Column* column_for(const Problem& problem, Columns& file, const std::string& name) {
  const Column* const found = file.find(name);
  if (found == nullptr) return nullptr;
  if (found->name != name &&
      (found->name == "t" || is_listed(variables_of(layout_of(problem)), found->name))) {
    return nullptr;
  }
  static_cast<void>(file.numbers(name));
  convert_column(problem, name, file, *found);
  return found;
}

void check_not_misspelt(const Problem& problem, const Columns& file, const std::string& name,
                        Likeness likeness) {
  for (const Column& column : file.columns) {
    const bool like =
        is_misspelling(column.name, name) ||
        (likeness == Likeness::alike && unlikeness(column.name, name) < most_unlikeness);
    if (!like || column.computed || column.name == "episode") continue;
    const auto means_other = [&](const std::string& other) { return file.find(other) == &column; };
    if (trajectory::is_time_name(column.name) ||
        std::ranges::any_of(variables_of(layout_of(problem)), means_other)) {
      continue;
    }
    throw InputError(fmt::format(
        "{0}: has no column '{1}', but has '{2}'; title it '{1}' if it is that, and else remove it "
        "or add '{1}'",
        file.origin, name, column.name));
  }
}

std::vector<trajectory::Stream> streams_of(const Problem& problem, std::span<Columns> files,
                                           Needs needs, std::vector<std::string>& notes) {
  std::vector<trajectory::Stream> streams;
  for (Columns& file : files) streams.push_back(stream_of(problem, file, needs, notes));

  const Layout layout = layout_of(problem);
  const std::vector<std::string> names = variables_of(layout);
  bool any_state = false;
  std::string lacking;  // the first sensor that has no column
  for (std::size_t i = 0; i < names.size(); ++i) {
    choose_streams(streams, i, names[i]);
    const bool present = std::ranges::any_of(
        streams, [&](const trajectory::Stream& stream) { return stream.variables[i] != nullptr; });
    const bool is_state = i < layout.states.size();
    const bool is_output = is_listed(layout.outputs, names[i]);
    const bool is_signal = is_listed(layout.signals, names[i]);
    const bool senses = is_output && needs == Needs::measured && is_measured(problem, names[i]);
    any_state = any_state || (present && (is_state || senses));
    if (present && is_output && needs == Needs::some_states) {
      const std::string cause =
          fmt::format("imitate does not read outputs, such as '{}'", names[i]);
      if (!any_state)
        throw InputError(fmt::format("{}: has no state, and {}", files[0].origin, cause));
      notes.push_back(cause);
    }
    if (present) continue;
    if (senses && i < layout.states.size() + problem.outputs.size()) {
      if (lacking.empty()) lacking = names[i];
      notes.push_back(fmt::format("no column for the output '{}', so it is not used", names[i]));
    }
    const bool needed = is_state    ? needs == Needs::measured && is_measured(problem, names[i])
                        : is_output ? senses && is_needed_output(problem, names[i])
                        : is_signal ? needs_signal(problem, names[i], needs)
                                    : needs != Needs::some_states;
    if (needed) refuse_missing(files, names[i]);
    for (const Columns& file : files) {
      if (is_signal) check_not_misspelt(problem, file, names[i]);
    }
    if (is_signal && needs != Needs::controls) {
      notes.push_back(
          fmt::format("no column for the signal '{}', so its own value holds", names[i]));
    }
  }
  if (!any_state && needs != Needs::controls) {
    refuse_missing(files, lacking.empty() ? names[0] : lacking);
  }
  return streams;
}

}  // namespace etude::problem
