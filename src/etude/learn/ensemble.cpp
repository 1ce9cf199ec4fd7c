#include "etude/learn/ensemble.hpp"

#include <algorithm>
#include <cmath>

#include "etude/base/random.hpp"
#include "etude/fit/intervals.hpp"
#include "etude/plan/simulate.hpp"
#include "etude/problem/hidden_states.hpp"

namespace etude::learn {
namespace {

/// A draw is run at this share of its size, since the posterior is known to first order only.
constexpr double draw_share = 1e-4;

/// The structure's problem at the values in use, with the settings that `learned` has.
Problem at_mean(const Structure& structure, const Knowledge& knowledge, const Problem& learned) {
  Problem mean = structure.with(knowledge.values(structure));
  for (Parameter& parameter : mean.parameters) {
    const auto set = std::ranges::find(learned.parameters, parameter.name, &Parameter::name);
    if (set != learned.parameters.end() && !structure.is_extent(parameter.name))
      parameter.value = set->value;
  }
  return mean;
}

/// The draws of a plain fit, as wide as its intervals, which also allow for the folds' discord.
Matrix widened_draws(const Fit& fit) {
  const Eigen::ArrayXd own = fit.draws.colwise().norm() / std::sqrt(fit.draws.rows());
  const Eigen::ArrayXd wanted = (fit.high - fit.low) / (2 * fit::normal_95);
  return fit.draws * (wanted > own && own > 0.0).select(wanted / own, 1.0).matrix().asDiagonal();
}

}  // namespace

/// A plan with every state of the ensemble's model, and what that model expects after each step.
struct Ensemble::Nominal {
  Nominal(const Model& model, Trajectory plan) : run(std::move(plan)) {
    const int visible = problem::visible_count(model.problem());
    const Start start = model.complete({run.states.row(0).head(visible), run.signals.row(0)});
    simulate_states(model, start.states, visible, run);
    next.resize(run.steps(), run.states.cols());
    Stepper stepper(model.table());
    for (int k = 0; k < run.steps(); ++k) {
      next.row(k) = vector_of(stepper.next(model.parameters(), point_of(run, k)));
    }
  }

  /// Takes a member's deviation from the plan one step on.
  void advance(Stepper& stepper, std::span<const double> member, int k, const Vector& controls,
               Vector& deviation) const {
    deviation += run.states.row(k).transpose();
    Point point = point_of(run, k);
    point.states = span_of(deviation);
    point.controls = span_of(controls);
    deviation = vector_of(stepper.next(member, point)) - next.row(k).transpose();
  }

  Trajectory run;
  Matrix next;
};

Ensemble::Ensemble(const Problem& problem, const Knowledge& knowledge, const Problem& learned)
    : Ensemble(knowledge.structure(problem, knowledge.full.begun()), knowledge, learned) {}

// Nothing fades in this model: far from the data, what fades is what is not known.
Ensemble::Ensemble(const Structure& structure, const Knowledge& knowledge, const Problem& learned)
    : model_(at_mean(structure, knowledge, learned), {.solver = false}),
      noise_((knowledge.fit().noise.process * knowledge.fit().tempering)
                 .head(problem::visible_count(learned))
                 .cwiseSqrt()),
      segment_(knowledge.scales.segment) {
  const std::vector<int> places = places_of(model_, structure);
  const auto members_of = [&](const Matrix& draws) {
    Members members(draws.rows(), {model_.parameters().begin(), model_.parameters().end()});
    for (int j = 0; j < draws.rows(); ++j) {
      for (int c = 0; c < draws.cols(); ++c) members[j][places[c]] += draw_share * draws(j, c);
    }
    return members;
  };
  parameter_members_ = members_of(widened_draws(knowledge.plain));
  members_ = knowledge.full.begun() ? members_of(knowledge.full.draws) : parameter_members_;
  const std::vector<std::string>& own = model_.problem().states;
  for (const std::string& state : learned.states) {
    const auto place = std::ranges::find(own, state);
    places_.push_back(place == own.end() ? -1 : static_cast<int>(place - own.begin()));
  }
}

Matrix Ensemble::band(const Plan& plan) const {
  const Nominal nominal(model_, plan.trajectory);
  const Trajectory& run = nominal.run;
  const Eigen::Index visible = noise_.size();
  Matrix squares = Matrix::Zero(run.time.size(), visible);
  Stepper stepper(model_.table());
  base::Random random(0, 0, "band");
  Vector controls;
  for (const std::vector<double>& member : members_) {
    Vector deviation = Vector::Zero(run.states.cols());
    for (int k = 0; k < run.steps(); ++k) {
      controls = run.controls.row(k);
      for (Eigen::Index entry = 0; entry < plan.gains.cols(); ++entry) {
        const int place = places_[entry % std::ssize(places_)];
        if (place >= 0)
          controls[entry / std::ssize(places_)] += plan.gains(k, entry) * deviation[place];
      }
      nominal.advance(stepper, member, k, controls, deviation);
      for (int i = 0; i < visible; ++i) {  // uniform, which is quicker to draw and sums alike
        deviation[i] += draw_share * noise_[i] * std::sqrt(3.0) * random.uniform(-1.0, 1.0);
      }
      squares.row(k + 1) += deviation.head(visible).cwiseAbs2();
    }
  }
  const auto members = static_cast<double>(members_.size());
  const Matrix band = fit::student_95(members) / draw_share * (squares / members).cwiseSqrt();
  return band.array().isNaN().select(infinity, band);
}

// With Y a row for each member, of its whitened errors over each segment: log det(I + Y Y') / 2.
double Ensemble::information(const Trajectory& plan, bool parameters_alone) const {
  const Members& members = parameters_alone ? parameter_members_ : members_;
  const Nominal nominal(model_, plan);
  const Eigen::Index visible = noise_.size();
  const Vector unit =
      draw_share * std::sqrt(static_cast<double>(segment_ * std::ssize(members))) * noise_;
  Matrix errors = Matrix::Zero(std::ssize(members), (plan.steps() / segment_ + 1) * visible);
  Stepper stepper(model_.table());
  Vector controls;
  for (int j = 0; j < errors.rows(); ++j) {
    Vector deviation = Vector::Zero(nominal.run.states.cols());
    for (int k = 0; k < plan.steps(); ++k) {
      controls = plan.controls.row(k);
      nominal.advance(stepper, members[j], k, controls, deviation);
      errors.row(j).segment(k / segment_ * visible, visible) +=
          deviation.head(visible).cwiseQuotient(unit);
      deviation.head(visible).setZero();
    }
  }
  Matrix gain = Matrix::Identity(errors.rows(), errors.rows());
  base::add_outer_product(gain, errors, 1.0);
  const double nats = base::Cholesky(gain).log_determinant() / 2;
  return std::isfinite(nats) ? nats : 0.0;
}

}  // namespace etude::learn
