#include "etude/learn/predictor.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "etude/learn/runs.hpp"
#include "etude/problem/transform.hpp"

namespace etude {
namespace {

constexpr int register_width = 8;

/// `to.row(target) += factor * from.row(source)`, for rows of whole registers.
[[gnu::always_inline]] inline void add_row(Matrix& to, int target, double factor,
                                           const Matrix& from, int source) {
  using Chunk = Eigen::Array<double, register_width, 1>;
  double* out = &to(target, 0);
  const double* in = &from(source, 0);
  for (Eigen::Index i = 0, width = to.cols(); i < width; i += register_width) {
    Eigen::Map<Chunk>(out + i) += factor * Eigen::Map<const Chunk>(in + i);
  }
}

Blocks blocks(int rows, const Predictor& predictor) {
  return {rows, predictor.stretch(), std::pmr::get_default_resource()};
}

}  // namespace

Predictor::Predictor(Structure structure)
    : structure_(std::move(structure)), model_(structure_.problem) {
  const Problem& problem = model_.problem();
  const std::vector<Coefficient>& coefficients = structure_.coefficients;
  start_ = make_start(problem).states;
  start_by_coefficient_.setZero(std::ssize(coefficients), states());
  for (int c = 0; c < std::ssize(coefficients); ++c) {
    places_.push_back(model_.parameter_index(coefficients[c].name));
    const auto state = std::ranges::find(problem.states, coefficients[c].start_of);
    if (state != problem.states.end()) start_by_coefficient_(c, state - problem.states.begin()) = 1;
  }
  const std::vector<Expression> next = next_states(problem);
  for (const bool residual : {false, true}) {
    std::vector<std::string> names;
    std::vector<int> indices;
    for (int c = 0; c < std::ssize(coefficients); ++c) {
      if (structure_.groups[coefficients[c].group].residual != residual) continue;
      names.push_back(coefficients[c].name);
      indices.push_back(c);
    }
    if (names.empty()) continue;
    Part part{Function(problem, next, names), {}, residual};
    for (const Entry& entry : part.function.pattern()) {
      part.entries.push_back({entry.row, indices[entry.column]});
    }
    parts_.push_back(std::move(part));
  }
}

int Predictor::stretch() const { return std::clamp(model_.problem().steps / 30, 2, 64); }

Predictor::Setting Predictor::at(const Vector& values) const {
  Setting setting{{model_.parameters().begin(), model_.parameters().end()}, start_};
  for (int c = 0; c < values.size(); ++c) {
    setting.parameters[places_[c]] = values[c];
    if (!structure_.coefficients[c].start_of.empty()) {
      setting.start += values[c] * start_by_coefficient_.row(c).transpose();
    }
  }
  return setting;
}

Stretch::Stretch(const Predictor& predictor, const Predictor::Setting& setting)
    : predictor_(&predictor),
      setting_(&setting),
      stepper_(predictor.model().table()),
      variables_(blocks(predictor.states() + predictor.model().table().controls, predictor)),
      context_(blocks(predictor.model().table().signals + 1, predictor)),
      slopes_(blocks(predictor.model().table().dynamics.jacobian.size, predictor)) {
  variables_.zero(predictor.stretch());
  context_.zero(predictor.stretch());
  const ModelTable& table = predictor.model().table();
  const int outputs = predictor.states() + predictor.visible();
  const int width = (outputs + register_width - 1) / register_width * register_width;
  points_.resize(predictor.stretch(), table.states + table.controls + table.signals + 1);
  by_start.resize(table.states, width);
  by_push.resize(predictor.visible(), width);
  by_state_.assign(predictor.stretch(), by_start);
}

void Stretch::simulate(const Trajectory& run, int first, int steps, const Vector& start) {
  const int visible = predictor_->visible();
  steps_ = steps;
  end = start;
  error.setZero(visible);
  samples.setZero(visible);
  for (int k = 0; k < steps; ++k) {
    const int sample = first + k;
    const Point point{span_of(end), rows_of(run.controls)[sample], signals_at(run, sample),
                      run.time[sample]};
    double* place = &points_(k, 0);
    for (const auto part : {point.states, point.controls, point.signals}) {
      place = std::ranges::copy(part, place).out;
    }
    *place = point.time;
    end = vector_of(stepper_.next(setting_->parameters, point));
    for (int i = 0; i < visible; ++i) {
      if (std::isnan(run.states(sample + 1, i))) continue;
      error[i] += run.states(sample + 1, i) - end[i];
      samples[i] += 1.0;
    }
  }
  error.array() /= samples.array().max(1.0);
  sweep_back(run, first);
}

void Stretch::sweep_back(const Trajectory& run, int first) {
  const int states = predictor_->states();
  const int visible = predictor_->visible();
  const DynamicsTable& dynamics = predictor_->model().table().dynamics;
  for (int k = 0; k < steps_; ++k) {
    for (int i = 0; i < variables_.rows(); ++i) variables_(k, i) = points_(k, i);
    for (int i = 0; i < context_.rows(); ++i) context_(k, i) = points_(k, variables_.rows() + i);
  }
  const std::array<const Lanes*, 2> inputs{variables_.data(), context_.data()};
  Lanes* const output = slopes_.data();
  dynamics.derivatives(setting_->parameters.data(), steps_, inputs.data(), &output);

  by_push.setZero();
  by_state_[steps_ - 1].setIdentity();
  for (int k = steps_ - 1; k >= 0; --k) {
    Matrix& after = by_state_[k];
    for (int i = 0; i < visible; ++i) {
      if (!std::isnan(run.states(first + k + 1, i))) after(i, states + i) += 1 / samples[i];
      add_row(by_push, i, 1.0, after, i);
    }
    Matrix& before = k > 0 ? by_state_[k - 1] : by_start;
    before.setZero();
    for (int e = 0; e < dynamics.jacobian.size; ++e) {
      const Entry entry = dynamics.jacobian.entries[e];
      if (entry.column < states) add_row(before, entry.column, slopes_(k, e), after, entry.row);
    }
  }
}

void Stretch::add_by_coefficient(Matrix& derivative) {
  constexpr int residual_samples = 4;
  for (const Predictor::Part& part : predictor_->parts_) {
    const int count = part.residual ? std::min(steps_, residual_samples) : steps_;
    const auto edge = [&](int piece) { return piece * steps_ / count; };
    chosen_points_.resize(count, points_.cols());
    for (int piece = 0; piece < count; ++piece) {
      chosen_points_.row(piece) = (points_.row((edge(piece) + edge(piece + 1) - 1) / 2) +
                                   points_.row((edge(piece) + edge(piece + 1)) / 2)) /
                                  2;
    }
    part.function.evaluate(setting_->parameters, chosen_points_, values_, &entries_);
    for (int piece = 0; piece < count; ++piece) {
      summed_ = by_state_[edge(piece)];
      for (int k = edge(piece) + 1; k < edge(piece + 1); ++k) summed_ += by_state_[k];
      for (int e = 0; e < std::ssize(part.entries); ++e) {
        add_row(derivative, part.entries[e].column, entries_(piece, e), summed_,
                part.entries[e].row);
      }
    }
  }
}

}  // namespace etude
