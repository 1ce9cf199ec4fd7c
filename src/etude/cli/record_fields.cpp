#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "etude/cli/output.hpp"

namespace etude::cli {
namespace {

std::string json_text(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_number(double value) {
  if (!std::isfinite(value)) return "null";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string short_number(double value) {
  return std::isnan(value) ? "-" : fmt::format("{:.6g}", value);
}

std::string short_fields(const Record& record) {
  std::string text;
  for (const Record::Field& field : record.fields()) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", field.key, field.text);
  }
  return text;
}

template <class T, class Show>
std::string listed(const std::vector<T>& items, const Show& show, std::string_view between = ", ") {
  std::string text;
  for (const T& item : items) {
    if (&item != items.data()) text += between;
    text += std::invoke(show, item);
  }
  return text;
}

}  // namespace

Record& Record::put(std::string key, std::string json, std::string text, bool numeric) {
  fields_.push_back({std::move(key), std::move(json), std::move(text), numeric});
  return *this;
}

Record& Record::add(std::string key, double value) {
  const bool is_timing = key.starts_with("seconds") && std::isfinite(value);
  std::string text = is_timing ? fmt::format("{:.3g}", value) : short_number(value);
  return put(std::move(key), json_number(value), std::move(text), true);
}

Record& Record::add(std::string key, bool value) {
  return put(std::move(key), value ? "true" : "false", value ? "yes" : "no", false);
}

Record& Record::add(std::string key, std::string_view value) {
  return put(std::move(key), json_text(value), std::string(value), false);
}

Record& Record::add(std::string key, const char* value) {
  return add(std::move(key), std::string_view(value));
}

Record& Record::add(std::string key, const std::vector<double>& values) {
  return put(std::move(key), "[" + listed(values, json_number) + "]",
             "[" + listed(values, short_number) + "]", false);
}

Record& Record::add(std::string key, const std::vector<std::string>& values) {
  return put(std::move(key), "[" + listed(values, json_text) + "]", listed(values, std::identity()),
             false);
}

Record& Record::add(std::string key, const Record& value) {
  return put(std::move(key), value.json(), short_fields(value), false);
}

Record& Record::add(std::string key, const std::vector<Record>& values) {
  return put(std::move(key), "[" + listed(values, &Record::json) + "]",
             listed(values, short_fields, "; "), false);
}

std::string Record::json() const {
  const auto entry = [](const Field& field) { return json_text(field.key) + ": " + field.json; };
  return "{" + listed(fields_, entry) + "}";
}

}  // namespace etude::cli
