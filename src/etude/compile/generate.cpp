#include "etude/compile/generate.hpp"

#include <fmt/format.h>

#include <map>

#include "etude/compile/emit.hpp"
#include "etude/compile/parameters.hpp"

namespace etude {
namespace {

int size_of(const auto& list) { return static_cast<int>(list.size()); }
int length_of(const SX& column) { return static_cast<int>(column.numel()); }

/// The cost and the rules of the steps before the end, or of the end.
struct StageFormulas {
  SX z;
  SX cost;
  SX rules = SX(0, 1);
  std::vector<std::string> rule_info;
  SX duals;
};

/// The entries of a stage's Hessian, gathered from the matrices that are summed into it.
class HessianLayout {
 public:
  void include(const Entry& entry) { places_.emplace(std::pair(entry.column, entry.row), 0); }
  void include(const SparseMatrix& part) {
    for (const Entry& entry : part.entries) include(entry);
  }

  std::vector<Entry> close() {
    std::vector<Entry> entries;
    for (auto& [at, place] : places_) {
      place = size_of(entries);
      entries.push_back({at.second, at.first});
    }
    return entries;
  }

  [[nodiscard]] SX spread(const SparseMatrix& part) const {
    SX values = SX::zeros(size_of(places_));
    for (std::size_t e = 0; e < part.entries.size(); ++e) {
      values.nonzeros()[places_.at({part.entries[e].column, part.entries[e].row})] =
          part.values.nonzeros()[e];
    }
    return values;
  }

 private:
  std::map<std::pair<int, int>, int> places_;
};

class ModelGenerator {
 public:
  ModelGenerator(const Problem& problem, const Formulas& formulas, const std::string& symbol)
      : problem_(problem),
        symbols_(problem),
        next_(symbols_.convert(formulas.next)),
        readings_(symbols_.convert(formulas.readings)),
        costates_(SX::sym("l", length_of(next_))),
        writer_(symbol, symbols_.parameters) {
    for (int i = 0; i < length_of(symbols_.weights); ++i) {
      readings_.nonzeros()[i] *= symbols_.weights.nonzeros()[i];
    }
    path_ = stage_formulas(false);
    end_ = stage_formulas(true);
  }

  GeneratedCode model(bool solver) {
    const SX point = vertcat(path_.z, symbols_.context);
    std::string fields = fmt::format(
        "{}, {}, {}, {}, {}, {}, {}, {}, ", problem_.states.size(), problem_.controls.size(),
        problem_.signals.size(), problem_.path_constraints.size(),
        problem_.terminal_constraints.size(), problem_.running_cost.size(),
        problem_.terminal_cost.size(), problem_.stops.size());
    fields += writer_.point_kernel(point, next_) + ", ";
    fields += writer_.point_kernel(point, readings_);
    fields += solver ? solver_fields() : estimator_fields();
    return writer_.finish("ModelTable", "{" + fields + "}", solver);
  }

  GeneratedCode change() {
    const int count = size_of(parameter_names(problem_));
    const SX changing = rows_of(symbols_.parameters, 0, count);
    const SX direction = SX::sym("d", count);
    const auto kernel = [&](const StageFormulas& stage, const SX& next) {
      SX constraints = -dot(stage.duals, stage.rules);
      if (!next.is_empty()) constraints += dot(costates_, next);
      std::vector<KernelOutput> outputs;
      for (const SX& values : {symbols_.gradient(stage.cost, stage.z),
                               symbols_.gradient(constraints, stage.z), stage.rules, next}) {
        outputs.push_back({values.is_empty() ? values : jtimes(values, changing, direction)});
      }
      return writer_.kernel(
          {{stage.z}, {symbols_.context}, {stage.duals}, {costates_}, {direction, true}}, outputs);
    };
    const std::string path = kernel(path_, next_);
    const std::string end = kernel(end_, SX(0, 1));
    return writer_.finish("ChangeTable", fmt::format("{{{}, {}, {}}}", count, path, end));
  }

 private:
  [[nodiscard]] StageFormulas stage_formulas(bool is_end) const {
    const int running = size_of(problem_.running_cost);
    const int terminal = size_of(problem_.terminal_cost);
    const int path_rules = size_of(problem_.path_constraints);
    StageFormulas stage{.z =
                            is_end ? symbols_.states : vertcat(symbols_.states, symbols_.controls)};
    stage.cost =
        densify(sum1(rows_of(readings_, is_end ? running : 0, is_end ? terminal : running)));
    for (int i = 0; i < path_rules + (is_end ? size_of(problem_.terminal_constraints) : 0); ++i) {
      const SX slack = rows_of(readings_, running + terminal + i, 1);
      const Constraint& rule = i < path_rules ? problem_.path_constraints[i]
                                              : problem_.terminal_constraints[i - path_rules];
      const bool on_states = !involves_controls(problem_, rule.slack);
      if (is_end && !on_states) continue;
      stage.rules = vertcat(stage.rules, slack);
      stage.rule_info.push_back(fmt::format("{{{}, {}, {}}}", i, rule.equality, on_states));
    }
    stage.duals = SX::sym("y", length_of(stage.rules));
    return stage;
  }

  std::string adding_kernel(const StageFormulas& stage, const SX& multipliers,
                            const SparseMatrix& part, const HessianLayout& layout) {
    if (part.entries.empty()) return "nullptr";
    return writer_.kernel({{stage.z}, {symbols_.context}, {multipliers}},
                          {{layout.spread(part), true}});
  }

  /// Completes `layout`, and gives its `entries`.
  std::string stage_table(const StageFormulas& stage, HessianLayout& layout,
                          std::vector<Entry>& entries) {
    const SparseMatrix cost_hessian = symbols_.lower_hessian(stage.cost, stage.z);
    const SparseMatrix rule_hessian =
        symbols_.lower_hessian(densify(-dot(stage.duals, stage.rules)), stage.z);
    const SparseMatrix gradients = transposed(symbols_.jacobian(stage.rules, stage.z));
    layout.include(cost_hessian);
    layout.include(rule_hessian);
    for (int j = 0; j < length_of(stage.z); ++j) layout.include({j, j});
    for (auto a = gradients.entries.begin(); a != gradients.entries.end(); ++a) {
      for (auto b = a; b != gradients.entries.end() && b->column == a->column; ++b) {
        layout.include({b->row, a->row});
      }
    }
    entries = layout.close();
    const std::vector<KernelInput> inputs{{stage.z}, {symbols_.context}};
    const std::vector<std::string> fields{
        writer_.array("RuleInfo", stage.rule_info),
        writer_.pattern(gradients.entries),
        writer_.pattern(entries),
        writer_.kernel(inputs, {{stage.cost}, {stage.rules}}),
        writer_.kernel(inputs, {{symbols_.gradient(stage.cost, stage.z)},
                                {layout.spread(cost_hessian)},
                                {gradients.values}}),
        adding_kernel(stage, stage.duals, rule_hessian, layout)};
    return fmt::format("{{{}, {}, {}}}", length_of(stage.z), length_of(stage.rules),
                       fmt::join(fields, ", "));
  }

  std::string riccati_table(const SparseMatrix& jacobian, const std::vector<Entry>& hessian) {
    std::vector<int> starts(length_of(path_.z) + 1);
    std::vector<int> ones;
    for (std::size_t e = 0; e < jacobian.entries.size(); ++e) {
      for (std::size_t j = jacobian.entries[e].column + 1; j < starts.size(); ++j) ++starts[j];
      ones.push_back(jacobian.values.nonzeros()[e].is_one() ? 1 : 0);
    }
    const int states = length_of(next_);
    const int products = size_of(ones) * states;
    // Few products are quickest as scalars in registers, and many are slow to compile unrolled.
    const bool vectorised = products > 100;
    const bool unrolled = products <= 2500 && length_of(path_.z) <= 24;
    ones.push_back(0);  // no array may be empty
    std::vector<Entry> entries = jacobian.entries;
    entries.push_back({});
    writer_.declare(fmt::format(
        "struct Shape {{\nstatic constexpr int states = {}, controls = {};\n"
        "static constexpr bool vectorised = {}, unrolled = {};\n"
        "static constexpr Entry jacobian[] = {{{}}};\nstatic constexpr int column_starts[] = "
        "{{{}}};\n"
        "static constexpr char ones[] = {{{}}};\nstatic constexpr Entry hessian[] = {{{}}};\n}};\n",
        states, problem_.controls.size(), vectorised, unrolled,
        fmt::join(entry_texts(entries), ", "), fmt::join(starts, ", "), fmt::join(ones, ", "),
        fmt::join(entry_texts(hessian), ", ")));
    return "Riccati<Shape>::table()";
  }

  std::string estimator_fields() {
    const SparseMatrix jacobian = symbols_.jacobian(next_, path_.z);
    const std::string pattern = writer_.pattern(jacobian.entries);
    return fmt::format(", {{{}, nullptr, {}}}", pattern,
                       writer_.kernel({{path_.z}, {symbols_.context}}, {{jacobian.values}}));
  }

  std::string solver_fields() {
    const SparseMatrix jacobian = symbols_.jacobian(next_, path_.z);
    const SparseMatrix bend = symbols_.lower_hessian(dot(costates_, next_), path_.z);
    HessianLayout layout;
    layout.include(bend);
    std::vector<Entry> hessian;
    const std::string path = stage_table(path_, layout, hessian);

    HessianLayout dense;  // a task may add any quadratic at the end
    for (int i = 0; i < length_of(end_.z); ++i) {
      for (int j = 0; j <= i; ++j) dense.include({i, j});
    }
    std::vector<Entry> end_hessian;
    const std::string end = stage_table(end_, dense, end_hessian);

    const std::vector<KernelInput> inputs{{path_.z}, {symbols_.context}};
    const std::vector<std::string> dynamics{
        writer_.pattern(jacobian.entries), writer_.kernel(inputs, {{next_}}),
        writer_.kernel(inputs, {{jacobian.values}}), adding_kernel(path_, costates_, bend, layout)};
    const bool costly = !bend.entries.empty() && writer_.last_size() > 2000;
    return fmt::format(", {{{}, {}}}, {}, {}, {}", fmt::join(dynamics, ", "), costly, path, end,
                       riccati_table(jacobian, hessian));
  }

  static SparseMatrix transposed(const SparseMatrix& matrix) {
    std::map<std::pair<int, int>, casadi::SXElem> ordered;
    for (std::size_t e = 0; e < matrix.entries.size(); ++e) {
      ordered.emplace(std::pair(matrix.entries[e].row, matrix.entries[e].column),
                      matrix.values.nonzeros()[e]);
    }
    SparseMatrix result;
    std::vector<casadi::SXElem> values;
    for (const auto& [at, value] : ordered) {
      result.entries.push_back({at.second, at.first});
      values.push_back(value);
    }
    result.values = values;
    return result;
  }

  const Problem& problem_;
  Symbols symbols_;
  SX next_;
  SX readings_;
  SX costates_;
  StageFormulas path_;
  StageFormulas end_;
  SourceWriter writer_;
};

}  // namespace

GeneratedCode generate_model(const Problem& problem, const Formulas& formulas, bool solver,
                             const std::string& symbol) {
  return ModelGenerator(problem, formulas, symbol).model(solver);
}

GeneratedCode generate_change(const Problem& problem, const Formulas& formulas) {
  return ModelGenerator(problem, formulas, exported_symbol).change();
}

GeneratedCode generate_function(const Problem& problem, std::span<const Expression> outputs,
                                std::span<const std::string> with_respect_to) {
  Symbols symbols(problem);
  const SX values = symbols.convert(outputs);
  std::vector<SX> columns;
  for (const std::string& name : with_respect_to) columns.push_back(symbols.named(name));
  const SparseMatrix jacobian = symbols.jacobian(values, SX::vertcat(columns));
  const std::vector<KernelInput> point{
      {vertcat(symbols.states, symbols.controls, symbols.context)}};
  SourceWriter writer(exported_symbol, symbols.parameters);
  const std::string pattern = writer.pattern(jacobian.entries);
  const std::string plain = writer.kernel(point, {{values}});
  const std::string full =
      jacobian.entries.empty() ? plain : writer.kernel(point, {{values}, {jacobian.values}});
  return writer.finish("FunctionTable",
                       fmt::format("{{{}, {}, {}, {}}}", outputs.size(), pattern, plain, full));
}

}  // namespace etude
