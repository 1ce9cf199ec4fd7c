#include "etude/control/export.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory_resource>

#include "etude/base/error.hpp"
#include "etude/compile/embedded.hpp"
#include "etude/control/export_folder.hpp"
#include "etude/control/setup_source.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/outputs.hpp"

namespace etude {
namespace {

constexpr compile::EmbeddedFile kit_files[] = {
// NOLINT(modernize-avoid-c-arrays): its length is generated
#include "etude/control/kit.inc"
};

/// Counts what a buffer must hold, however its start is aligned.
class CountingResource : public std::pmr::memory_resource {
 public:
  [[nodiscard]] std::size_t total() const { return total_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    total_ += bytes + alignment;
    return memory_.allocate(bytes, alignment);
  }
  void do_deallocate(void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::pmr::monotonic_buffer_resource memory_;
  std::size_t total_ = 0;
};

/// With room for objects to be larger under another standard library.
std::size_t memory_needed(const ControllerSetup& setup) {
  CountingResource counter;
  const Controller controller(setup, nullptr, &counter);
  return counter.total() + sizeof(controller) + 8192;
}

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

/// The user's names come in here, after the renaming, and so stay as they are.
control::Texts kit_values(const ControllerDesign& design, std::size_t memory_bytes,
                          const std::string& name) {
  const Problem& problem = design.model().problem();
  const ControllerSetup& setup = design.setup();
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
      {"BYTES", std::to_string(memory_bytes)},
      {"STATES", control::enumerators_source(renamed("ETUDE_STATE_", name), states)},
      {"CONTROLS", control::enumerators_source(renamed("ETUDE_CONTROL_", name), problem.controls)},
      {"SIGNALS", control::enumerators_source(renamed("ETUDE_SIGNAL_", name), signals)},
      {"OUTPUTS", control::enumerators_source(renamed("ETUDE_OUTPUT_", name), outputs)},
      {"NAMES", names("etude_state", states) + names("etude_control", problem.controls) +
                    names("etude_signal", signals) + names("etude_output", outputs) +
                    names("etude_limit", design.limit_names()) +
                    fmt::format("const double {}_safe_controls[] = {};\n", name,
                                control::numbers_source(setup.safe))},
      {"SETUP", names("stop", problem::names_of(problem.stops)) +
                    renamed(control::setup_source(setup), name)},
      {"SOURCES", sources},
      {"FIRST_LINE", first_line}};
}

void check_export_name(const std::string& name) {
  if (!name.empty() && is_letter(name[0]) && std::ranges::all_of(name, is_identifier_part)) return;
  throw InputError(fmt::format(
      "name: {:?} cannot begin a name in C: use a letter, then letters, digits and _", name));
}

}  // namespace

Exported export_controller(const ControllerDesign& design, const std::filesystem::path& folder,
                           const std::string& name) {
  check_export_name(name);
  const std::size_t memory_bytes = memory_needed(design.setup());
  control::Texts files{
      {"model.cpp", renamed(model_source(design.model().problem(), "etude_model"), name)}};
  for (const compile::EmbeddedFile& file : compile::embedded_files()) {
    files.emplace(renamed(file.path, name), renamed(file.text, name));
  }
  control::Texts values = kit_values(design, memory_bytes, name);
  std::string everything;
  for (const control::Texts* texts : {&files, &values}) {
    for (const auto& [key, text] : *texts) everything += text;
  }
  values["CHECKSUM"] = control::checksum_of(everything);
  for (const compile::EmbeddedFile& file : kit_files) {
    files.emplace(renamed(file.path, name), filled(renamed(file.text, name), values));
  }
  for (auto& [path, text] : files) {
    if (!path.ends_with(".cpp")) continue;
    text.insert(0, fmt::format("#include \"{}ieee_arithmetic.h\"\n\n",
                               path.find('/') == std::string::npos ? "" : "../../"));
  }
  return {static_cast<int>(files.size()), memory_bytes, control::write_export(folder, files)};
}

}  // namespace etude
