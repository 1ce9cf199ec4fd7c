#include <fmt/format.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "etude/base/error.hpp"
#include "etude/control/protocol.hpp"
#include "etude/plant/json_arrays.hpp"
#include "etude/problem/names.hpp"

namespace etude::control {
namespace {

using ParsedJson = nlohmann::json;

[[noreturn]] void refuse_type(const std::string& place, const char* wanted,
                              const ParsedJson& value) {
  throw InputError(fmt::format("{}: it must be {}, not {}", place, wanted, value.type_name()));
}

double number_in(const ParsedJson& value, const char* table, const std::string& name) {
  if (!value.is_number()) refuse_type(table + name, "a number", value);
  return value.get<double>();
}

std::vector<double> observed_values(const std::string& name, const ParsedJson& value) {
  if (value.is_null()) return {std::numeric_limits<double>::quiet_NaN()};
  if (!value.is_array()) return {number_in(value, "observe.", name)};
  std::vector<double> values;
  values.reserve(value.size());
  for (const ParsedJson& item : value) values.push_back(number_in(item, "observe.", name));
  return values;
}

const ParsedJson::object_t& object_in(const ParsedJson& value, const std::string& place) {
  if (!value.is_object()) refuse_type(place, "an object", value);
  return value.get_ref<const ParsedJson::object_t&>();
}

std::map<std::string, double> named_numbers(const ParsedJson& value, const std::string& key) {
  std::map<std::string, double> numbers;
  const std::string table = key + ".";
  for (const auto& [name, item] : object_in(value, key)) {
    numbers[name] = number_in(item, table.c_str(), name);
  }
  return numbers;
}

ParsedJson parse_line(std::string_view line) {
  if (line.size() > max_query_bytes) {
    throw InputError(fmt::format("the line is longer than {} MB", max_query_bytes >> 20));
  }
  const auto check_depth = [](int depth, ParsedJson::parse_event_t, ParsedJson&) {
    if (depth > 8) throw InputError("the line is nested too deeply");
    return true;
  };
  try {
    return ParsedJson::parse(line, check_depth);
  } catch (const ParsedJson::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(
        fmt::format("the line is not JSON: {:.200}", cause.substr(cause.find(' ') + 1)));
  }
}

}  // namespace

Query parse_query(std::string_view text, const Problem& problem) {
  ParsedJson line = parse_line(text);
  for (const auto& [key, value] : line.items()) {
    try {
      plant::spread_arrays(problem, value, key == "observe");
    } catch (const InputError& error) {
      throw InputError(fmt::format("{:.64}.{}", key, error.what()));
    }
  }
  Query query;
  for (const auto& [key, value] : object_in(line, "the line")) {
    if (key == "t") {
      query.time = number_in(value, "", key);
    } else if (key == "reset" || key == "plan") {
      if (!value.is_boolean()) refuse_type(key, "true or false", value);
      (key == "plan" ? query.plan : query.reset) = value.get<bool>();
    } else if (key == "observe") {
      for (const auto& [name, item] : object_in(value, key)) {
        query.observe[name] = observed_values(name, item);
      }
    } else if (key == "request") {
      query.request = named_numbers(value, key);
    } else if (key == "applied") {
      query.applied = named_numbers(value, key);
    } else if (key == "set") {
      query.set = named_numbers(value, key);
    } else {
      const std::vector<std::string> keys{"t",       "observe", "reset", "request",
                                          "applied", "set",     "plan"};
      throw InputError(problem::unknown_name("key", key, keys));
    }
  }
  if (!line.contains("observe")) throw InputError("observe: it is missing");
  return query;
}

}  // namespace etude::control
