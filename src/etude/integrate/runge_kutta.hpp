#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace etude::integrate {

/// An explicit Runge-Kutta method in which each stage uses only the slope before it:
///
///   k[i] = f(x + advance[i] h k[i-1], t + time[i] h)        x+ = x + h sum(weight[i] k[i]) / total
struct Method {
  int stages;
  std::array<double, 4> advance;
  std::array<double, 4> time;
  std::array<double, 4> weight;
  double total;
};

/// The first and last stages read the clock this share of a step inside it, so that dynamics which
/// switch between two steps are seen by the later one alone. For smooth dynamics the two shifts
/// cancel. It outweighs the round-off of `t` over a million steps.
inline constexpr double time_inset = 1e-6;

inline constexpr Method euler_method{1, {0}, {0}, {1}, 1};
inline constexpr Method rk4_method{
    4, {0, 0.5, 0.5, 1}, {time_inset, 0.5, 0.5, 1 - time_inset}, {1, 2, 2, 1}, 6};

/// Radau IIA, of order 5 and L-stable (Hairer and Wanner, Solving Ordinary Differential Equations
/// II, IV.5). Its stages X solve these equations, and the last is the step's end:
///
///   sum(inverse[i][j] (X[j] - x)) = h f(X[i], t + time[i] h)
struct Radau {
  static constexpr int stages = 3;
  static constexpr double sqrt6 = 2.449489742783178098;
  static constexpr std::array time{0.4 - sqrt6 / 10, 0.4 + sqrt6 / 10, 1 - time_inset};

  /// Of its Butcher matrix.
  static constexpr std::array<std::array<double, stages>, stages> inverse{
      {{2 + sqrt6 / 2, -1.2 + 29 * sqrt6 / 30, 0.4 - 4 * sqrt6 / 15},
       {-1.2 - 29 * sqrt6 / 30, 2 - sqrt6 / 2, 0.4 + 4 * sqrt6 / 15},
       {-1 + 8 * sqrt6 / 3, -1 - 8 * sqrt6 / 3, 5}}};
};

enum class Family : std::uint8_t { euler, rk4, radau };

/// One step of a problem, in substeps of a method.
struct Scheme {
  Family family;
  int substeps;

  [[nodiscard]] constexpr bool is_implicit() const { return family == Family::radau; }

  /// Of an explicit scheme.
  [[nodiscard]] constexpr const Method& method() const {
    return family == Family::euler ? euler_method : rk4_method;
  }
  [[nodiscard]] constexpr int method_stages() const {
    return is_implicit() ? Radau::stages : method().stages;
  }
  [[nodiscard]] constexpr int stages() const { return method_stages() * substeps; }

  /// The share of the step that has passed at a stage.
  [[nodiscard]] constexpr double elapsed(int stage) const {
    const int substep = stage / method_stages();
    const int i = stage % method_stages();
    return (substep + (is_implicit() ? Radau::time[i] : method().time[i])) / substeps;
  }

  bool operator==(const Scheme&) const = default;
};

/// The vectors of a step, all of one length.
template <class Number>
struct StageVectors {
  std::span<Number> state;
  std::span<Number> stage;
  std::span<Number> slope;
  std::span<Number> sum;
};

/// Moves `state` on by a step, of which `h` is one substep. `evaluate(index)` must fill `slope` at
/// `stage`. Numbers may be formulas: this one loop both integrates and writes an integrator out.
template <class Number, class Evaluate>
void runge_kutta(Scheme scheme, const Number& h, const StageVectors<Number>& vectors,
                 const Evaluate& evaluate) {
  const Method& method = scheme.method();
  const auto [state, stage, slope, sum] = vectors;
  for (int index = 0; index < scheme.stages();) {
    for (std::size_t j = 0; j < state.size(); ++j) stage[j] = state[j];
    evaluate(index++);
    for (std::size_t j = 0; j < state.size(); ++j) sum[j] = slope[j];
    for (int i = 1; i < method.stages; ++i) {
      const Number advance = method.advance[i] * h;
      for (std::size_t j = 0; j < state.size(); ++j) stage[j] = state[j] + advance * slope[j];
      evaluate(index++);
      const double weight = method.weight[i];
      for (std::size_t j = 0; j < state.size(); ++j) sum[j] = sum[j] + weight * slope[j];
    }
    const Number share = (1.0 / method.total) * h;
    for (std::size_t j = 0; j < state.size(); ++j) state[j] = state[j] + share * sum[j];
  }
}

}  // namespace etude::integrate
