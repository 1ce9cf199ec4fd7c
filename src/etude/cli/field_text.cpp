#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "etude/cli/output.hpp"
#include "etude/problem/arrays/shape.hpp"

namespace etude::cli {
namespace {

// NOLINTBEGIN(misc-no-recursion): as deep as the fields that a command nests
template <class T, class Show>
std::string listed(const std::vector<T>& items, const Show& show, std::string_view between = ", ") {
  std::string text;
  for (const T& item : items) {
    if (&item != items.data()) text += between;
    text += show(item);
  }
  return text;
}

struct AsJson {
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const {
    if (!std::isfinite(value)) return "null";
    const std::string text = fmt::format("{}", value);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
  std::string operator()(const std::string& text) const {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  std::string operator()(const Field& field) const {
    return (*this)(field.key) + ": " + std::visit(*this, field.value);
  }
  std::string operator()(const Fields& fields) const { return "{" + listed(fields, *this) + "}"; }
  template <class T>
  std::string operator()(const std::vector<T>& items) const {
    return "[" + listed(items, *this) + "]";
  }
};

/// With one list, such as `k[0:2] = [1, 2]`, for the elements of each array of numbers.
Fields with_whole_arrays(const Fields& fields) {
  Fields result;
  for (auto field = fields.begin(); field != fields.end();) {
    std::vector<std::string> names;
    std::vector<double> values;
    for (auto next = field; next != fields.end() && std::holds_alternative<double>(next->value) &&
                            arrays::array_name(next->key) == arrays::array_name(field->key);
         ++next) {
      names.push_back(next->key);
      values.push_back(std::get<double>(next->value));
    }
    const auto end = field + std::max<std::ptrdiff_t>(std::ssize(names), 1);
    if (const auto whole = arrays::abbreviated(names); whole.size() == 1 && names.size() > 1) {
      result.add(whole[0], values);
    } else {
      result.insert(result.end(), field, end);
    }
    field = end;
  }
  return result;
}

struct AsText {
  std::string operator()(bool value) const { return value ? "yes" : "no"; }
  std::string operator()(std::int64_t value) const { return std::to_string(value); }
  std::string operator()(double value) const {
    return std::isnan(value) ? "-" : fmt::format("{:.6g}", value);
  }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(const Field& field) const { return field.key + " = " + text_of(field); }
  std::string operator()(const Fields& fields) const {
    return listed(with_whole_arrays(fields), *this);
  }
  std::string operator()(const std::vector<std::string>& names) const {
    return listed(arrays::abbreviated(names), *this);
  }
  template <class T>
  std::string operator()(const std::vector<T>& items) const {
    const std::string text = listed(items, *this, std::is_same_v<T, Fields> ? "; " : ", ");
    return std::is_same_v<T, double> ? "[" + text + "]" : text;
  }
};

}  // namespace

std::string to_json(const Fields& fields) { return AsJson()(fields); }

std::string text_of(const Field& field) {
  const auto* const number = std::get_if<double>(&field.value);
  const bool is_timing =
      field.key.starts_with("seconds") && number != nullptr && std::isfinite(*number);
  return is_timing ? fmt::format("{:.3g}", *number) : std::visit(AsText(), field.value);
}
// NOLINTEND(misc-no-recursion)

}  // namespace etude::cli
