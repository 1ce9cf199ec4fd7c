#include "etude/practice/practice.hpp"

#include "etude/commands/describe.hpp"
#include "etude/commands/logs.hpp"
#include "etude/commands/violations.hpp"
#include "etude/practice/prepare.hpp"
#include "session.hpp"

namespace etude::python {
namespace {

Dict episode_dict(const EpisodeInfo& info) { return to_dict(commands::describe(info)); }

std::vector<Dict> episode_dicts(const std::vector<EpisodeInfo>& episodes) {
  std::vector<Dict> dicts(episodes.size());
  std::ranges::transform(episodes, dicts.begin(), episode_dict);
  return dicts;
}

using BatchSolver = std::function<std::vector<Plan>(std::vector<Start>)>;

auto prepare_file(const Problem& problem, const std::filesystem::path& path, const Dict& given) {
  PrepareOptions options;
  BatchSolver solve;
  read_option(given, "method", options.method);
  read_option(given, "size", options.size);
  read_option(given, "seed", options.seed);
  read_option(given, "keep", options.from);
  read_option(given, "solve", solve);
  read_option(given, "trust", options.trust.trust);
  read_option(given, "damping", options.trust.damping);
  read_option(given, "threshold", options.trust.threshold);
  read_option(given, "neighbours", options.ehgo.neighbours);
  read_option(given, "softness", options.ehgo.softness);
  read_option(given, "top_rank", options.ehgo.top_rank);
  read_option(given, "start_weights", options.ehgo.start_weights);
  read_option(given, "rank_weight", options.ehgo.rank_weight);
  read_option(given, "models", options.ehgo.models);
  read_option(given, "queries", options.ehgo.queries);
  if (solve) {
    options.solve = [&](std::span<const Start> starts) {
      return solve({starts.begin(), starts.end()});
    };
  }
  return released([&] { return prepare(problem, path, options); }).unsolved;
}

int run_practice(Session& session, Plant& plant, const Dict& given, const nb::callable& report) {
  PracticeOptions options;
  read_option(given, "episodes", options.episodes);
  read_option(given, "open_loop", options.open_loop);
  read_option(given, "seed", options.seed);
  read_option(given, "starts", options.starts);
  read_option(given, "signals", options.signals);
  read_option(given, "max_change", options.max_change);
  read_option(given, "lookahead", options.control.lookahead);
  read_option(given, "budget", options.control.budget);
  read_option(given, "origin", options.origin);
  read_option(given, "simulated", options.store_in_groups);
  read_option(given, "note", options.note);
  return session.use([&](Source& source) {
    return practice(source, plant, options, [&](const Practised& done) {
      EpisodeInfo info = done.episode.info;
      info.cost = done.cost;
      commands::Fields fields = commands::describe(info);
      fields.add("violations", commands::violation_fields(done.violations()))
          .add("overruns", done.overruns);
      with_gil(true, [&] { call_user(report, nb::make_tuple(to_dict(fields), done.seconds)); });
    });
  });
}

auto record_logs(Session& session, std::vector<Log> logs) {
  const Recording recording =
      session.use([&](Source& source) { return commands::record(source, std::move(logs)); });
  return std::pair(episode_dicts(recording.added), recording.notes);
}

Dict findings_of(Session& session) {
  return to_dict(
      session.use([](Source& source) { return commands::describe(source.method().findings()); }));
}

template <class Read>
auto from_experience(Session& session, const Read& read) {
  return session.use([&](Source& source) { return read(source.require_experience()); });
}

}  // namespace

void bind_practice(nb::module_& module) {
  module.def("prepare", prepare_file);
  module.def("practice", run_practice);
  module.def("record", record_logs);
  module.def("findings", findings_of);
  module.def("method_and_size", [](Session& session) {
    return from_experience(
        session, [](const Experience& it) { return std::pair(it.method(), it.nominal_count()); });
  });
  module.def("episodes", [](Session& session) {
    return episode_dicts(
        from_experience(session, [](const Experience& it) { return it.episodes(); }));
  });
  module.def("episode_log", [](Session& session, int number) {
    return from_experience(session, [&](const Experience& it) { return it.log(number); });
  });
  module.def("episode_columns", [](Session& session, const std::vector<int>& numbers) {
    return from_experience(session,
                           [&](const Experience& it) { return episode_columns(it, numbers); });
  });
  module.def("remove_episodes", [](Session& session, const std::vector<int>& numbers) {
    session.use([&](Source& source) { remove_episodes(source, numbers); });
  });
}

}  // namespace etude::python
