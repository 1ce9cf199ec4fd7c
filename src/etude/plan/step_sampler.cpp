#include "etude/plan/step_sampler.hpp"

#include <fmt/format.h>

#include <cmath>

#include "etude/base/interrupt.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/check_points.hpp"
#include "etude/problem/flow.hpp"
#include "etude/problem/graph.hpp"

namespace etude::plan {
namespace {

// No name of a user's has a space.
constexpr const char* elapsed_name = "elapsed share";
constexpr const char* substep_name = "substep's share";

/// In a window. A trajectory that fits in one is integrated only once under each scheme.
constexpr int most_steps = 8192;

std::pmr::memory_resource* heap() { return std::pmr::get_default_resource(); }

}  // namespace

StepSampler::StepSampler(const Problem& problem, const Expression& flow,
                         std::span<const Expression> slacks)
    : problem_(problem),
      flow_(flow),
      slacks_(slacks.begin(), slacks.end()),
      first_row_(static_cast<int>(problem.states.size() + problem.controls.size() +
                                  problem.signals.size())) {
  for (std::size_t i = 0; i < problem::FlowArguments(flow, flow.arguments()).starts.size(); ++i)
    names_.push_back(fmt::format("flow {}", i));
  for (const std::string& name : names_) problem_.signals.push_back({name});
  problem_.signals.insert(problem_.signals.end(), {{elapsed_name}, {substep_name}});
}

void StepSampler::compile() {
  const integrate::Family family = problem::scheme_of(flow_).family;
  for (const Code code : {Code::starts, Code::rk4, static_cast<Code>(family)}) function(code);
  if (!slacks_.empty()) function(Code::slacks);
  if (problem::is_automatic(flow_)) function(Code::rates);
}

const compile::Function& StepSampler::function(Code code) {
  const std::pair key(code, problem_.refinement.root_iterations);
  if (const auto found = functions_.find(key); found != functions_.end()) return found->second;

  const problem::FlowArguments flow(flow_, flow_.arguments());
  const Expression elapsed = Expression::named(elapsed_name);
  const Expression share = Expression::named(substep_name);
  std::vector<Expression> states;
  for (const std::string& name : names_) states.push_back(Expression::named(name));
  std::vector<Expression> outputs;
  if (code == Code::starts) {
    outputs.assign(flow.starts.begin(), flow.starts.end());
  } else if (code == Code::slacks) {
    states.resize(problem::moving_states(flow_));
    for (const Expression& slack : slacks_)
      outputs.push_back(problem::slack_within_step(problem_, slack, states, elapsed));
  } else if (code == Code::rates) {
    for (const Expression& rate : problem::rates_at(flow.rates, states, elapsed))
      outputs.push_back(flow.dt * rate);
  } else {
    const integrate::Scheme scheme{static_cast<integrate::Family>(code), 1};
    outputs = problem::states_after(problem::part_of(flow_, scheme, states, elapsed, share), 1.0);
  }
  const std::size_t columns = code == Code::rates ? names_.size() : 0;
  return functions_.try_emplace(key, problem_, outputs, std::span(names_).first(columns))
      .first->second;
}

// For the rates, it gives their Jacobian's entries, and the rates go where the starts did.
const math::Blocks& StepSampler::evaluate(Code code) {
  const compile::Function& compiled = function(code);
  const std::size_t rows = code == Code::rates    ? compiled.pattern().size()
                           : code == Code::slacks ? slacks_.size()
                                                  : names_.size();
  auto found = outputs_.find(code);
  if (found == outputs_.end() || found->second.rows() != static_cast<int>(rows)) {
    outputs_.erase(code);
    found = outputs_.try_emplace(code, static_cast<int>(rows), room_, heap()).first;
    found->second.zero(room_);
  }
  const math::Blocks& values = code == Code::rates ? outputs_.at(Code::starts) : found->second;
  compiled.differentiate(parameters_, count_, *points_, values, found->second);
  return found->second;
}

void StepSampler::fill(int row, double value) const {
  for (int k = 0; k < count_; k += math::simd_width) (*points_)[k][row] = math::splat(value);
}

void StepSampler::open(int first_step) {
  first_ = first_step;
  count_ = std::min(room_, trajectory_->steps() - first_);
  int row = 0;
  for (const Matrix* part : {&trajectory_->states, &trajectory_->controls, &trajectory_->signals}) {
    const auto columns = static_cast<int>(part->cols());
    if (columns > 0) points_->load(rows_of(*part).from(first_), count_, row, columns);
    row += columns;
  }
  points_->load({&trajectory_->time[first_], count_, 1}, count_, points_->rows() - 1, 1);
  passes_.clear();
  starts_ = values_at(Code::starts, {}, 0.0);
}

void StepSampler::each_window(const std::function<void(int)>& visit) {
  for (int first = 0; first < trajectory_->steps(); first += room_) {
    if (first != first_) open(first);
    visit(first);
  }
}

void StepSampler::go_to(const Matrix& at, double elapsed) {
  if (at.size() > 0) points_->load(rows_of(at), count_, first_row_, states());
  fill(first_row_ + states(), elapsed);
}

Matrix StepSampler::values_at(Code code, const Matrix& at, double elapsed) {
  Matrix values(count_, code == Code::slacks ? slacks_.size() : names_.size());
  if (values.size() == 0) return values;
  go_to(at, elapsed);
  evaluate(code).store(0, mutable_rows_of(values));
  return values;
}

void StepSampler::load(std::span<const double> parameters, const Trajectory& trajectory,
                       int root_iterations) {
  parameters_ = parameters;
  trajectory_ = &trajectory;
  problem_.refinement.root_iterations = root_iterations;
  first_ = -1;
  if (const int room = std::min(trajectory.steps(), most_steps); room > room_) {
    room_ = room;
    points_.emplace(first_row_ + states() + 3, room_, heap()).zero(room_);
    outputs_.clear();
  }
}

Matrix StepSampler::advance(Matrix at, integrate::Family family, double from, double to,
                            int substeps) {
  const int count = states();
  const double share = (to - from) / substeps;
  go_to(at, from);
  fill(first_row_ + count + 1, share);
  for (int i = 1; i <= substeps; ++i) {
    const math::Blocks& ends = evaluate(static_cast<Code>(family));
    for (int k = 0; k < count_; k += math::simd_width) {
      for (int state = 0; state < count; ++state)
        (*points_)[k][first_row_ + state] = ends[k][state];
    }
    fill(first_row_ + count, from + i * share);
  }
  points_->store(first_row_, mutable_rows_of(at));
  check_interrupt();
  return at;
}

const StepSampler::Pass& StepSampler::pass(integrate::Scheme scheme) {
  const auto [family, substeps] = scheme;
  const auto [found, is_new] = passes_.try_emplace({family, substeps});
  Pass& made = found->second;
  if (is_new && substeps % 2 == 0) {
    made.middles = advance(starts_, family, 0.0, 0.5, substeps / 2);
    made.ends = advance(made.middles, family, 0.5, 1.0, substeps / 2);
  } else if (is_new) {
    made.ends = advance(starts_, family, 0.0, 1.0, substeps);
  }
  return made;
}

void StepSampler::sample(integrate::Scheme scheme, int parts,
                         const std::function<void(const Matrix&, const Matrix&)>& visit) {
  const auto visit_at = [&](const Matrix& at, double elapsed) {
    visit(at, values_at(Code::slacks, at, elapsed));
  };
  const bool straight = scheme.family == integrate::Family::euler && scheme.substeps == 1;
  visit_at(starts_, 0.0);
  if (parts == 2 && !straight) {  // the pass that measures the error has these
    const Pass& doubled = pass({scheme.family, 2 * scheme.substeps});
    visit_at(doubled.middles, 0.5);
    return visit_at(doubled.ends, 1.0);
  }
  Matrix at = starts_;
  for (int part = 1; part <= parts; ++part) {
    const double elapsed = 1.0 * part / parts;
    at = straight ? starts_ + elapsed * (ends(scheme) - starts_)
                  : advance(std::move(at), scheme.family, (part - 1.0) / parts, elapsed,
                            (scheme.substeps + parts - 1) / parts);
    visit_at(at, elapsed);
  }
}

// Power iteration. The growth is averaged over the later products, which allows for a complex pair
// and for states in any units.
StepSampler::FastestMode StepSampler::fastest_mode() {
  constexpr int products = 16;
  constexpr int settling = 8;
  const math::Blocks* slopes = nullptr;
  const std::span<const Entry> pattern = function(Code::rates).pattern();
  Vector direction(names_.size());
  Vector product(names_.size());
  FastestMode fastest;
  for (int k = 0; k < trajectory_->steps(); ++k) {
    if (slopes == nullptr || k == first_ + count_) {
      if (k != first_) open(k);
      go_to(starts_, 0.0);
      slopes = &evaluate(Code::rates);
    }
    for (int i = 0; i < direction.size(); ++i) direction[i] = (i % 2 == 0 ? 1.0 : -1.0) / (i + 2);
    double growth = 1.0;
    bool keeps_direction = false;
    for (int n = 0; n < products && growth > 0; ++n) {
      product.setZero();
      for (int e = 0; const auto [row, column] : pattern)
        product[row] += (*slopes)(k - first_, e++) * direction[column];
      const double length = product.lpNorm<Eigen::Infinity>();
      keeps_direction = (product - length * direction).lpNorm<Eigen::Infinity>() < 0.1 * length;
      direction = product / length;
      if (n >= settling || !(length > 0)) growth *= length;
    }
    if (!std::isfinite(growth)) continue;
    const double rate = std::pow(growth, 1.0 / (products - settling));
    fastest = {std::max(fastest.rate, rate),
               std::max(fastest.growth, keeps_direction ? rate : 0.0)};
  }
  return fastest;
}

}  // namespace etude::plan
