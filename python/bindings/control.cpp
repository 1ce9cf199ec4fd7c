#include "drawing.hpp"
#include "etude/base/failure.hpp"
#include "etude/commands/mpc.hpp"
#include "etude/commands/violations.hpp"
#include "etude/control/constants.hpp"
#include "etude/control/export.hpp"
#include "etude/control/server.hpp"
#include "etude/report/reports.hpp"
#include "session.hpp"

namespace etude::python {
namespace {

ControlOptions control_options(const Dict& given) {
  ControlOptions options;
  std::string method = "auto";
  read_option(given, "method", method);
  read_option(given, "lookahead", options.lookahead);
  read_option(given, "budget", options.budget);
  read_option(given, "reaction", options.reaction);
  read_option(given, "escape", options.escape);
  read_option(given, "adapt", options.adapt);
  read_option(given, "max_silence", options.max_silence);
  read_option(given, "foresight", options.foresight);
  options.method = control_method(method);
  return options;
}

/// A pilot and its server, which keep their session alive.
struct Served {
  std::shared_ptr<Session> session;
  std::unique_ptr<Pilot> pilot;
  std::unique_ptr<Server> server = {};  ///< for the user's own loop
  std::unique_ptr<std::recursive_mutex> mutex = std::make_unique<std::recursive_mutex>();

  /// Only experience is shared with other callers of the session.
  template <class Work>
  auto use(const Work& work) {
    if (session->has_experience()) return session->use([&](Source&) { return work(); });
    return released([&] {
      const std::scoped_lock lock(*mutex);
      return work();
    });
  }
};

void make_served(Served* place, const std::shared_ptr<Session>& session, const Dict& given,
                 const SignalSeries& signals) {
  const ControlOptions options = control_options(given);
  auto pilot = session->use(
      [&](Source& source) { return std::make_unique<Pilot>(source, options, signals); });
  new (place) Served{session, std::move(pilot)};
}

void open_server(Served& served) {
  served.use([&] { served.server = std::make_unique<Server>(*served.pilot); });
}

/// Gives the fields of Python's `Reply`.
auto serve_step(Served& served, const Dict& observed, std::optional<double> time, bool reset,
                std::optional<std::map<std::string, double>> request,
                std::map<std::string, double> applied, std::map<std::string, double> settings,
                bool plan) {
  Query query{.time = time,
              .reset = reset,
              .request = std::move(request),
              .applied = std::move(applied),
              .set = std::move(settings),
              .plan = plan};
  for (const auto [key, value] : observed) {
    const std::string name = nb::str(key).c_str();
    std::vector<double>& values = query.observe[name] = {std::numeric_limits<double>::quiet_NaN()};
    if (value.is_none() || nb::try_cast(value, values[0]) || nb::try_cast(value, values)) continue;
    throw InputError(name + ": must be a number or a list of them, not " + nb::repr(value).c_str());
  }
  const Answer answer = served.use([&] { return served.server->answer(query); });
  nb::dict controls;
  for (std::size_t i = 0; const std::string& name : served.server->problem().controls) {
    controls[name.c_str()] = answer.controls[i++];
  }
  std::optional<std::tuple<Vector, Matrix, Matrix, Matrix>> expected;
  if (const auto& made = answer.plan)
    expected = {made->time, made->states, made->controls, made->gains};
  return std::tuple(Dict(controls), answer.status, answer.seconds, answer.intervened, answer.stop,
                    answer.relaxed, answer.breached, std::move(expected));
}

Dict run_fields(const ClosedLoopEpisode& episode) {
  nb::dict fields;
  fields["outcome"] = episode.outcome;
  fields["cost"] = episode.cost;
  fields["seconds"] = Vector(Vector::Map(episode.seconds.data(), std::ssize(episode.seconds)));
  fields["iterations"] = episode.iterations;
  fields["relaxed_steps"] = episode.relaxed_steps;
  fields["unconverged_steps"] = episode.unconverged_steps;
  fields["failed_steps"] = episode.failed_steps;
  fields["relaxed"] = episode.relaxed;
  fields["breached"] = episode.breached;
  fields["overruns"] = episode.overruns;
  fields["violations"] = to_dict(commands::violation_fields(episode.violations()));
  return fields;
}

using Runs = std::vector<std::pair<Trajectory, Dict>>;

/// `keep` gets what was measured, also when a failure follows.
void run_mpc(Served& served, Plant& plant, const Dict& given,
             const std::function<void(Runs, Drawing)>& keep) {
  commands::MpcOptions options;
  read_option(given, "starts", options.starts);
  read_option(given, "steps", options.steps);
  read_option(given, "origin", options.origin);
  std::vector<ClosedLoopEpisode> episodes;
  const auto take = [&](int, ClosedLoopEpisode episode) { episodes.push_back(std::move(episode)); };
  const std::exception_ptr failure = base::failure_of(
      [&] { served.use([&] { commands::mpc(*served.pilot, plant, options, take); }); });
  Runs runs;
  for (const auto& episode : episodes) runs.emplace_back(episode.trajectory, run_fields(episode));
  keep(std::move(runs), {[problem = served.session->problem(), episodes = std::move(episodes)] {
         return control_report(problem, episodes);
       }});
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void bind_control(nb::module_& module) {
  nb::class_<Served>(module, "Served")
      .def("__init__", make_served)
      .def("serve", open_server)
      .def("overruns", [](const Served& served) { return served.pilot->overruns(); })
      .def("step", serve_step, nb::arg("observed"), nb::arg("time").none(), nb::arg("reset"),
           nb::arg("request").none(), nb::arg("applied"), nb::arg("settings"), nb::arg("plan"))
      .def("safe_controls",
           [](const Served& served) {
             const std::span<const double> safe = served.server->safe_controls();
             return std::vector(safe.begin(), safe.end());
           })
      .def("finish",
           [](Served& served, const std::string& outcome) {
             served.use([&] { served.server->finish(outcome); });
           })
      .def("mpc", run_mpc);
  module.def("export", [](Session& session, const std::filesystem::path& folder,
                          const std::string& name, const std::string& precision,
                          const std::vector<std::string>& constants, const Dict& given) {
    const ControlOptions options = control_options(given);
    const Exported exported = session.use([&](Source& source) {
      const Problem problem = with_constants(problem_to_control(source), constants);
      return export_controller(ControllerDesign(problem, options), folder, name,
                               precision_named(precision));
    });
    return std::pair(exported.memory_bytes, exported.kept);
  });
}

}  // namespace etude::python
