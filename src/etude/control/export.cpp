#include "etude/control/export.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <memory_resource>

#include "etude/base/error.hpp"
#include "etude/base/files.hpp"
#include "etude/compile/embedded.hpp"
#include "etude/control/setup_source.hpp"
#include "etude/problem/names.hpp"

namespace etude {
namespace {

using Texts = std::map<std::string, std::string, std::less<>>;

constexpr EmbeddedFile kit_files[] = {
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
std::string filled(std::string_view text, const Texts& values) {
  std::string result;
  for (auto open = text.find('@'); open != std::string_view::npos; open = text.find('@')) {
    const auto close = text.find('@', open + 1);
    result += text.substr(0, open);
    result += values.at(std::string(text.substr(open + 1, close - open - 1)));
    text.remove_prefix(close + 1);
  }
  return result += text;
}

Texts kit_values(const ControllerDesign& design, std::size_t memory_bytes) {
  const Problem& problem = design.model().problem();
  const ControllerSetup& setup = design.setup();
  const auto states =
      std::span(problem.states).first(problem.states.size() - problem.hidden_states);
  const std::vector<std::string> signals = names_of(problem.signals);
  const auto names = [](const char* kind, std::span<const std::string> list) {
    return fmt::format("const char* const {}_names[] = {};\n", kind, strings_source(list));
  };
  std::string sources = "  controller.cpp\n  model.cpp";
  for (const EmbeddedFile& file : embedded_files()) {
    if (file.path.ends_with(".cpp")) sources += fmt::format("\n  {}", file.path);
  }
  std::string first_line = fmt::format("0 {}", fmt::join(setup.start.first(states.size()), " "));
  for (const SignalLimits& signal : setup.signals) first_line += fmt::format(" {}", signal.value);
  return {
      {"DT", fmt::format("{:#}", setup.dt())},
      {"STEPS", std::to_string(setup.steps)},
      {"BYTES", std::to_string(memory_bytes)},
      {"STATES", enumerators_source("ETUDE_STATE_", states)},
      {"CONTROLS", enumerators_source("ETUDE_CONTROL_", problem.controls)},
      {"SIGNALS", enumerators_source("ETUDE_SIGNAL_", signals)},
      {"NAMES",
       names("etude_state", states) + names("etude_control", problem.controls) +
           names("etude_signal", signals) + names("etude_limit", design.limit_names()) +
           fmt::format("const double etude_safe_controls[] = {};\n", numbers_source(setup.safe))},
      {"SETUP", names("stop", names_of(problem.stops)) + setup_source(setup)},
      {"SOURCES", sources},
      {"FIRST_LINE", first_line}};
}

void check_export_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (!exists(folder, ignored)) return;
  if (!is_directory(folder, ignored)) {
    throw InputError(fmt::format("{}: it is a file, not a folder", folder.string()));
  }
  const bool earlier = exists(folder / "controller.h", ignored) &&
                       exists(folder / "etude/realtime/controller.hpp", ignored);
  if (!earlier && !is_empty(folder, ignored)) {
    throw InputError(
        fmt::format("{}: it holds other files; export to a new or empty folder", folder.string()));
  }
}

}  // namespace

Exported export_controller(const ControllerDesign& design, const std::filesystem::path& folder) {
  check_export_folder(folder);
  const std::size_t memory_bytes = memory_needed(design.setup());
  const Texts values = kit_values(design, memory_bytes);
  Texts files{{"model.cpp", model_source(design.model().problem(), "etude_model")}};
  for (const EmbeddedFile& file : embedded_files()) files.emplace(file.path, file.text);
  for (const EmbeddedFile& file : kit_files) files.emplace(file.path, filled(file.text, values));

  for (const auto& [name, text] : files) {
    const std::filesystem::path path = folder / name;
    std::error_code failure;
    create_directories(path.parent_path(), failure);
    if (failure) throw InputError(fmt::format("{}: {}", folder.string(), failure.message()));
    write_file(path, text);
  }
  return {static_cast<int>(files.size()), memory_bytes};
}

}  // namespace etude
