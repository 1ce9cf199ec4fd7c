#include "etude/control/export.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory_resource>

#include "etude/base/error.hpp"
#include "etude/compile/embedded.hpp"
#include "etude/compile/source.hpp"
#include "etude/control/export_folder.hpp"
#include "etude/control/export_target.hpp"
#include "etude/control/setup_source.hpp"
#include "etude/control/single_precision.hpp"
#include "etude/control/trial_runs.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"

namespace etude {
namespace {

constexpr compile::EmbeddedFile kit_files[] = {
// NOLINT(modernize-avoid-c-arrays): its length is generated
#include "etude/control/kit.inc"
};

/// Puts each value for its `@NAME@`, in one pass, so that no value is read as a template.
std::string filled(std::string_view text, const control::Texts& values) {
  std::string result;
  for (auto open = text.find('@'); open != std::string_view::npos; open = text.find('@')) {
    const auto close = text.find('@', open + 1);
    result += text.substr(0, open);
    result += values.at(std::string(text.substr(open + 1, close - open - 1)));
    text.remove_prefix(close + 1);
  }
  return result += text;
}

bool is_lower_case(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_letter(char letter) { return is_lower_case(letter) || (letter >= 'A' && letter <= 'Z'); }
bool is_identifier_part(char letter) {
  return is_letter(letter) || (letter >= '0' && letter <= '9') || letter == '_';
}

/// Etude's own source under the export's name: its C names, macros, folder and namespace. The last
/// has a suffix, so that the name may be a keyword's or a function's.
std::string renamed(std::string_view text, const std::string& name) {
  std::string capitals = name;
  for (char& letter : capitals) {
    if (is_lower_case(letter)) letter = static_cast<char>(letter - 'a' + 'A');
  }
  const control::Texts replacements{{"ETUDE_", capitals + "_"},
                                    {"etude_", name + "_"},
                                    {"etude/", name + "/"},
                                    {"etude::", name + "_detail::"},
                                    {"namespace etude", "namespace " + name + "_detail"}};
  std::string result;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(
        replacements, [&](const auto& replacement) { return text.starts_with(replacement.first); });
    const bool replaces = found != replacements.end();
    const std::size_t word = std::ranges::find_if_not(text, is_identifier_part) - text.begin();
    const std::size_t length = replaces ? found->first.size() : std::max<std::size_t>(word, 1);
    result += replaces ? std::string_view(found->second) : text.substr(0, length);
    text.remove_prefix(length);
  }
  return result;
}

/// That, on the export's own arena and in its precision.
std::string shipped(std::string_view source, const std::string& name, Precision precision) {
  std::string text =
      precision == Precision::single ? control::in_single_precision(source) : std::string(source);
  for (const auto& [old, with] :
       {std::pair<std::string_view, std::string_view>("std::pmr::", "etude::arena::"),
        {"<memory_resource>", "\"etude/arena.hpp\""}}) {
    for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at)) {
      text.replace(at, old.size(), with);
    }
  }
  return renamed(text, name);
}

control::Texts library_files(const ControllerSetup& setup, const compile::ModelSource& model,
                             const std::string& name, Precision precision) {
  control::Texts files{{"model.cpp", shipped(model.text, name, precision)}};
  for (const auto& [path, text] : compile::embedded_files()) {
    const std::string own(text);
    files[renamed(path, name)] =
        path == "etude/math/target.hpp" ? renamed(control::target_header(own, precision), name)
        : path == "etude/math/features.hpp"
            ? renamed(control::features_header(own, setup, model.needs), name)
            : shipped(own, name, precision);
  }
  return files;
}

/// Without a foresight of the user's, it has room for the stops that its task has been seen to
/// need.
ControllerSetup fitted_setup(const ControllerDesign& design, Precision precision) {
  ControllerSetup setup = design.setup();
  setup.linear_quadratic = control::is_linear_quadratic(design);
  const bool shortens = setup.foresight > setup.lookahead && !design.options().foresight;
  if (!shortens && precision == Precision::full) return setup;
  const control::TrialRuns trials(design);
  if (precision == Precision::single) control::require_single_precision(design, trials);
  if (shortens) setup.stopping_steps = trials.least_stopping_steps();
  return setup;
}

/// The user's names come in here, after the renaming, and so stay as they are.
control::Texts kit_values(const ControllerDesign& design, const ControllerSetup& setup,
                          const std::string& name, Precision precision) {
  const Problem& problem = design.model().problem();
  const std::vector<std::string> all = settable_names(problem);
  std::vector<std::string> settable = all;
  std::erase_if(settable, [&](const std::string& own) { return std::ranges::count(all, own) > 1; });
  std::vector<std::string> places;
  for (const std::string& own : settable)
    places.push_back(std::to_string(design.model().parameter_index(own)));
  const auto states = problem::visible_names(problem);
  const std::vector<std::string> signals = problem::names_of(problem.signals);
  const std::vector<std::string> outputs = problem::output_names(problem);
  const auto names = [&](const char* kind, std::span<const std::string> list) {
    return fmt::format("const char* const {}_names[] = {};\n", renamed(kind, name),
                       control::strings_source(list));
  };
  std::string sources = "  controller.cpp\n  model.cpp";
  for (const compile::EmbeddedFile& file : compile::embedded_files()) {
    if (file.path.ends_with(".cpp")) sources += fmt::format("\n  {}", renamed(file.path, name));
  }
  std::string first_line = fmt::format("0 {}", fmt::join(setup.start.first(states.size()), " "));
  for (const realtime::SignalLimits& signal : setup.signals)
    first_line += fmt::format(" {}", signal.value);
  for (std::size_t j = 0; j < outputs.size(); ++j) first_line += " 0";
  return {
      {"DT", fmt::format("{:#}", setup.dt())},
      {"STEPS", std::to_string(setup.steps)},
      {"PARAMETERS", control::enumerators_source(renamed("ETUDE_PARAMETER_", name), settable)},
      {"PLACES", fmt::format("{}", fmt::join(places, ", "))},
      {"LOWEST", control::numbers_source(setup.lower.last(setup.safe.size()))},
      {"HIGHEST", control::numbers_source(setup.upper.last(setup.safe.size()))},
      {"LOOKAHEAD", std::to_string(setup.lookahead)},
      {"STATES", control::enumerators_source(renamed("ETUDE_STATE_", name), states)},
      {"CONTROLS", control::enumerators_source(renamed("ETUDE_CONTROL_", name), problem.controls)},
      {"SIGNALS", control::enumerators_source(renamed("ETUDE_SIGNAL_", name), signals)},
      {"OUTPUTS", control::enumerators_source(renamed("ETUDE_OUTPUT_", name), outputs)},
      {"NAMES", names("etude_state", states) + names("etude_control", problem.controls) +
                    names("etude_signal", signals) + names("etude_output", outputs) +
                    names("etude_limit", design.limit_names()) +
                    names("etude_parameter", settable) +
                    fmt::format("const double {}_safe_controls[] = {};\n", name,
                                control::numbers_source(setup.safe))},
      {"SETUP", names("stop", problem::names_of(problem.stops)) +
                    shipped(control::setup_source(setup), name, precision)},
      {"SOURCES", sources},
      {"FIRST_LINE", first_line}};
}

void check_export_name(const std::string& name) {
  if (!name.empty() && is_letter(name[0]) && std::ranges::all_of(name, is_identifier_part)) return;
  throw InputError(fmt::format(
      "name: {:?} cannot begin a name in C: use a letter, then letters, digits and _", name));
}

}  // namespace

Precision precision_named(const std::string& name) {
  if (name == "double") return Precision::full;
  if (name == "single") return Precision::single;
  throw InputError(fmt::format("precision: '{}' is neither double nor single", name));
}

Exported export_controller(const ControllerDesign& design, const std::filesystem::path& folder,
                           const std::string& name, Precision precision) {
  check_export_name(name);
  const ControllerSetup setup = fitted_setup(design, precision);
  const compile::ModelSource model =
      compile::write_source(design.model().problem(), "etude_model", design.limits().formulas);
  control::Texts files = library_files(setup, model, name, precision);
  control::Texts values = kit_values(design, setup, name, precision);
  const control::Footprint memory =
      control::memory_of(setup, model.needs.narrow_riccati, precision);
  const control::Footprint stack = control::stack_of(model.needs, precision);
  for (const auto& [key, bytes] :
       {std::pair<std::string, control::Footprint>("MEMORY", memory), {"STACK", stack}}) {
    values[key + "_WIDE"] = std::to_string(bytes.with_vectors);
    values[key + "_NARROW"] = std::to_string(bytes.without);
    values[key + "_32"] = std::to_string(bytes.without_on_32_bits);
  }
  values["MEMORY_SMALL"] = std::to_string(
      control::memory_of(setup, model.needs.small_riccati, precision).without_on_32_bits);
  std::string everything;
  for (const control::Texts* texts : {&files, &values}) {
    for (const auto& [key, text] : *texts) everything += text;
  }
  values["CHECKSUM"] = control::checksum_of(everything);
  for (const compile::EmbeddedFile& file : kit_files) {
    const std::string_view path = file.path == "arena.hpp" ? "etude/arena.hpp" : file.path;
    files.emplace(renamed(path, name), filled(renamed(file.text, name), values));
  }
  for (auto& [path, text] : files) {
    if (!path.ends_with(".cpp")) continue;
    text.insert(0, fmt::format("#include \"{}ieee_arithmetic.h\"\n\n",
                               path.find('/') == std::string::npos ? "" : "../../"));
  }
  std::vector<std::string> kept = control::write_export(folder, files);
  return {
      static_cast<int>(files.size()), memory.with_vectors,      std::move(kept),
      memory.without_on_32_bits,      stack.without_on_32_bits, setup.stopping_steps * setup.dt()};
}

}  // namespace etude
