#include "etude/base/failure.hpp"
#include "etude/commands/logs.hpp"
#include "etude/commands/simulate.hpp"
#include "etude/commands/solve.hpp"
#include "etude/plan/sensitivities.hpp"
#include "etude/problem/logs/guess_file.hpp"
#include "prediction.hpp"
#include "session.hpp"

namespace etude::python {
namespace {

/// The keywords of `solve`.
struct Request {
  PlanOptions options;
  SignalSeries series;
  Matrix future = {};                            ///< of the signals, which `options` views
  std::shared_ptr<const Trajectory> guess = {};  ///< likewise

  /// The start, with the signals that the series gives, and options to go with it.
  Start follow(const Problem& problem, Start start) {
    commands::follow_signals(problem, series, start, future, options);
    return start;
  }
};

void make_request(Request* place, const Dict& given) {
  Request request;
  SolveOptions& solver = request.options.solver;
  read_option(given, "gains", request.options.gains);
  request.options.uncertainty = true;
  read_option(given, "signals", request.series);
  read_option(given, "tolerance", solver.tolerance);
  read_option(given, "max_iterations", solver.max_iterations);
  read_option(given, "time_limit", solver.time_limit);
  Trajectory guess;
  read_option(given, "guess", guess);
  if (guess.time.size() > 0) request.guess = std::make_shared<Trajectory>(std::move(guess));
  request.options.guess = request.guess.get();
  if (!(solver.tolerance >= 0 && solver.time_limit >= 0 && solver.max_iterations >= 0))
    throw InputError("tolerance, time_limit and max_iterations must be 0 or more");
  new (place) Request(std::move(request));
}

Plan solve_one(Session& session, const Start& start, Request request) {
  return released(
      [&] { return session.plan(request.follow(session.problem(), start), request.options); });
}

std::vector<Plan> solve_many(Session& session, const std::vector<Start>& starts,
                             const Request& request) {
  std::vector<Plan> plans;
  without_gil([&] {
    commands::solve(session.problem(), std::bind_front(&Session::plan_all, &session), starts,
                    request.options, request.series,
                    [&](Plan plan) { plans.push_back(std::move(plan)); });
  });
  return plans;
}

/// A plan, and a row for each of the solver's iterations.
auto solve_traced(Session& session, const Start& start, Request request) {
  thread_local std::vector<std::array<double, 6>> rows;
  rows.clear();
  request.options.solver.log = [](const Iteration& it) {
    rows.push_back({it.cost, it.violation, it.optimality, it.barrier, it.step, it.regularisation});
  };
  Plan plan = solve_one(session, start, std::move(request));
  return std::pair(std::move(plan), rows);
}

auto differentiate(Session& session, const Start& start, const Names& names, Request request) {
  Sensitivities found = released([&] {
    const Model model(session.model().problem(), {.sensitivities = true});
    return sensitivities(model, request.follow(session.problem(), start), names, request.options);
  });
  return std::tuple(std::move(found.plan), std::move(found.names), std::move(found.changes));
}

/// The arguments of Python's `Simulation`.
using Simulations =
    std::vector<std::tuple<Trajectory, double, std::string, Dict, std::string, Dict>>;

/// `keep` gets what was measured, also when a failure follows.
void roll_out(Session& session, const std::vector<Log>& logs, const std::vector<Start>& starts,
              const Names& given, const SignalSeries& series, Plant* plant,
              std::optional<double> warm_up, const std::function<void(Simulations)>& keep) {
  std::vector<commands::Simulation> results;
  const std::exception_ptr failure = base::failure_of([&] {
    without_gil([&] {
      commands::simulate(session.problem(), std::bind_front(&Session::learned_problem, &session),
                         plant,
                         commands::playbacks_of(session.source(), logs, {starts, given}, series),
                         warm_up ? std::optional(commands::WarmUp{*warm_up, logs}) : std::nullopt,
                         [&](commands::Simulation it) { results.push_back(std::move(it)); });
    });
  });
  Simulations kept;
  for (commands::Simulation& it : results) {
    kept.emplace_back(std::move(it.trajectory), it.cost, it.outcome, to_dict(it.end), it.message,
                      to_dict(it.violations));
  }
  keep(std::move(kept));
  if (failure) std::rethrow_exception(failure);
}

Vector score_logs(Session& session, std::vector<Log> logs, const Dict& how) {
  const commands::Prediction prediction = prediction_of(how);
  return session.use([&](Source& source) {
    return commands::score(source, std::move(logs), prediction).score.rms;
  });
}

void bind_plans(nb::module_& module) {
  using State = std::tuple<int, bool, double, int, double, std::string, Trajectory, Matrix, double,
                           bool, int, Names, bool, Matrix>;
  nb::class_<Plan>(module, "Plan")
      .def_prop_ro("status", [](const Plan& plan) { return status_of(plan); })
      .def_prop_ro("usable", [](const Plan& plan) { return plan.summary.usable; })
      .def_prop_ro("cost", [](const Plan& plan) { return plan.summary.cost; })
      .def_prop_ro("iterations", [](const Plan& plan) { return plan.summary.iterations; })
      .def_prop_ro("violation", [](const Plan& plan) { return plan.summary.violation; })
      .def_prop_ro("first_guess", [](const Plan& plan) { return to_string(plan.first_guess); })
      .def_ro("hidden_names", &Plan::hidden_names)
      .def_ro("message", &Plan::message)
      .def_ro("trajectory", &Plan::trajectory)
      .def_ro("gains", &Plan::gains)
      .def_ro("uncertainty", &Plan::uncertainty)
      .def_ro("seconds", &Plan::seconds)
      .def("__getstate__",
           [](const Plan& plan) {
             const Summary& it = plan.summary;
             return State(static_cast<int>(it.status), it.usable, it.cost, it.iterations,
                          it.violation, plan.message, plan.trajectory, plan.gains, plan.seconds,
                          plan.adapted, static_cast<int>(plan.first_guess), plan.hidden_names,
                          plan.extrapolated, plan.uncertainty);
           })
      .def("__setstate__", [](Plan* place, State state) {
        Plan& plan = *new (place) Plan();
        Summary& it = plan.summary;
        int status = 0;
        int guess = 0;
        std::tie(status, it.usable, it.cost, it.iterations, it.violation, plan.message,
                 plan.trajectory, plan.gains, plan.seconds, plan.adapted, guess, plan.hidden_names,
                 plan.extrapolated, plan.uncertainty) = std::move(state);
        plan.first_guess = static_cast<FirstGuess>(guess);
        it.status = static_cast<Status>(status);
      });
}

}  // namespace

void bind_plan(nb::module_& module) {
  bind_plans(module);
  nb::class_<Request>(module, "Request").def("__init__", make_request);
  nb::class_<Session>(module, "Session")
      .def("__init__",
           [](Session* place, const Problem& problem, const Settings& settings) {
             new (place) Session(Source(problem, settings));
           })
      .def("__init__",
           [](Session* place, const std::filesystem::path& path, const Settings& settings) {
             new (place) Session(released([&] { return Source(path, settings); }));
           })
      .def_prop_ro("problem", &Session::problem)
      .def("learned_problem",
           [](Session& session) { return session.use(std::mem_fn(&Source::learned_problem)); })
      .def("solve", solve_one)
      .def("solve_all", solve_many)
      .def("sensitivities", differentiate)
      .def("trace", solve_traced)
      .def("simulate", roll_out, nb::arg("logs"), nb::arg("starts"), nb::arg("given"),
           nb::arg("signals"), nb::arg("plant").none(), nb::arg("warm_up").none(), nb::arg("keep"))
      .def("score", score_logs);
  module.def("plan_columns",
             [](const Problem& problem, std::vector<Plan> plans, const std::vector<int>& episodes) {
               return commands::plan_columns(problem, std::move(plans), episodes);
             });
  module.def("read_guess", problem::read_guess);
  module.def("is_experience", is_experience);
}

}  // namespace etude::python
