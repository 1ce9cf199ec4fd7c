#include "etude/compile/generate.hpp"

#include <algorithm>

#include "etude/base/error.hpp"
#include "etude/compile/equations.hpp"
#include "etude/compile/gauss_newton.hpp"
#include "etude/compile/parameters.hpp"
#include "etude/problem/tangents.hpp"

namespace etude::compile {
namespace {

int size_of(const auto& list) { return static_cast<int>(list.size()); }

template <class List>
List joined(List first, const List& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

SparseMatrix lower_triangle(const SparseMatrix& matrix) {
  SparseMatrix lower;
  for (std::size_t e = 0; e < matrix.entries.size(); ++e) {
    if (matrix.entries[e].row < matrix.entries[e].column) continue;
    lower.entries.push_back(matrix.entries[e]);
    lower.values.push_back(matrix.values[e]);
  }
  return lower;
}

/// The matrix with a zero at each of `entries` that it lacks. They include its own.
SparseMatrix padded(Graph& graph, const SparseMatrix& matrix, std::span<const Entry> entries) {
  SparseMatrix result{{entries.begin(), entries.end()},
                      Values(entries.size(), graph.constant(0.0))};
  const auto order = [](const Entry& entry) { return std::pair(entry.column, entry.row); };
  for (std::size_t e = 0; e < matrix.entries.size(); ++e) {
    const auto place = std::ranges::lower_bound(entries, order(matrix.entries[e]), {}, order);
    if (place == entries.end() || order(*place) != order(matrix.entries[e])) {
      throw Error("smoothing a kink has lost a derivative");
    }
    result.values[place - entries.begin()] = matrix.values[e];
  }
  return result;
}

/// The entries of a stage's Hessian, gathered from the matrices that are summed into it.
class HessianLayout {
 public:
  explicit HessianLayout(int size)
      : size_(size), places_(static_cast<std::size_t>(size) * size, -1) {}

  void include(const Entry& entry) { places_[entry.column * size_ + entry.row] = 0; }
  void include(std::span<const Entry> entries) {
    for (const Entry& entry : entries) include(entry);
  }

  std::vector<Entry> close() {
    std::vector<Entry> entries;
    for (int at = 0; at < size_of(places_); ++at) {
      if (places_[at] < 0) continue;
      places_[at] = entries_++;
      entries.push_back({at % size_, at / size_});
    }
    return entries;
  }

  /// An entry outside the layout is one whose terms cancel.
  [[nodiscard]] Values spread(Graph& graph, const SparseMatrix& part) const {
    Values values(entries_, graph.constant(0.0));
    for (std::size_t e = 0; e < part.entries.size(); ++e) {
      const int place = places_[part.entries[e].column * size_ + part.entries[e].row];
      if (place >= 0) values[place] = part.values[e];
    }
    return values;
  }

 private:
  int size_;
  int entries_ = 0;
  std::vector<int> places_;
};

/// The cost and the rules of the steps before the end, or of the end.
struct StageFormulas {
  Values z;
  Value cost;
  Values rules;
  std::vector<RuleInfo> rule_info;
  Values duals;
};

/// Equations read a smoothing's inputs as further signals.
Problem with_signals(Problem problem, const std::vector<std::string>& names) {
  for (const std::string& name : names) problem.signals.push_back({name});
  return problem;
}

/// A chained flow's Hessian is symmetric only if a value and its tangent hold the same variables,
/// which they do not of parameters. So derivatives by those go without tangents.
std::vector<Expression> expressions_in(const Formulas& formulas, bool smoothed,
                                       bool by_parameters) {
  const std::vector<Expression> all =
      smoothed ? joined(formulas.smoothing->formulas, formulas.smoothing->arguments)
               : formulas.all();
  return by_parameters ? problem::without_tangents(all) : all;
}

/// A model's formulas in a graph: the exact ones, or the smoothed ones and their kinks' arguments.
struct ModelEquations : Equations {
  ModelEquations(const Problem& problem, const Formulas& formulas, bool smoothed,
                 const std::vector<std::string>& parameters_differentiated = {})
      : Equations(smoothed ? with_signals(problem, formulas.smoothing->inputs) : problem,
                  expressions_in(formulas, smoothed, !parameters_differentiated.empty()),
                  joined(joined(problem.states, problem.controls), parameters_differentiated)),
        smoothing(context.begin() + size_of(problem.signals), context.end() - 1),
        costates(graph.variables(states.size(), true)) {
    context.erase(context.begin() + size_of(problem.signals), context.end() - 1);
    auto rest = values.begin();
    for (const auto& [list, size] : {std::pair(&next, size_of(formulas.next)),
                                     {&readings, size_of(formulas.readings)},
                                     {&rows, size_of(formulas.rows)}}) {
      list->assign(rest, rest + size);
      rest += size;
    }
    kink_arguments.assign(rest, values.end());
    const int first_weight = size_of(problem.parameters) + 1;
    for (int i = 0; i < size_of(problem.running_cost) + size_of(problem.terminal_cost); ++i) {
      readings[i] = parameters[first_weight + i] * readings[i];
    }
    path = stage_formulas(problem, formulas, false);
    end = stage_formulas(problem, formulas, true);
  }

  StageFormulas stage_formulas(const Problem& problem, const Formulas& formulas, bool is_end) {
    const int running = size_of(problem.running_cost);
    const int terms = running + size_of(problem.terminal_cost);
    const int path_rules = size_of(problem.path_constraints);
    StageFormulas stage{is_end ? states : joined(states, controls), graph.constant(0.0)};
    for (int i = is_end ? running : 0; i < (is_end ? terms : running); ++i) {
      stage.cost = stage.cost + readings[i];
    }
    for (int i = 0; i < size_of(rows); ++i) {
      const RuleInfo& info = formulas.row_info[i];
      if (is_end ? !info.on_states_alone : info.rule >= path_rules) continue;
      stage.rules.push_back(rows[i]);
      stage.rule_info.push_back(info);
    }
    stage.duals = graph.variables(stage.rules.size(), true);
    return stage;
  }

  /// A kernel's inputs: a stage's variables, the context, `more`, and any smoothing.
  [[nodiscard]] std::vector<KernelInput> inputs(const StageFormulas& stage,
                                                const std::vector<KernelInput>& more = {}) const {
    std::vector<KernelInput> list = joined<std::vector<KernelInput>>({{stage.z}, {context}}, more);
    if (!smoothing.empty()) list.push_back({smoothing});
    return list;
  }

  SparseMatrix lower_hessian(Value scalar, const Values& z) {
    return lower_triangle(second_derivatives(scalar, z, seeds_of(z)));
  }

  SparseMatrix dynamics_hessian() { return lower_hessian(dot(graph, costates, next), path.z); }

  /// Adds a Hessian that is weighted by `multipliers` to a stage's.
  Routine adding_routine(const StageFormulas& stage, const Values& multipliers,
                         const SparseMatrix& part, const HessianLayout& layout) {
    return routine({inputs(stage, {{multipliers}}), {{layout.spread(graph, part), true}}}, 2);
  }

  Values smoothing;
  Values costates;
  Values next;
  Values readings;
  Values rows;
  Values kink_arguments;
  StageFormulas path;
  StageFormulas end;
};

/// Completes and closes `layout`. The code has the patterns of `like`, if that is given.
StageCode stage_code(ModelEquations& model, const StageFormulas& stage, HessianLayout& layout,
                     const StageCode* like = nullptr) {
  Graph& graph = model.graph;
  const CompositeCost composite(model.holds_flow({&stage.cost, 1}) ? graph.constant(0.0)
                                                                   : stage.cost);
  const SparseMatrix cost_hessian = composite ? lower_triangle(composite.gauss_newton(stage.z))
                                              : model.lower_hessian(stage.cost, stage.z);
  SparseMatrix rule_hessian = model.lower_hessian(
      composite.weighted_inner() - dot(graph, stage.duals, stage.rules), stage.z);
  const Value cost_scale = graph.variable(false);
  if (composite) rule_hessian.values = composite.with_weights(rule_hessian.values, cost_scale);
  SparseMatrix gradients = model.jacobian(stage.rules, seeds_of(stage.z)).transposed();
  if (like != nullptr) {
    gradients = padded(graph, gradients, like->rule_gradients);
    layout.include(like->hessian);
  } else {
    layout.include(cost_hessian.entries);
    layout.include(rule_hessian.entries);
  }
  for (int j = 0; j < size_of(stage.z); ++j) layout.include({j, j});
  for (auto a = gradients.entries.begin(); a != gradients.entries.end(); ++a) {
    for (auto b = a; b != gradients.entries.end() && b->column == a->column; ++b) {
      layout.include({b->row, a->row});
    }
  }
  StageCode code{size_of(stage.z), stage.rule_info, gradients.entries, layout.close()};
  const std::vector<KernelInput> inputs = model.inputs(stage);
  code.values = model.routine({inputs, {{{stage.cost}}, {stage.rules}}}, 0);
  code.derivatives = model.routine({inputs,
                                    {{model.gradient(stage.cost, stage.z)},
                                     {layout.spread(graph, cost_hessian)},
                                     {gradients.values}}},
                                   2);
  if (!rule_hessian.entries.empty()) {
    const std::vector<KernelInput> all{
        {stage.z}, {model.context}, {stage.duals}, {model.smoothing}, {{cost_scale}, true}};
    code.curvature = model.routine({composite ? all : model.inputs(stage, {{stage.duals}}),
                                    {{layout.spread(graph, rule_hessian), true}}},
                                   2);
  }
  return code;
}

CurvatureCode curvature_code(ModelEquations& model, const SparseMatrix& jacobian,
                             const HessianLayout& layout) {
  // Second derivatives of this many operations take about as long as the rest of an iteration.
  // They take more than the first do, so those can show it without them being made.
  constexpr std::size_t costly_operations = 2000;
  if (!model.is_chained() && step_operations(jacobian.values) <= costly_operations) {
    const SparseMatrix hessian = model.dynamics_hessian();
    if (step_operations(hessian.values) <= costly_operations) {
      return {model.adding_routine(model.path, model.costates, hessian, layout)};
    }
  }
  return {.costly = true};
}

HessianLayout end_layout(int states) {
  HessianLayout dense(states);  // a task may add any quadratic at the end
  for (int i = 0; i < states; ++i) {
    for (int j = 0; j <= i; ++j) dense.include({i, j});
  }
  return dense;
}

RiccatiStructure riccati_structure(const ModelEquations& model, const SparseMatrix& jacobian,
                                   const std::vector<Entry>& hessian) {
  RiccatiStructure structure{
      size_of(model.states), size_of(model.controls), jacobian.entries, {}, hessian};
  for (const Value entry : jacobian.values) {
    structure.constants.push_back(entry.is_constant() ? std::optional(entry.node().constant())
                                                      : std::nullopt);
  }
  return structure;
}

Routine arguments_routine(ModelEquations& model, std::span<const KinkInfo> kinks, bool is_end) {
  Values arguments = model.kink_arguments;
  for (const KinkInfo& kink : kinks) {
    if (is_end ? kink.in_end : kink.in_path) continue;
    std::fill_n(arguments.begin() + kink.first_argument, kink.size, model.graph.constant(0.0));
  }
  return model.routine({model.inputs(is_end ? model.end : model.path), {{arguments}}}, 0);
}

/// Smoothing only adds derivatives, so its patterns serve the exact formulas too. `curved` is
/// the pattern of the exact dynamics' Hessian. Where they have kinks, this sets `riccati`.
KinkCode kink_code(const Problem& problem, const Formulas& formulas, std::span<const Entry> curved,
                   std::optional<RiccatiStructure>& riccati) {
  ModelEquations model(problem, formulas, true);
  const std::vector<KinkInfo>& kinks = formulas.smoothing->kinks;
  const Values& z = model.path.z;
  KinkCode code{.path_arguments = arguments_routine(model, kinks, false),
                .end_arguments = arguments_routine(model, kinks, true)};
  HessianLayout layout(size_of(z));
  layout.include(curved);
  std::optional<SparseMatrix> jacobian;
  if (std::ranges::any_of(kinks, &KinkInfo::in_dynamics)) {
    jacobian = model.jacobian(model.next, seeds_of(z));
    layout.include(model.hessian_pattern(*jacobian, z));
  }
  code.path = stage_code(model, model.path, layout);
  HessianLayout dense = end_layout(size_of(model.states));
  code.end = stage_code(model, model.end, dense);
  if (!jacobian) return code;
  code.dynamics = model.routine({model.inputs(model.path), {{model.next}}}, 0);
  code.jacobian = model.routine({model.inputs(model.path), {{jacobian->values}}}, 1);
  code.curvature = curvature_code(model, *jacobian, layout);
  riccati = riccati_structure(model, *jacobian, code.path.hessian);
  return code;
}

SolverCode solver_code(const Problem& problem, const Formulas& formulas, ModelEquations& model,
                       const SparseMatrix& jacobian) {
  SolverCode code{model.routine({model.inputs(model.path), {{model.next}}}, 0)};
  const std::vector<Entry> curved = model.hessian_pattern(jacobian, model.path.z);
  std::optional<RiccatiStructure> riccati;
  if (formulas.smoothing) code.kinks = kink_code(problem, formulas, curved, riccati);
  HessianLayout layout(size_of(model.path.z));
  layout.include(curved);
  code.path = stage_code(model, model.path, layout, code.kinks ? &code.kinks->path : nullptr);
  if (!curved.empty()) code.curvature = curvature_code(model, jacobian, layout);
  HessianLayout dense = end_layout(size_of(model.states));
  code.end = stage_code(model, model.end, dense, code.kinks ? &code.kinks->end : nullptr);
  code.riccati = riccati ? *riccati : riccati_structure(model, jacobian, code.path.hessian);
  code.constant_jacobian =
      !riccati && !model.is_chained() && std::ranges::none_of(jacobian.values, &Value::is_wide);
  return code;
}

}  // namespace

ModelCode generate_model(const Problem& problem, const Formulas& formulas, bool solver) {
  ModelEquations model(problem, formulas, false);
  const Values& z = model.path.z;
  const std::vector<KernelInput> point{{joined(z, model.context)}};
  ModelCode code{
      {size_of(problem.states), size_of(problem.controls), size_of(problem.signals),
       size_of(problem.path_constraints), size_of(problem.terminal_constraints),
       size_of(problem.running_cost), size_of(problem.terminal_cost), size_of(problem.stops)},
      model.routine({point, {{model.next}}, true}, 0),
      model.routine({point, {{model.readings}}, true}, 0)};
  SparseMatrix jacobian = model.jacobian(model.next, seeds_of(z));
  if (solver) {
    code.solver = solver_code(problem, formulas, model, jacobian);
    jacobian = padded(model.graph, jacobian, code.solver->riccati.jacobian);
  }
  code.jacobian = jacobian.entries;
  code.derivatives = model.routine({model.inputs(model.path), {{jacobian.values}}}, 1);
  return code;
}

Routine generate_curvature(const Problem& problem, const Formulas& formulas,
                           std::span<const Entry> hessian, bool smoothed) {
  ModelEquations model(problem, formulas, smoothed);
  HessianLayout layout(size_of(model.path.z));
  layout.include(hessian);
  layout.close();
  return model.adding_routine(model.path, model.costates, model.dynamics_hessian(), layout);
}

ChangeCode generate_change(const Problem& problem, const Formulas& formulas) {
  const std::vector<std::string> names = parameter_names(problem);
  ModelEquations model(problem, formulas, formulas.smoothing.has_value(), names);
  Graph& graph = model.graph;
  const Values direction = graph.variables(names.size(), false);
  const std::vector<Seed> seeds =
      seeds_along(std::span(model.parameters).first(names.size()), direction);
  const bool integrates = std::ranges::any_of(
      in_dependency_order(std::span(formulas.readings).first(problem.running_cost.size())),
      [](const Expression& node) { return node.op() == Op::flow; });
  const auto routine = [&](const StageFormulas& stage, const Values& next) {
    const Value constraints =
        dot(graph, next, model.costates) - dot(graph, stage.duals, stage.rules);
    std::vector<KernelOutput> outputs;
    // A routine has the flow's curvature for one scalar alone.
    const bool summed = integrates && model.is_chained();
    for (const Value scalar : {summed ? graph.constant(0.0) : stage.cost,
                               summed ? stage.cost + constraints : constraints}) {
      outputs.push_back(
          {model.second_derivatives(scalar, stage.z, seeds).dense_column(graph, stage.z.size())});
    }
    for (const Values& values : {stage.rules, next}) {
      outputs.push_back({model.jacobian(values, seeds).dense_column(graph, values.size())});
    }
    return model.routine(
        {model.inputs(stage, {{stage.duals}, {model.costates}, {direction, true}}), outputs}, 2);
  };
  return {size_of(names), routine(model.path, model.next), routine(model.end, {})};
}

AdjointCode generate_adjoint(const Problem& problem, const Formulas& formulas,
                             std::span<const int> parameters) {
  const std::vector<std::string> all = parameter_names(problem);
  std::vector<std::string> names;
  for (const int index : parameters) names.push_back(all[index]);
  for (const Signal& signal : problem.signals) names.push_back(signal.name);
  ModelEquations model(problem, formulas, formulas.smoothing.has_value(), names);
  Graph& graph = model.graph;
  Values by;
  for (const int index : parameters) by.push_back(model.parameters[index]);
  by.insert(by.end(), model.context.begin(), model.context.end() - 1);
  const Values costate_step = graph.variables(model.costates.size(), true);
  const auto routine = [&](const StageFormulas& stage, const Values& next) {
    const auto constraints = [&](const Values& costates, const Values& duals) {
      return dot(graph, next, costates) - dot(graph, duals, stage.rules);
    };
    const Values step = graph.variables(stage.z.size(), true);
    const Values dual_step = graph.variables(stage.duals.size(), true);
    const Value lagrangian = stage.cost + constraints(model.costates, stage.duals);
    Values rows = model.second_derivatives(lagrangian, by, seeds_along(stage.z, step))
                      .dense_column(graph, by.size());
    const Values linear = model.gradient(constraints(costate_step, dual_step), by);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = rows[i] + linear[i];
    const std::vector<KernelInput> more{
        {stage.duals}, {model.costates}, {step}, {dual_step}, {costate_step}};
    return model.routine({model.inputs(stage, more), {{rows}}}, 2);
  };
  AdjointCode code;
  code.path = routine(model.path, model.next);
  code.end = routine(model.end, {});
  return code;
}

FunctionCode generate_function(const Problem& problem, std::span<const Expression> resolved,
                               std::span<const std::string> with_respect_to) {
  const Equations equations(problem, resolved, with_respect_to);
  const Values& values = equations.values;
  const std::vector<KernelInput> point{
      {joined(joined(equations.states, equations.controls), equations.context)}};
  FunctionCode code{size_of(values), {}, equations.routine({point, {{values}}}, 0)};
  const SparseMatrix jacobian = equations.jacobian(values, seeds_of(equations.by));
  code.jacobian = jacobian.entries;
  if (!jacobian.entries.empty()) {
    code.derivatives = equations.routine({point, {{values}, {jacobian.values}}}, 1);
  }
  return code;
}

}  // namespace etude::compile
