#include "etude/problem/robot/entries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "etude/problem/arrays/written.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/robot/kinematics.hpp"
#include "etude/problem/robot/values.hpp"

namespace etude::robot {
namespace {

using document::Document;
using document::Entry;
using document::Field;
using document::Section;
using document::Value;

std::string_view base_name(std::string_view text) { return text.substr(0, text.find('[')); }

Value names_value(const std::vector<std::string>& names) {
  Value list = list_value({});
  for (const std::string& name : names) list.items.push_back(text_value(name));
  return list;
}

// NOLINTNEXTLINE(misc-no-recursion): a document's nesting is limited
bool mentions(const Value& names, std::string_view name) {
  return base_name(names.text) == name ||
         std::ranges::any_of(names.items, [&](const Value& it) { return mentions(it, name); });
}

bool is_declared(const Document& file, const std::string& name) {
  for (const auto& [title, section] : file.sections) {
    const auto is_title = [&](std::string_view table) { return title.ends_with(table); };
    const bool declares = std::ranges::any_of(
        std::array{"parameters", "signals", "define", "outputs", "algebraic"}, is_title);
    for (const auto& [path, value] : section.entries) {
      const bool lists = title == "model" && (value.key == "states" || value.key == "controls");
      if (lists ? mentions(value, name) : declares && base_name(value.key) == name) return true;
    }
  }
  return false;
}

template <class RangeOf>
void add_bounds(Declaration& declaration, const std::string& name, const RangeOf& range_of) {
  Value low = list_value({});
  Value high = list_value({});
  bool is_bounded = false;
  for (const Joint& joint : declaration.robot.joints) {
    const Range range = range_of(joint);
    low.items.push_back({.number = range.low});
    high.items.push_back({.number = range.high});
    is_bounded = is_bounded || std::isfinite(range.high);
  }
  if (is_bounded) put(declaration, "bounds", name, list_value({low, high}));
}

/// A joint whose limits leave out zero starts between them.
void add_start(Declaration& declaration) {
  std::vector<double> start;
  for (const Joint& joint : declaration.robot.joints) {
    const auto [low, high] = joint.positions;
    start.push_back(low > 0 || high < 0 ? std::midpoint(low, high) : 0.0);
  }
  if (std::ranges::count(start, 0.0) == std::ssize(start)) return;
  put(declaration, "starts", "q", text_value(fmt::format("[{}]", fmt::join(start, ", "))));
}

/// The robot's names that the file's own list lacks, and then that list.
Value joined_names(const Value& own, const Entry& given) {
  const Field field(given.value, given.file, "model." + own.key);
  Value list = list_value({});
  list.key = own.key;
  list.line = given.value.line;
  for (const Value& name : own.items) {
    if (!mentions(given.value, base_name(name.text))) list.items.push_back(name);
  }
  const std::vector<Field> items = field.items();
  const auto is_name = [](const Field& item) { return item.is(Value::Kind::text); };
  if (own.key == "quaternions" && items.size() == 4 && std::ranges::all_of(items, is_name)) {
    list.items.push_back(given.value);  // one group
    return list;
  }
  for (const Field& item : items) list.items.push_back(item.value());
  return list;
}

}  // namespace

void put(Declaration& declaration, const std::string& section, const std::string& key, Value value,
         const std::string& file) {
  value.key = key;
  declaration.entries[section].put({file.empty() ? declaration.origin : file, std::move(value)});
}

void add_motion(Declaration& declaration) {
  const Robot& robot = declaration.robot;
  const std::string q = element("q", robot.joints.size());
  const std::string v = element("v", robot.joints.size());
  const auto rate = [&](const char* state, const char* formula) {
    put(declaration, "dynamics", state, text_value(formula));
  };
  put(declaration, "model", "states",
      robot.floating ? names_value({"base_p[3]", "base_quat[4]", q, "base_v[3]", "base_w[3]", v})
                     : names_value({q, v}));
  put(declaration, "model", "controls", names_value({element("tau", robot.joints.size())}));
  rate("q", "v");
  rate("v", robot.floating ? "acceleration()[6:]" : "acceleration()");
  if (robot.floating) {
    put(declaration, "model", "quaternions", names_value({"base_quat"}));
    put(declaration, "safe", "tau", {.number = 0.0});  // no constant torques keep a balance
    rate("base_p", "base_v");
    rate("base_quat[0]", "-dot(base_quat[1:], base_w) / 2");
    rate("base_quat[1:]", "(base_quat[0] * base_w + cross(base_quat[1:], base_w)) / 2");
    rate("base_v", "acceleration()[:3]");
    rate("base_w", "acceleration()[3:6]");
  }
  std::vector<std::string> angles;
  for (std::size_t j = 0; j < robot.joints.size(); ++j) {
    if (robot.joints[j].endless) angles.push_back(element("q", j));
  }
  if (!angles.empty()) put(declaration, "model", "angles", names_value(angles));
  add_bounds(declaration, "q", [](const Joint& it) { return it.positions; });
  add_bounds(declaration, "v", [](const Joint& it) { return Range{-it.speed, it.speed}; });
  add_bounds(declaration, "tau", [](const Joint& it) { return Range{-it.effort, it.effort}; });
  add_start(declaration);
}

void add_signal(Declaration& declaration, const Document& file, const std::string& text) {
  if (!text.empty() && grammar::name_length(text) == text.size() && !is_declared(file, text))
    put(declaration, "signals", text, {.number = 1.0});
}

void add_friction_cones(Declaration& declaration) {
  for (const std::string& frame : declaration.robot.contacts) {
    const char quote = frame.find('\'') == std::string::npos ? '\'' : '"';
    put(declaration, "constraints.path", frame + "_cone",
        text_value(fmt::format("friction_cone({0}{1}{0}) >= 0", quote, frame)));
  }
}

std::string torque_key(const Robot& robot) { return element(torque_name, robot.joints.size()); }

Document with_entries(Document file, const Declaration& declaration) {
  file.sections.erase("robot");
  file.files.insert(file.files.begin(), declaration.origin);
  const auto rank = [&](const Entry& entry) { return std::ranges::find(file.files, entry.file); };
  for (const auto& [title, own] : declaration.entries) {
    Section merged = own;
    merged.place = file.place(title, "");
    for (Entry& given : file.sections[title].entries) {
      const std::string key = given.value.key;
      if (own.positions.contains(key)) {
        const Entry& other = own.entries[own.positions.at(key)];
        if (rank(other) > rank(given)) continue;
        if (title == "model") given.value = joined_names(other.value, given);
        if (title == "parameters") {
          const Field field(given.value, given.file, "parameters." + key);
          field.allow({"value", "range"});
          given.value = parameter_value(field, declaration.parameters.at(key));
        }
        given.value.key = key;
      }
      merged.put(std::move(given));
    }
    file.sections[title] = std::move(merged);
  }
  return file;
}

void restore_table(Document& file, const Declaration& declaration) {
  using arrays::same_value;
  for (const auto& [title, own] : declaration.entries) {
    if (title == "signals") continue;  // they would lose their order if only some stayed
    Section rest;
    for (Entry& entry : file.sections[title].entries) {
      const auto place = own.positions.find(entry.value.key);
      if (place != own.positions.end()) {
        const Value& implied = own.entries[place->second].value;
        if (same_value(entry.value, implied)) continue;
        std::vector<Value>& names = entry.value.items;
        const auto count = std::min(std::ssize(names), std::ssize(implied.items));
        if (title == "model" &&
            std::ranges::equal(std::span(names).first(count), implied.items, same_value))
          names.erase(names.begin(), names.begin() + count);
      }
      rest.put(std::move(entry));
    }
    file.sections[title] = std::move(rest);
  }
  file.sections["robot"] = declaration.standalone;
}

}  // namespace etude::robot
