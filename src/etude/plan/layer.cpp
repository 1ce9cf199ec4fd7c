#include "etude/plan/layer.hpp"

#include <fmt/format.h>
#include <tbb/enumerable_thread_specific.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>

#include "etude/base/error.hpp"
#include "etude/base/threads.hpp"
#include "etude/compile/load.hpp"
#include "etude/plan/accuracy.hpp"
#include "etude/plan/planner.hpp"
#include "etude/plan/task_formulas.hpp"
#include "etude/plan/views.hpp"
#include "etude/problem/hidden_states.hpp"
#include "etude/problem/names.hpp"
#include "etude/solve/adjoint.hpp"
#include "etude/solve/sensitivity.hpp"

namespace etude {
namespace plan {

/// A model and its adjoint under one refinement.
struct RefinedCode {
  Model model;
  std::shared_ptr<const AdjointTable> adjoint;
};

/// One thread's planners. A solution can be resumed only by one that is refined as it was.
class PlannerSet {
 public:
  explicit PlannerSet(const Model& model) : cold_(model) {}

  Plan solve(const Task& task, const SolveOptions& options) {
    last_ = &cold_;
    return cold_.solve(task, {.solver = options});
  }

  Plan resume(const Model& refined, std::span<const double> snapshot, const Task& task,
              const SolveOptions& options) {
    constexpr std::size_t most_kept = 4;
    const Refinement& refinement = refined.problem().refinement;
    const auto found = std::ranges::find(warm_, refinement, &Warm::first);
    if (found == warm_.end()) {
      warm_.emplace_front(refinement, Planner(refined));
    } else {
      warm_.splice(warm_.begin(), warm_, found);
    }
    if (warm_.size() > most_kept) warm_.pop_back();
    last_ = &warm_.front().second;
    last_->solver().restore(snapshot);
    Plan plan = last_->solve(task, {.solver = options, .warm = true});
    warm_.front().first = plan.refinement;
    return plan;
  }

  /// The one that holds the last plan.
  Solver& solver() { return last_->solver(); }

 private:
  using Warm = std::pair<Refinement, Planner>;
  Planner cold_;
  std::list<Warm> warm_;
  Planner* last_ = nullptr;
};

}  // namespace plan

namespace {

using plan::PlannerSet;
using plan::RefinedCode;

/// The solver leaves one of a slack and its multiplier within its tolerance of zero. The pair is
/// degenerate if the other is within this many times that.
constexpr double degenerate_tolerances = 100.0;

void require_shape(const char* what, const Matrix& given, Eigen::Index rows, Eigen::Index columns) {
  if (given.rows() == rows && given.cols() == columns) return;
  throw InputError(fmt::format("{}: must have the shape ({}, {}), but has the shape ({}, {})", what,
                               rows, columns, given.rows(), given.cols()));
}

std::span<double> whole_span(Vector& vector) {
  return {vector.data(), static_cast<std::size_t>(vector.size())};
}

}  // namespace

/// A converged solve: enough to set out from, and to differentiate.
struct Layer::Item {
  const RefinedCode* code = nullptr;
  Vector parameters;
  std::pmr::vector<double> snapshot;
  std::optional<solve::Adjoint> adjoint;
};

class Layer::Batches {
 public:
  Batches(const Problem& problem, std::vector<std::string> names, double tolerance)
      : model_(problem),
        names_(std::move(names)),
        indices_(indices_of(model_, names_)),
        formulas_(model_, names_),
        options_{.tolerance = tolerance,
                 .max_violation = std::min(tolerance, SolveOptions{}.max_violation)},
        start_(make_start(model_.problem())),
        visible_(problem::visible_count(model_.problem())),
        steps_(model_.problem().steps),
        planners_(model_) {
    if (!(tolerance > 0.0)) throw InputError("tolerance: must be above 0");
    code_for(model_.problem().refinement);
  }

  Plans forward(const Inputs& inputs, const Plans* earlier) {
    const ModelTable& table = model_.table();
    const Eigen::Index count = inputs.starts.rows();
    Plans plans;
    plans.moving_signals = inputs.signals.cols() > table.signals;
    require_shape("starts", inputs.starts, count, visible_);
    require_shape("values", inputs.values, count, std::ssize(names_));
    require_shape("signals", inputs.signals, count, signal_rows(plans) * table.signals);
    plans.states = Matrix::Zero(count, (steps_ + 1) * visible_);
    plans.controls = Matrix::Zero(count, steps_ * table.controls);
    plans.validity.assign(count, Validity::unsolved);
    plans.messages.resize(count);
    plans.items.resize(count);
    const bool warm = earlier != nullptr && std::ssize(earlier->items) == count;
    parallel_for(count, [&](std::size_t i) {
      solve_item(inputs, static_cast<Eigen::Index>(i), warm ? earlier->items[i].get() : nullptr,
                 plans);
    });
    return plans;
  }

  Inputs backward(Plans& plans, const Matrix& by_states, const Matrix& by_controls) const {
    const Eigen::Index count = plans.states.rows();
    require_shape("the gradient by the states", by_states, count, plans.states.cols());
    require_shape("the gradient by the controls", by_controls, count, plans.controls.cols());
    Inputs result;
    result.starts = Matrix::Zero(count, visible_);
    result.values = Matrix::Zero(count, std::ssize(names_));
    result.signals = Matrix::Zero(count, signal_rows(plans) * model_.table().signals);
    parallel_for(count, [&](std::size_t i) {
      if (plans.validity[i] > Validity::degenerate) return;
      const auto row = static_cast<Eigen::Index>(i);
      Matrix states = Matrix::Zero(steps_ + 1, model_.table().states);
      states.leftCols(visible_) =
          Eigen::Map<const Matrix>(by_states.row(row).data(), steps_ + 1, visible_);
      plans.items[i]->adjoint->sweep(
          rows_of(states),
          {by_controls.row(row).data(), static_cast<int>(steps_), model_.table().controls});
      read_gradient(*plans.items[i], row, plans.moving_signals, result);
    });
    return result;
  }

 private:
  static std::vector<int> indices_of(const Model& model, std::span<const std::string> names) {
    std::vector<std::string> known = compile::parameter_names(model.problem());
    known.erase(known.begin());  // dt
    std::vector<int> indices;
    for (const std::string& name : names) {
      if (std::ranges::count(known, name) == 0)
        throw InputError(problem::unknown_name("parameter, signal or cost weight", name, known));
      if (std::ranges::count(known, name) > 1)
        throw InputError(fmt::format("'{}' names both a cost term and a value; rename one", name));
      if (std::ranges::count(names, name) > 1)
        throw InputError(fmt::format("'{}' is named twice among the values to learn", name));
      indices.push_back(model.parameter_index(name));
    }
    return indices;
  }

  [[nodiscard]] Eigen::Index signal_rows(const Plans& plans) const {
    return plans.moving_signals ? steps_ + 1 : 1;
  }

  const RefinedCode& code_for(const Refinement& refinement) {
    const std::scoped_lock lock(mutex_);
    for (const RefinedCode& code : codes_) {
      if (code.model.problem().refinement == refinement) return code;
    }
    Model model = with_refinement(model_, refinement);
    auto adjoint = compile::load_adjoint(model.problem(), indices_);
    return codes_.emplace_back(RefinedCode{std::move(model), std::move(adjoint)});
  }

  [[nodiscard]] Validity validity_of(const solve::Adjoint& adjoint) const {
    if (!adjoint.is_strict_minimum()) return Validity::singular;
    const bool decided =
        adjoint.complementarity_margin() > degenerate_tolerances * options_.tolerance;
    return decided ? Validity::valid : Validity::degenerate;
  }

  void solve_item(const Inputs& inputs, Eigen::Index row, const Item* earlier, Plans& plans) {
    const ModelTable& table = model_.table();
    const Eigen::Index variables = table.states + table.controls;
    auto item = std::make_shared<Item>();
    item->parameters = vector_of(model_.parameters());
    for (int i = 0; i < std::ssize(indices_); ++i)
      item->parameters[indices_[i]] = inputs.values(row, i);
    Vector numbers = formulas_.values(span_of(item->parameters));
    numbers.segment(2 * variables, visible_) = inputs.starts.row(row);
    if (!inputs.starts.row(row).allFinite() || !inputs.values.row(row).allFinite() ||
        !inputs.signals.row(row).allFinite()) {
      plans.messages[row] = "an input is not finite";
      return;
    }
    if (!(numbers.head(variables).array() <= numbers.segment(variables, variables).array()).all()) {
      plans.messages[row] = "a lower bound is above its upper bound";
      return;
    }
    Task task = model_.task(start_);
    task.parameters = span_of(item->parameters);
    task.lower = one_row(span_of(numbers).first(variables));
    task.upper = one_row(span_of(numbers).subspan(variables, variables));
    task.start = span_of(numbers).last(table.states);
    task.signals = {inputs.signals.row(row).data(), static_cast<int>(signal_rows(plans)),
                    table.signals};

    PlannerSet& planners = planners_.local();
    Plan plan;
    if (earlier != nullptr)
      plan = planners.resume(earlier->code->model, earlier->snapshot, task, options_);
    if (earlier == nullptr || plan.summary.status != Status::converged)
      plan = planners.solve(task, options_);
    const auto store = [](const auto& values, double* to) {
      Eigen::Map<Matrix>(to, values.rows(), values.cols()) =
          values.array().isFinite().select(values, 0.0);
    };
    store(plan.trajectory.states.leftCols(visible_), plans.states.row(row).data());
    store(plan.trajectory.controls, plans.controls.row(row).data());
    plans.messages[row] = plan.message;
    if (plan.summary.status != Status::converged) return;

    item->code = &code_for(plan.refinement);
    planners.solver().save(item->snapshot);
    const solve::Sensitivity& optimum = planners.solver().factorised(task);
    plans.validity[row] = validity_of(item->adjoint.emplace(item->code->model.table(), optimum,
                                                            std::pmr::get_default_resource()));
    if (plans.validity[row] == Validity::valid) {
      const auto steps = static_cast<int>(steps_);
      optimum.polish({plans.states.row(row).data(), steps + 1, static_cast<int>(visible_)},
                     {plans.controls.row(row).data(), steps, table.controls});
    }
    plans.items[row] = std::move(item);
  }

  void read_gradient(const Item& item, Eigen::Index row, bool moving_signals,
                     Inputs& result) const {
    const ModelTable& table = model_.table();
    const std::size_t variables = table.states + table.controls;
    Vector numbers = Vector::Zero(static_cast<Eigen::Index>(2 * variables) + table.states);
    Vector values(std::ssize(names_));
    Matrix signals(steps_ + 1, table.signals);
    const std::span<double> all = whole_span(numbers);
    item.adjoint->by_start(all.last(table.states));
    item.adjoint->by_inputs(*item.code->adjoint, span_of(item.parameters), whole_span(values),
                            mutable_rows_of(signals));
    if (formulas_.any()) {
      item.adjoint->by_bounds(all.first(variables), all.subspan(variables, variables));
      values += formulas_.pull_back(span_of(item.parameters), numbers);
    }
    result.starts.row(row) = numbers.tail(table.states).head(visible_);
    result.values.row(row) = values;
    if (moving_signals) {
      result.signals.row(row) =
          Eigen::Map<const Eigen::RowVectorXd>(signals.data(), signals.size());
    } else {
      result.signals.row(row) = signals.colwise().sum();
    }
  }

  Model model_;
  std::vector<std::string> names_;
  std::vector<int> indices_;  ///< of the names, among the model's parameters
  plan::TaskFormulas formulas_;
  SolveOptions options_;
  Start start_;
  Eigen::Index visible_;
  Eigen::Index steps_;
  tbb::enumerable_thread_specific<PlannerSet> planners_;
  std::mutex mutex_;
  std::list<RefinedCode> codes_;
};

const char* to_string(Validity validity) {
  constexpr std::array names{"valid", "degenerate", "singular", "unsolved"};
  return names.at(static_cast<std::size_t>(validity));
}

Layer::Layer(const Problem& problem, std::vector<std::string> names, double tolerance)
    : batches_(std::make_unique<Batches>(problem, std::move(names), tolerance)) {}

Layer::~Layer() = default;

Layer::Plans Layer::forward(const Inputs& inputs, const Plans* earlier) const {
  return batches_->forward(inputs, earlier);
}

Layer::Inputs Layer::backward(Plans& plans, const Matrix& by_states,
                              const Matrix& by_controls) const {
  return batches_->backward(plans, by_states, by_controls);
}

}  // namespace etude
