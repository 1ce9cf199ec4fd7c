#include "etude/problem/robot/urdf_text.hpp"

#include <fmt/format.h>
#include <tinyxml2.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include "etude/base/error.hpp"

namespace etude::robot {
namespace {

using tinyxml2::XMLElement;

/// urdfdom frees a chain of links by recursion.
constexpr std::size_t most_links = 2000;

[[noreturn]] void fail_at(const XMLElement& element, std::string_view cause) {
  throw InputError(fmt::format("line {}: {}", element.GetLineNum(), cause));
}

[[noreturn]] void refuse_xacro(const XMLElement& element, std::string_view sign) {
  fail_at(element, fmt::format("'{:.64}' is xacro; expand the file first, as in "
                               "`xacro robot.urdf.xacro > robot.urdf`",
                               sign));
}

void check_no_macro(const XMLElement& element) {
  if (std::string_view(element.Name()).starts_with("xacro:")) refuse_xacro(element, element.Name());
}

bool is_essential(std::string_view parent, std::string_view child) {
  using Pair = std::pair<std::string_view, std::string_view>;
  // clang-format off
  static constexpr auto essential = std::to_array<Pair>({
      {"robot", "link"}, {"link", "inertial"},
      {"inertial", "origin"}, {"inertial", "mass"}, {"inertial", "inertia"},
      {"robot", "joint"}, {"joint", "origin"}, {"joint", "parent"}, {"joint", "child"},
      {"joint", "axis"}, {"joint", "limit"}, {"joint", "dynamics"}, {"joint", "mimic"}});
  // clang-format on
  return std::ranges::count(essential, Pair(parent, child)) > 0;
}

/// urdfdom takes no other space among numbers than single blanks between them.
std::string single_spaced(const std::string& text) {
  std::istringstream words(text);
  std::string result;
  for (std::string word; words >> word;) result += (result.empty() ? "" : " ") + word;
  return result;
}

// NOLINTNEXTLINE(misc-no-recursion): what is essential is four deep
void print_essentials(XMLElement& element, tinyxml2::XMLPrinter& printer) {
  const std::string_view tag = element.Name();
  // urdfdom insists on these, which other readers do not.
  const auto supply = [&](std::string_view where, const char* key, const char* value) {
    if (tag == where && element.Attribute(key) == nullptr) element.SetAttribute(key, value);
  };
  supply("robot", "name", "robot");
  supply("limit", "effort", "0");
  supply("limit", "velocity", "0");
  supply("dynamics", "damping", "0");

  printer.OpenElement(element.Name(), true);
  for (const auto* it = element.FirstAttribute(); it != nullptr; it = it->Next()) {
    const std::string_view key = it->Name();
    const std::string value = it->Value();
    if (tag == "robot" && key != "name") continue;
    if (value.find("${") != std::string::npos || value.find("$(") != std::string::npos)
      refuse_xacro(element, value);
    const bool is_name = key == "name" || key == "link" || key == "joint";
    printer.PushAttribute(it->Name(), (is_name ? value : single_spaced(value)).c_str());
  }
  for (auto* it = element.FirstChildElement(); it != nullptr; it = it->NextSiblingElement()) {
    check_no_macro(*it);
    if (is_essential(tag, it->Name())) print_essentials(*it, printer);
  }
  printer.CloseElement(true);
}

std::string attribute_of(const XMLElement* element, const char* key) {
  const char* const value = element == nullptr ? nullptr : element->Attribute(key);
  return value == nullptr ? "" : value;
}

// urdfdom lets a link's second parent replace its first.
void check_tree(const XMLElement& robot) {
  std::map<std::string, const XMLElement*> joints;  // by child
  const auto link_of = [](const XMLElement* joint, const char* end) {
    return attribute_of(joint->FirstChildElement(end), "link");
  };
  for (const XMLElement* joint = robot.FirstChildElement("joint"); joint != nullptr;
       joint = joint->NextSiblingElement("joint")) {
    const std::string child = link_of(joint, "child");
    if (child.empty()) continue;
    std::string ancestor = link_of(joint, "parent");
    while (ancestor != child && joints.contains(ancestor))
      ancestor = link_of(joints.at(ancestor), "parent");
    if (ancestor == child || !joints.emplace(child, joint).second) {
      fail_at(*joint, fmt::format("joint '{:.64}' makes a closed loop at link '{:.64}'; the links "
                                  "must form a tree, so cut the loop, or use <mimic>",
                                  attribute_of(joint, "name"), child));
    }
    if (joints.size() >= most_links) fail_at(*joint, fmt::format("over {} links", most_links));
  }
}

}  // namespace

std::string essential_urdf(std::string_view text) {
  tinyxml2::XMLDocument document;
  if (document.Parse(text.data(), text.size()) != tinyxml2::XML_SUCCESS) {
    throw InputError(fmt::format("line {}: not valid XML ({})",
                                 std::max(document.ErrorLineNum(), 1), document.ErrorName()));
  }
  XMLElement* const robot = document.RootElement();
  if (robot == nullptr) throw InputError("no URDF: it has no <robot>");
  check_no_macro(*robot);
  if (std::string_view(robot->Name()) != "robot") {
    fail_at(*robot, fmt::format("no URDF: it begins with <{:.64}>, not <robot>", robot->Name()));
  }
  tinyxml2::XMLPrinter printer(nullptr, true);
  print_essentials(*robot, printer);
  check_tree(*robot);
  return printer.CStr();
}

}  // namespace etude::robot
