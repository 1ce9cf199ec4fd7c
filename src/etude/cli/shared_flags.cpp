#include "etude/cli/shared_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "etude/cli/output.hpp"
#include "etude/problem/arrays/assignments.hpp"
#include "etude/problem/file.hpp"
#include "etude/trajectory/cells.hpp"
#include "etude/trajectory/csv_format.hpp"

namespace etude::cli {
namespace {

arrays::Numbers flag_numbers(std::string_view text) {
  arrays::Numbers numbers = arrays::parse_numbers(text);
  if (!std::ranges::all_of(numbers.elements, [](double it) { return std::isfinite(it); })) {
    throw InputError("the value is not finite");
  }
  return numbers;
}

double flag_number(std::string_view text) {
  const arrays::Numbers numbers = flag_numbers(text);
  if (!numbers.shape.empty()) throw InputError("it must be a number, not an array");
  return numbers.elements[0];
}

int header_line(const std::string& text) {
  int line = -1;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, line).ptr == end && line >= 0) return line;
  throw InputError(fmt::format("--header: '{}' is not the number of a line", text));
}

std::string assigned_name(std::string_view item) {
  return std::string(trajectory::trimmed(item.substr(0, item.find('='))));
}

/// The text up to the first comma that is outside all brackets.
std::string_view first_item(std::string_view text) {
  int depth = 0;
  const auto* const end = std::ranges::find_if(text, [&](char letter) {
    depth += static_cast<int>(letter == '(' || letter == '[') -
             static_cast<int>(letter == ')' || letter == ']');
    return letter == ',' && depth == 0;
  });
  return {text.begin(), end};
}

template <class Read>
auto naming_flag(std::string_view flag, std::string_view text, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} {}: {}", flag, text, error.what()));
  }
}

}  // namespace

std::vector<std::string> listed_items(const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  for (const std::string& text : texts) {
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view item = first_item(rest);
      rest.remove_prefix(std::min(item.size() + 1, rest.size()));
      items.emplace_back(trajectory::trimmed(item));
    }
  }
  return items;
}

Settings parse_assignments(const std::string& flag, const std::vector<std::string>& texts,
                           const Problem& problem) {
  Settings values;
  for (const std::string& text : texts) {
    for (const std::string& item : listed_items({text})) {
      const Settings elements = naming_flag(flag, text, [&] {
        const std::size_t equals = item.find('=');
        if (equals == std::string::npos) throw InputError("it must be name=value");
        return arrays::assigned(problem, assigned_name(item),
                                flag_numbers(item.substr(equals + 1)));
      });
      values.insert(values.end(), elements.begin(), elements.end());
    }
  }
  return values;
}

Source SourceFlags::open() const {
  Settings settings;
  {
    Source plain(file);
    if (texts.empty()) return plain;
    settings = parse_assignments("--set", texts, plain.problem());
    if (plain.experience() == nullptr) return Source(plain.problem(), settings);
  }
  return Source(file, settings);
}

Problem SourceFlags::applied_to(const Problem& problem) const {
  return with_settings(problem, parse_assignments("--set", texts, problem));
}

void SourceFlags::declare(Flags& flags, const std::string& name, const std::string& help) {
  flags.required(name, file, help);
  flags.option("--set", texts, "name=value of a parameter, signal or cost weight; repeatable");
}

void StartFlags::declare(Flags& flags) {
  flags.option("--start", texts, "x=1,y=2; the rest start as [starts] says, a range at its middle");
  flags.option("--starts", file, "CSV with a start in each row");
  flags.exclusive("--start", "--starts");
}

commands::GivenStarts StartFlags::load(const Problem& problem) const {
  commands::GivenStarts given;
  if (!file.empty()) {
    given = commands::read_starts(problem, read_csv(file));
    print_notes(given.notes);
    return given;
  }
  NamedValues values;
  for (const auto& [name, value] : parse_assignments("--start", texts, problem)) {
    if (values.insert_or_assign(name, value).second) given.names.push_back(name);
  }
  std::set<std::string> written;
  for (const std::string& item : listed_items(texts)) {
    if (written.insert(assigned_name(item)).second) continue;
    throw InputError("--start: '" + assigned_name(item) + "' is given twice");
  }
  if (values.empty()) return {{make_start(problem)}};
  given.starts = {naming_flag("--start", fmt::to_string(fmt::join(texts, ",")),
                              [&] { return make_start(problem, values); })};
  return given;
}

void SignalFlags::declare(Flags& flags) {
  flags.option("--signals", file, "CSV with t and the signals' values over time");
}

SignalSeries SignalFlags::load(const Problem& problem) const {
  return file.empty() ? SignalSeries() : load_signals(problem, file);
}

void LogFlags::declare(Flags& flags) {
  flags.option("--column", columns, "name=EXPRESSION of the file's own columns; repeatable");
  flags.option("--window", window, "FROM:TO, the seconds to keep, counted from the first stamp");
  flags.flag("--join", join, "Read the files as streams of one episode");
  flags.option("--header", headers, "Line of the titles, or 0 for none; once, or for each file");
  flags.option("--names", names, "The columns' titles, as t,x,v; once, or for each file");
}

LogOptions LogFlags::options(Needs needs) const {
  LogOptions result{.columns = columns, .join = join, .needs = needs};
  if (window.empty()) return result;
  naming_flag("--window", window, [&] {
    const std::size_t colon = window.find(':');
    if (colon == std::string::npos) throw InputError("it must be FROM:TO, such as 0:11 or 5:");
    if (colon > 0) result.window.low = flag_number(window.substr(0, colon));
    if (colon + 1 < window.size()) result.window.high = flag_number(window.substr(colon + 1));
  });
  return result;
}

std::vector<Columns> LogFlags::read(const std::vector<std::filesystem::path>& files) const {
  const auto given_for = [&](std::size_t file, const char* flag, const auto& texts) {
    if (texts.size() > 1 && texts.size() != files.size()) {
      throw InputError(
          fmt::format("{}: it is given {} times, but must be given once or for each of "
                      "the {} files",
                      flag, texts.size(), files.size()));
    }
    return texts[texts.size() > 1 ? file : 0];
  };
  std::vector<Columns> tables;
  for (std::size_t i = 0; i < files.size(); ++i) {
    CsvFormat format;
    if (!headers.empty()) format.header = header_line(given_for(i, "--header", headers));
    if (!names.empty()) {
      const std::string listed = given_for(i, "--names", names);
      format.names = listed_items({listed});
      if (listed.ends_with(',')) format.names.emplace_back();
    }
    tables.push_back(read_csv_as(files[i], format));
  }
  return tables;
}

std::vector<Log> LogFlags::load(const Problem& problem,
                                const std::vector<std::filesystem::path>& files,
                                Needs needs) const {
  Logs logs = make_logs(problem, read(files), options(needs));
  print_notes(logs.notes);
  return std::move(logs.episodes);
}

void print_notes(const std::vector<std::string>& notes) {
  constexpr std::size_t most = 20;
  for (const auto& note : std::span(notes).first(std::min(notes.size(), most))) print_note(note);
  if (notes.size() > most) print_note(fmt::format("and {} more such notes", notes.size() - most));
}

void PlantFlags::declare(Flags& flags) {
  flags.option("--plant", file, "Plant file that stands in for the real system");
  flags.option("--plant-command", command, "Command that speaks JSON lines for the real system");
  flags.option("--plant-timeout", options.timeout, "Seconds to wait for its reply to a step");
  flags.exclusive("--plant", "--plant-command");
}

std::unique_ptr<Plant> PlantFlags::open(const Problem& problem, std::uint64_t seed) const {
  if (!given()) throw InputError("a plant is needed: give --plant FILE or --plant-command COMMAND");
  if (file.empty()) return process_plant(problem, command, options);
  const Problem plant = load_plant(file);
  return naming_flag("--plant", file.string(),
                     [&] { return simulated_plant(problem, plant, seed); });
}

}  // namespace etude::cli
