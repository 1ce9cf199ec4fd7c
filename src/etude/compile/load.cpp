#include "etude/compile/load.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pthread.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "etude/compile/generate.hpp"
#include "etude/compile/module.hpp"
#include "etude/solve/adjoint.hpp"

namespace etude::compile {
namespace {

/// The tables that were used last, by their fingerprints.
class RecentTables {
 public:
  /// It is never destroyed, since threads may still load while the process ends.
  static RecentTables& instance() {
    static auto* const tables = new RecentTables;
    return *tables;
  }

  /// Gives the table kept under `key`. If there is none, it keeps `made`, unless that is null.
  std::shared_ptr<const void> exchange(const std::string& key, std::shared_ptr<const void> made) {
    const std::scoped_lock lock(mutex_);
    auto found = std::ranges::find(tables_, key, &Kept::first);
    if (found == tables_.end() && !made) return nullptr;
    if (found == tables_.end()) found = tables_.emplace(found, key, std::move(made));
    tables_.splice(tables_.begin(), tables_, found);
    if (tables_.size() > capacity) tables_.pop_back();
    return found->second;
  }

 private:
  /// Practice with a learned model and a controller, the most that one command does, needs
  /// about 20.
  static constexpr std::size_t capacity = 64;
  using Kept = std::pair<std::string, std::shared_ptr<const void>>;

  RecentTables() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  std::mutex mutex_;
  std::list<Kept> tables_;
};

/// `fill(module)` gives the table.
template <class Table, class Fill>
std::shared_ptr<const Table> recent_or_new(const std::string& fingerprint, const Fill& fill) {
  const Backend backend = chosen_backend();
  const std::string key = fmt::format("{}{}", static_cast<int>(backend), fingerprint);
  std::shared_ptr<const void> table = RecentTables::instance().exchange(key, nullptr);
  if (!table) {
    const auto module = std::make_shared<Module>(backend);
    table = RecentTables::instance().exchange(key, {module, &module->keep(fill(*module))});
  }
  return std::static_pointer_cast<const Table>(table);
}

StageTable stage_table(Module& module, const StageCode& code) {
  return {code.variables,
          static_cast<int>(code.rules.size()),
          module.keep(code.rules).data(),
          module.pattern(code.rule_gradients),
          module.pattern(code.hessian),
          module.kernel(code.values),
          module.kernel(code.derivatives),
          module.kernel(code.curvature)};
}

Kernel curvature_kernel(Module& module, const Problem& problem, const Formulas& formulas,
                        const SolverCode& code, bool smoothed) {
  const CurvatureCode& curvature = smoothed ? code.kinks->curvature : code.curvature;
  if (!curvature.costly) return module.kernel(curvature.routine);
  return module.deferred([problem, formulas, hessian = code.path.hessian, smoothed] {
    return generate_curvature(problem, formulas, hessian, smoothed);
  });
}

KinkTable kink_table(Module& module, const Smoothing& smoothing, const KinkCode& code,
                     Kernel curvature) {
  const auto kernels = [&](const StageCode& stage) {
    return Kernels{module.kernel(stage.values), module.kernel(stage.derivatives),
                   module.kernel(stage.curvature)};
  };
  return {static_cast<int>(smoothing.kinks.size()),
          module.keep(smoothing.kinks).data(),
          static_cast<int>(smoothing.inputs.size()),
          static_cast<int>(smoothing.arguments.size()),
          {module.kernel(code.dynamics), module.kernel(code.jacobian), curvature},
          kernels(code.path),
          kernels(code.end),
          module.kernel(code.path_arguments),
          module.kernel(code.end_arguments)};
}

ModelTable model_table(Module& module, const Problem& problem, const Formulas& formulas,
                       bool solver) {
  const ModelCode code = generate_model(problem, formulas, solver);
  ModelTable table = code.sizes;
  table.next = {module.kernel(code.next)};
  table.readings = {module.kernel(code.readings)};
  table.dynamics = {.jacobian = module.pattern(code.jacobian),
                    .derivatives = module.kernel(code.derivatives)};
  if (!code.solver) return table;

  table.dynamics.values = module.kernel(code.solver->dynamics);
  table.dynamics.costly_curvature = code.solver->curvature.costly;
  table.dynamics.constant_jacobian = code.solver->constant_jacobian;
  table.dynamics.curvature = curvature_kernel(module, problem, formulas, *code.solver, false);
  table.path = stage_table(module, code.solver->path);
  table.end = stage_table(module, code.solver->end);
  table.riccati = module.riccati(code.solver->riccati);
  if (!code.solver->kinks) return table;
  table.kinks =
      &module.keep(kink_table(module, *formulas.smoothing, *code.solver->kinks,
                              curvature_kernel(module, problem, formulas, *code.solver, true)));
  return table;
}

}  // namespace

std::shared_ptr<const ModelTable> load_model(const Problem& problem, const ModelOptions& options) {
  const Formulas formulas(problem, options.solver);
  const std::string structure = fingerprint(problem, formulas);
  auto plain = recent_or_new<ModelTable>(
      (options.solver ? "model" : "simulator") + structure,
      [&](Module& module) { return model_table(module, problem, formulas, options.solver); });
  if (!options.sensitivities) return plain;
  return recent_or_new<ModelTable>(
      fmt::format("change{}{}", options.solver, structure), [&](Module& module) {
        ModelTable table = *module.keep(plain);
        const ChangeCode code = generate_change(problem, formulas);
        table.change = {code.parameters, module.kernel(code.path), module.kernel(code.end)};
        return table;
      });
}

std::shared_ptr<const AdjointTable> load_adjoint(const Problem& problem,
                                                 std::span<const int> parameters) {
  const Formulas formulas(problem);
  return recent_or_new<AdjointTable>(
      fmt::format("adjoint{};{}", fmt::join(parameters, ","), fingerprint(problem, formulas)),
      [&](Module& module) {
        const AdjointCode code = generate_adjoint(problem, formulas, parameters);
        return AdjointTable{static_cast<int>(parameters.size()), module.kernel(code.path),
                            module.kernel(code.end)};
      });
}

std::shared_ptr<const FunctionTable> load_function(const Problem& problem,
                                                   std::span<const Expression> resolved,
                                                   std::span<const std::string> with_respect_to) {
  std::vector<Expression> columns;
  for (const std::string& name : with_respect_to) columns.push_back(Expression::named(name));
  return recent_or_new<FunctionTable>(
      "function" + fingerprint(problem, resolved) + fingerprint(problem, columns),
      [&](Module& module) {
        const FunctionCode code = generate_function(problem, resolved, with_respect_to);
        const Kernel values = module.kernel(code.values);
        return FunctionTable{code.outputs, module.pattern(code.jacobian), values,
                             code.derivatives ? module.kernel(code.derivatives) : values};
      });
}

}  // namespace etude::compile
