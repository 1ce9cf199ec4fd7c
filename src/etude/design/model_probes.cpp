#include "etude/design/model_probes.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/dense.hpp"
#include "etude/estimate/output_model.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"

namespace etude::design {
namespace {

/// The usual start and `[guess]`, moved a little so that no term vanishes by chance.
struct Probe {
  Probe(const Model& model, const plan::Sensing& sensing) : start(make_start(model.problem())) {
    const Task task = model.task(start);
    const auto moved = [&](double value, int variable, double scale) {
      const double change = scale * (0.01 + 0.02 / (1 + variable));
      return value + (value + change <= task.upper[0][variable] ? change : -change);
    };
    const int states = model.table().states;
    for (int i = 0; i < states; ++i) start.states[i] = moved(start.states[i], i, sensing.scale[i]);
    sensing.setup().geometry.normalise({start.states.data(), span_of(start.states).size()});
    for (int i = states; const double guess : task.guess_controls[0]) {
      controls.push_back(moved(guess, i, std::min(task.upper[0][i] - task.lower[0][i], 1.0)));
      ++i;
    }
  }

  [[nodiscard]] Point point() const {
    return {span_of(start.states), controls, span_of(start.signals)};
  }

  Start start;
  std::vector<double> controls;
};

/// A row of unit length for each measured output, by the states in their scales. Others are zero.
Matrix output_slopes(const Model& model, const plan::Sensing& sensing, const Point& point) {
  Matrix slopes = Matrix::Zero(std::ssize(sensing.output_noise), model.table().states);
  if (slopes.size() == 0) return slopes;
  std::vector<double> values(sensing.output_noise.size());
  estimate::OutputModel(model.table(), sensing.setup().outputs, std::pmr::get_default_resource())
      .evaluate(model.parameters(), point, values, mutable_rows_of(slopes));
  for (int j = 0; const double noise : sensing.output_noise) {
    auto row = slopes.row(j++);
    row = row.cwiseProduct(vector_of(sensing.scale).transpose()).normalized();
    if (!std::isfinite(noise) || !row.allFinite()) row.setZero();
  }
  return slopes;
}

Matrix step_slopes(const Model& model, const Point& point) {
  const ModelTable& table = model.table();
  Matrix jacobian(table.states, table.states + table.controls);
  Stepper(table).next(model.parameters(), point,
                      {jacobian.data(), static_cast<std::size_t>(jacobian.size())});
  return jacobian;
}

/// The logarithm of the spectral radius, by Gelfand's formula.
double growth_rate(Matrix step) {
  constexpr int squarings = 20;
  double rate = 0.0;
  for (int k = 0; k <= squarings; ++k) {
    const double size = step.norm();
    rate += std::ldexp(std::log(size), -k);
    step = base::times(step / size, step / size);
  }
  return rate;
}

/// A + B K, for the regulator of so many steps that weighs all variables alike.
Matrix regulated(const Matrix& a, const Matrix& b, int steps) {
  Matrix value = Matrix::Identity(a.rows(), a.rows());
  Matrix closed = a;
  for (int k = 0; k < steps; ++k) {
    const Matrix pulled = base::transposed_times(b, value);
    const Matrix gains = base::solve_symmetric(
        base::times(pulled, b) + Matrix::Identity(b.cols(), b.cols()), base::times(pulled, a));
    closed = a - base::times(b, gains);
    value = base::transposed_times(closed, base::times(value, closed)) +
            base::transposed_times(gains, gains) + Matrix::Identity(a.rows(), a.rows());
  }
  return closed;
}

}  // namespace

bool follows_dt(const Model& model, const plan::Sensing& sensing, const estimate::PartStep& part) {
  constexpr double instant = 1e-8;  // of a step
  const Probe probe(model, sensing);
  estimate::PartStepper stepper(model.table(), part, model.parameters().size());
  const auto change = [&](double share) -> Vector {
    const auto next = stepper.next(model.parameters(), probe.point(), share);
    return (vector_of(next) - probe.start.states).cwiseAbs();
  };
  const Vector allowed = std::sqrt(instant) * change(1.0) + 1e-12 * probe.start.states.cwiseAbs();
  return (change(instant).array() <= allowed.array()).head(part.integrated_states).all();
}

// The condition of offset-free MPC: the pushes, and the columns of [A - I; H] for the states that
// are not measured, are independent, where H is the measured outputs' derivative. Pushes on those
// states are tried first, as forces are the likelier.
std::vector<int> observable_pushes(const Model& model, const plan::Sensing& sensing) {
  constexpr double least_novelty = 1e-6;  // the sine of a column's angle to the others
  const int visible = problem::visible_count(model.problem());
  const Probe probe(model, sensing);
  const Matrix jacobian = step_slopes(model, probe.point());
  const Matrix outputs = output_slopes(model, sensing, probe.point());
  std::vector<Vector> basis;
  const auto is_new = [&](const Vector& change, const Vector& seen) {
    Vector column(visible + seen.size());
    column << change.cwiseQuotient(vector_of(sensing.scale).head(visible)), seen;
    column.normalize();
    for (const Vector& known : basis) column -= known.dot(column) * known;
    if (!(column.norm() > least_novelty)) return false;
    basis.push_back(column.normalized());
    return true;
  };
  const auto is_sensed = [&](int i) { return std::isfinite(sensing.measurement_noise[i]); };
  for (int i = 0; i < visible; ++i) {
    if (!is_sensed(i))
      is_new(jacobian.col(i).head(visible) - Vector::Unit(visible, i),
             outputs.col(i) / sensing.scale[i]);
  }
  std::vector<int> pushes;
  for (const bool sensed : {false, true}) {
    for (int i = 0; i < visible; ++i) {
      if (is_sensed(i) == sensed && is_new(Vector::Unit(visible, i), Vector::Zero(outputs.rows())))
        pushes.push_back(i);
    }
  }
  std::ranges::sort(pushes);
  return pushes;
}

// States are in their scales, and controls in half their ranges.
Matrix recovery_motions(const Model& model, const plan::Sensing& sensing) {
  constexpr double unstable_growth = 3.0;  // the logarithm of an error's growth over the horizon
  const int steps = model.problem().steps;
  const int states = model.table().states;
  const Probe probe(model, sensing);
  const Task task = model.task(probe.start);
  Vector units = (vector_of(task.upper[0]) - vector_of(task.lower[0])) / 2;
  units = units.array().isFinite().select(units, 1.0);
  units.head(states) = vector_of(sensing.scale);
  const Vector per_unit = units.head(states).cwiseInverse();
  const Matrix slopes =
      per_unit.asDiagonal() * step_slopes(model, probe.point()) * units.asDiagonal();
  if (!(growth_rate(slopes.leftCols(states)) * steps > unstable_growth)) return {};
  const Matrix closed =
      regulated(slopes.leftCols(states), slopes.rightCols(model.table().controls), steps);
  Matrix response = Matrix::Identity(states, states);
  Matrix peaks = response;
  for (int k = 0; k < steps; ++k) {
    response = base::times(closed, response);
    peaks = peaks.cwiseMax(response.cwiseAbs());
  }
  const int visible = problem::visible_count(model.problem());
  peaks = units.head(states).asDiagonal() * peaks * per_unit.asDiagonal();
  return growth_rate(closed) < 0.0 ? Matrix(peaks.topLeftCorner(visible, visible)) : Matrix();
}

}  // namespace etude::design
