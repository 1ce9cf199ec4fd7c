#include "etude/design/model_probes.hpp"

#include <algorithm>
#include <cmath>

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
  const ModelTable& table = model.table();
  const int visible = problem::visible_count(model.problem());
  Matrix jacobian(table.states, table.states + table.controls);
  const Probe probe(model, sensing);
  Stepper(table).next(model.parameters(), probe.point(),
                      {jacobian.data(), static_cast<std::size_t>(jacobian.size())});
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

}  // namespace etude::design
