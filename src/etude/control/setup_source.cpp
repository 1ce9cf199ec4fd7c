#include "etude/control/setup_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace etude::control {
namespace {

bool is_plain(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_';
}

std::string literal(int value) { return std::to_string(value); }

std::string literal(double value) {
  if (std::isfinite(value)) return fmt::format("{:#}", value);
  if (std::isnan(value)) return "std::numeric_limits<double>::quiet_NaN()";
  return value < 0 ? "-infinity" : "infinity";
}

std::string literal(const Rule& rule) {
  return fmt::format("{{{}, {}}}", rule.enabled, literal(rule.penalty));
}

std::string literal(const realtime::SignalLimits& signal) {
  return fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", literal(signal.value), literal(signal.low),
                     literal(signal.high), literal(signal.max_rate),
                     literal(signal.max_acceleration), literal(signal.noise), signal.angle);
}

std::string literal(const realtime::ControlMemory& memory) {
  return fmt::format("{{{}, {}, {}, {}}}", memory.control, memory.first, memory.length,
                     memory.slewed);
}

std::string literal(const estimate::Unknown& unknown) {
  return fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", unknown.parameter, unknown.index,
                     literal(unknown.spread), literal(unknown.drift), literal(unknown.low),
                     literal(unknown.high), unknown.spreads);
}

template <class T>
std::string braced(std::span<const T> items) {
  std::string text = "{";
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i % 6 == 0 ? ",\n    " : ", ";
    text += literal(items[i]);
  }
  return text + "}";
}

template <class T>
std::string constant_array(const char* type, const char* name, std::span<const T> items) {
  return fmt::format("constexpr std::array<{}, {}> {}{{{}}};\n", type, items.size(), name,
                     items.empty() ? "" : braced(items));
}

/// The numbers, and a view of them as rows.
std::string constant_rows(const std::string& name, Rows rows) {
  const std::span numbers(rows.data, static_cast<std::size_t>(rows.rows) * rows.columns);
  return constant_array("double", (name + "_numbers").c_str(), numbers) +
         fmt::format("constexpr Rows {0}{{{0}_numbers.data(), {1}, {2}}};\n", name, rows.rows,
                     rows.columns);
}

}  // namespace

std::string numbers_source(std::span<const double> numbers) { return braced(numbers); }

std::string strings_source(std::span<const std::string> strings) {
  std::string text = "{";
  for (const std::string& string : strings) {
    text += '"';
    for (const char letter : string) {
      text += is_plain(letter) ? std::string(1, letter)
                               : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
    }
    text += "\", ";
  }
  return text + "nullptr}";
}

std::string enumerators_source(const std::string& prefix, std::span<const std::string> names) {
  std::vector<std::string> spellings(names.begin(), names.end());
  for (std::string& spelling : spellings) {
    std::erase(spelling, ']');
    std::ranges::replace(spelling, '[', '_');
  }
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool clear = spellings[i] == names[i] || std::ranges::count(spellings, spellings[i]) == 1;
    const bool plain = clear && std::ranges::all_of(spellings[i], is_plain);
    text += prefix + (plain ? spellings[i] : std::to_string(i)) + ", ";
  }
  return text;
}

std::string setup_source(const ControllerSetup& setup) {
  const estimate::KalmanSetup& estimator = setup.estimator;
  return constant_array("double", "parameters", setup.parameters) +
         constant_array("double", "lower", setup.lower) +
         constant_array("double", "upper", setup.upper) +
         constant_array("double", "guess", setup.guess) +
         constant_array("double", "safe", setup.safe) +
         constant_rows("guessed_states", setup.guessed_states) +
         constant_rows("guessed_controls", setup.guessed_controls) +
         constant_array("double", "start", setup.start) +
         constant_array("double", "scales", setup.scales) +
         constant_array("double", "recovery", setup.recovery) +
         constant_array("Rule", "rules", setup.rules) +
         constant_array("realtime::SignalLimits", "signals", setup.signals) +
         constant_array("double", "measurement_noise", estimator.measurement_noise) +
         constant_array("double", "process_noise", estimator.process_noise) +
         constant_array("double", "start_spread", estimator.start_spread) +
         constant_array("int", "angles", estimator.geometry.angles) +
         constant_array("int", "quaternions", estimator.geometry.quaternions) +
         constant_array("estimate::Unknown", "unknowns", estimator.unknowns) +
         constant_array("realtime::ControlMemory", "memories", setup.memories) +
         constant_array("int", "free_states", setup.free_states) +
         constant_array("int", "delays", estimator.part.delays) +
         constant_array("double", "output_noise", estimator.outputs.noise) +
         constant_array("int", "output_angles", estimator.outputs.angles) +
         constant_array("int", "limit_places", setup.limit_places) +
         fmt::format(R"(
constexpr ControllerSetup setup{{
    .model = &etude_model,
    .method = ControlMethod::{},
    .steps = {},
    .receding = {},
    .lookahead = {},
    .reaction = {},
    .escape = {},
    .budget = {},
    .max_silence = {},
    .hidden_states = {},
    .foresight = {},
    .stopping_steps = {},
    .guards_states = {},
    .guards_safe = {},
    .noisy = {},
    .linear_quadratic = {},
    .parameters = parameters,
    .lower = lower,
    .upper = upper,
    .guess = guess,
    .safe = safe,
    .start = start,
    .scales = scales,
    .recovery = recovery,
    .rules = rules,
    .signals = signals,
    .memories = memories,
    .free_states = free_states,
    .guessed_states = guessed_states,
    .guessed_controls = guessed_controls,
    .estimator = {{measurement_noise, process_noise, start_spread, {{angles, quaternions}}, unknowns,
                  {}, {}, {}, {{{}, delays}}, {{{}, output_noise, output_angles}}}},
    .limit_formulas = {},
    .limit_places = limit_places}};
)",
                     setup.method == ControlMethod::frozen ? "frozen" : "automatic", setup.steps,
                     setup.receding, setup.lookahead, setup.reaction, setup.escape,
                     literal(setup.budget), literal(setup.max_silence), setup.hidden_states,
                     setup.foresight, setup.stopping_steps, setup.guards_states, setup.guards_safe,
                     setup.noisy, setup.linear_quadratic, estimator.tune, estimator.covariance,
                     estimator.gate, estimator.part.integrated_states,
                     estimator.outputs.function != nullptr ? "&etude_model_outputs" : "nullptr",
                     setup.limit_formulas != nullptr ? "&etude_model_limits" : "nullptr");
}

}  // namespace etude::control
