#include "etude/compile/generate.hpp"

#include <algorithm>

#include "etude/compile/equations.hpp"
#include "etude/compile/parameters.hpp"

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

/// A model's formulas in a graph.
struct ModelEquations : Equations {
  ModelEquations(const Problem& problem, const Formulas& formulas,
                 const std::vector<std::string>& parameters_differentiated = {})
      : Equations(problem, joined(joined(formulas.next, formulas.readings), formulas.rows),
                  joined(joined(problem.states, problem.controls), parameters_differentiated)),
        next(values.begin(), values.begin() + size_of(states)),
        readings(values.begin() + size_of(states), values.end() - size_of(formulas.rows)),
        costates(graph.variables(states.size(), true)) {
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
    const auto rows = std::span(values).last(formulas.rows.size());
    for (int i = 0; i < size_of(rows); ++i) {
      const RuleInfo& info = formulas.row_info[i];
      if (is_end ? !info.on_states_alone : info.rule >= path_rules) continue;
      stage.rules.push_back(rows[i]);
      stage.rule_info.push_back(info);
    }
    stage.duals = graph.variables(stage.rules.size(), true);
    return stage;
  }

  SparseMatrix lower_hessian(Value scalar, const Values& z) {
    return lower_triangle(second_derivatives(scalar, z, seeds_of(z)));
  }

  SparseMatrix dynamics_hessian() { return lower_hessian(dot(graph, costates, next), path.z); }

  /// Adds a Hessian that is weighted by `multipliers` to a stage's.
  Routine adding_routine(const StageFormulas& stage, const Values& multipliers,
                         const SparseMatrix& part, const HessianLayout& layout) {
    return routine({{{stage.z}, {context}, {multipliers}}, {{layout.spread(graph, part), true}}},
                   2);
  }

  Values next;
  Values readings;
  Values costates;
  StageFormulas path;
  StageFormulas end;
};

/// Completes and closes `layout`.
StageCode stage_code(ModelEquations& model, const StageFormulas& stage, HessianLayout& layout) {
  Graph& graph = model.graph;
  const SparseMatrix cost_hessian = model.lower_hessian(stage.cost, stage.z);
  const SparseMatrix rule_hessian =
      model.lower_hessian(-dot(graph, stage.duals, stage.rules), stage.z);
  const SparseMatrix gradients = model.jacobian(stage.rules, seeds_of(stage.z)).transposed();
  layout.include(cost_hessian.entries);
  layout.include(rule_hessian.entries);
  for (int j = 0; j < size_of(stage.z); ++j) layout.include({j, j});
  for (auto a = gradients.entries.begin(); a != gradients.entries.end(); ++a) {
    for (auto b = a; b != gradients.entries.end() && b->column == a->column; ++b) {
      layout.include({b->row, a->row});
    }
  }
  StageCode code{size_of(stage.z), stage.rule_info, gradients.entries, layout.close()};
  const std::vector<KernelInput> inputs{{stage.z}, {model.context}};
  code.values = model.routine({inputs, {{{stage.cost}}, {stage.rules}}}, 0);
  code.derivatives = model.routine({inputs,
                                    {{model.gradient(stage.cost, stage.z)},
                                     {layout.spread(graph, cost_hessian)},
                                     {gradients.values}}},
                                   2);
  if (!rule_hessian.entries.empty()) {
    code.curvature = model.adding_routine(stage, stage.duals, rule_hessian, layout);
  }
  return code;
}

SolverCode solver_code(ModelEquations& model, const SparseMatrix& jacobian) {
  // Second derivatives of this many operations take about as long as the rest of an iteration.
  // They take more than the first do, so those can show it without them being made.
  constexpr std::size_t costly_operations = 2000;
  const Values& z = model.path.z;
  SolverCode code{model.routine({{{z}, {model.context}}, {{model.next}}}, 0)};
  const std::vector<Entry> curved = model.hessian_pattern(jacobian, z);
  HessianLayout layout(size_of(z));
  layout.include(curved);
  code.path = stage_code(model, model.path, layout);
  if (!curved.empty() && !model.is_chained() &&
      step_operations(jacobian.values) <= costly_operations) {
    const SparseMatrix hessian = model.dynamics_hessian();
    if (step_operations(hessian.values) <= costly_operations) {
      code.curvature = model.adding_routine(model.path, model.costates, hessian, layout);
    }
  }
  code.costly_curvature = !curved.empty() && !code.curvature;

  const int states = size_of(model.states);
  HessianLayout dense(states);  // a task may add any quadratic at the end
  for (int i = 0; i < states; ++i) {
    for (int j = 0; j <= i; ++j) dense.include({i, j});
  }
  code.end = stage_code(model, model.end, dense);

  code.riccati = {states, size_of(model.controls), jacobian.entries, {}, code.path.hessian};
  for (const Value entry : jacobian.values) {
    code.riccati.constants.push_back(entry.is_constant() ? std::optional(entry.node().constant())
                                                         : std::nullopt);
  }
  return code;
}

}  // namespace

ModelCode generate_model(const Problem& problem, const Formulas& formulas, bool solver) {
  ModelEquations model(problem, formulas);
  const Values& z = model.path.z;
  const std::vector<KernelInput> point{{joined(z, model.context)}};
  ModelCode code{
      {size_of(problem.states), size_of(problem.controls), size_of(problem.signals),
       size_of(problem.path_constraints), size_of(problem.terminal_constraints),
       size_of(problem.running_cost), size_of(problem.terminal_cost), size_of(problem.stops)},
      model.routine({point, {{model.next}}, true}, 0),
      model.routine({point, {{model.readings}}, true}, 0)};
  const SparseMatrix jacobian = model.jacobian(model.next, seeds_of(z));
  code.jacobian = jacobian.entries;
  code.derivatives = model.routine({{{z}, {model.context}}, {{jacobian.values}}}, 1);
  if (solver) code.solver = solver_code(model, jacobian);
  return code;
}

Routine generate_curvature(const Problem& problem, const Formulas& formulas,
                           std::span<const Entry> hessian) {
  ModelEquations model(problem, formulas);
  HessianLayout layout(size_of(model.path.z));
  layout.include(hessian);
  layout.close();
  return model.adding_routine(model.path, model.costates, model.dynamics_hessian(), layout);
}

ChangeCode generate_change(const Problem& problem, const Formulas& formulas) {
  const std::vector<std::string> names = parameter_names(problem);
  ModelEquations model(problem, formulas, names);
  Graph& graph = model.graph;
  const Values direction = graph.variables(names.size(), false);
  const std::vector<Seed> seeds =
      seeds_along(std::span(model.parameters).first(names.size()), direction);
  const auto routine = [&](const StageFormulas& stage, const Values& next) {
    const Value constraints =
        dot(graph, next, model.costates) - dot(graph, stage.duals, stage.rules);
    std::vector<KernelOutput> outputs;
    for (const Value scalar : {stage.cost, constraints}) {
      outputs.push_back(
          {model.second_derivatives(scalar, stage.z, seeds).dense_column(graph, stage.z.size())});
    }
    for (const Values& values : {stage.rules, next}) {
      outputs.push_back({model.jacobian(values, seeds).dense_column(graph, values.size())});
    }
    return model.routine(
        {{{stage.z}, {model.context}, {stage.duals}, {model.costates}, {direction, true}}, outputs},
        2);
  };
  return {size_of(names), routine(model.path, model.next), routine(model.end, {})};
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
