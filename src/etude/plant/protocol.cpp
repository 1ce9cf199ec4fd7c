#include "etude/plant/protocol.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "etude/plant/json_arrays.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"

namespace etude::plant {
namespace {

using Json = nlohmann::json;

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Python writes NaN and Infinity, which JSON lacks. As null, they reach the check of each value.
std::string with_nulls(std::string line) {
  for (const std::string_view word :
       {"-Infinity", "Infinity", "NaN", "-nan", "nan", "-inf", "inf"}) {
    for (std::size_t at = line.find(word); at != std::string::npos; at = line.find(word, at + 1)) {
      const std::size_t before = at > 0 ? line.find_last_not_of(' ', at - 1) : std::string::npos;
      if (before != std::string::npos &&
          std::string_view(":[,").find(line[before]) != std::string::npos)
        line.replace(at, word.size(), "null");
    }
  }
  return line;
}

std::string controls_entry(const Problem& problem, std::span<const double> controls) {
  std::string text = R"("controls": {)";
  for (std::size_t i = 0; i < controls.size(); ++i) {
    text += fmt::format("{}{}: {}", i > 0 ? ", " : "", json_string(problem.controls[i]),
                        Json(controls[i]).dump());
  }
  return text + "}";
}

Observation read_reply(const Problem& problem, std::string_view line) {
  Json reply = Json::parse(line, nullptr, false);
  if (reply.is_discarded()) reply = Json::parse(with_nulls(std::string(line)), nullptr, false);
  if (!reply.is_object()) {
    throw PlantError("the plant's line is not a JSON object (messages go to standard error)");
  }
  const auto observed = reply.find("observe");
  if (observed == reply.end() || !observed->is_object()) {
    throw PlantError(R"(the plant's line has no "observe" object)");
  }
  try {
    spread_arrays(problem, *observed, true);
  } catch (const InputError& error) {
    throw PlantError(fmt::format("the plant's {}", error.what()));
  }
  NamedValues values;
  for (const std::string& name : problem::joined(
           {problem.states, problem::names_of(problem.signals), problem::output_names(problem)})) {
    const auto value = observed->find(name);
    if (value == observed->end()) continue;
    if (!value->is_number() && !value->is_null()) {
      throw PlantError(fmt::format("the plant's '{}' is not a number", name));
    }
    values[name] =
        value->is_null() ? std::numeric_limits<double>::quiet_NaN() : value->get<double>();
  }
  Observation observation = observation_of(problem, values);
  if (const auto stop = reply.find("stop"); stop != reply.end()) {
    if (stop->is_string()) {
      observation.stop = stop->get<std::string>();
    } else if (!stop->is_null() && *stop != false) {
      observation.stop = "stopped";
    }
  }
  return observation;
}

}  // namespace

std::string reset_line(const Problem& problem, const Start& start) {
  return fmt::format("{{\"reset\": {}, \"dt\": {}}}\n", Json(named_start(problem, start)).dump(),
                     Json(problem.dt()).dump());
}

std::string controls_line(const Problem& problem, std::span<const double> controls) {
  return "{" + controls_entry(problem, controls) + "}\n";
}

std::string end_line(const Problem& problem, const std::string& outcome,
                     std::span<const double> controls) {
  return fmt::format("{{\"end\": {}, {}}}\n", json_string(outcome),
                     controls_entry(problem, controls));
}

Observation parse_reply(const Problem& problem, std::string_view line) {
  try {
    return read_reply(problem, line);
  } catch (const PlantError& error) {
    constexpr std::size_t longest_shown = 200;
    std::string shown(line.substr(0, longest_shown));
    std::ranges::replace_if(
        shown, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    throw PlantError(fmt::format("{}; it sent: {}", error.what(), shown));
  }
}

}  // namespace etude::plant
