#include "etude/commands/mpc.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "etude/base/failure.hpp"
#include "etude/cli/commands.hpp"
#include "etude/cli/control_flags.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/commands/violations.hpp"
#include "etude/plant/origin.hpp"
#include "etude/problem/logs.hpp"
#include "etude/report/reports.hpp"
#include "etude/trajectory/layout.hpp"

namespace etude::cli {
namespace {

Fields closed_loop_fields(int number, const ClosedLoopEpisode& episode, bool json) {
  Fields fields;
  fields.add("episode", number)
      .add("outcome", episode.outcome)
      .add("cost", episode.cost)
      .add("steps", episode.trajectory.steps())
      .add("seconds_mean", episode.mean_seconds())
      .add("seconds_max", episode.seconds_at(1.0))
      .add("relaxed_steps", episode.relaxed_steps)
      .add("overruns", episode.overruns)
      .add("violations", commands::violation_fields(episode.violations()));
  if (!json) return fields;
  const auto list = [](const auto& names) { return std::vector(names.begin(), names.end()); };
  return fields.add("seconds_p99", episode.seconds_at(0.99))
      .add("iterations", episode.iterations)
      .add("unconverged_steps", episode.unconverged_steps)
      .add("relaxed", list(episode.relaxed))
      .add("breached", list(episode.breached));
}

/// What all the episodes came to.
struct ClosedLoopTally {
  void add(const ClosedLoopEpisode& episode) {
    ++outcomes[episode.outcome];
    failed_steps += episode.failed_steps;
    relaxed.insert(episode.relaxed.begin(), episode.relaxed.end());
    breached.insert(episode.breached.begin(), episode.breached.end());
  }

  void print(bool many) const {
    std::vector<std::string> counts;
    for (const auto& [name, count] : outcomes) counts.push_back(fmt::format("{} {}", count, name));
    if (many) print_note(fmt::format("{}", fmt::join(counts, ", ")));
    if (!relaxed.empty()) {
      print_note(fmt::format("could not always be met: {}", fmt::join(relaxed, ", ")));
    }
    if (!breached.empty()) {
      print_note(fmt::format("broke their limits in [signals]: {}", fmt::join(breached, ", ")));
    }
    if (failed_steps > 0) {
      print_note(
          fmt::format("{} steps had no finite plan, and sent the [safe] controls; `etude solve` "
                      "gives the cause",
                      failed_steps));
    }
  }

  std::map<std::string, int> outcomes;
  int failed_steps = 0;
  std::set<std::string> relaxed;
  std::set<std::string> breached;
};

class MpcCommand : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags);
    plant_.declare(flags);
    control_.declare(flags);
    flags.option("--episodes", options_.episodes,
                 "How many to run, from starts drawn from [starts]");
    starts_.declare(flags);
    flags.exclusive("--episodes", "--starts");
    flags.option("--steps", options_.steps, "Of each episode (default: the horizon's)");
    signals_.declare(flags);
    out_.declare(flags, "Write the episodes as CSV");
    report_.declare(flags, "Write a page of figures, as HTML", "--report");
  }

  Exit run() override {
    Source source = source_.open();
    const Problem& problem = source.problem();
    if (starts_.given()) options_.starts = starts_.load(problem).starts;
    options_.seed = seed;
    options_.origin = plant::plant_origin(plant_.file);
    Pilot pilot(source, control_.options(), signals_.load(problem));
    const std::unique_ptr<Plant> plant = plant_.open(problem, seed);

    LiveTable table(json);
    ClosedLoopTally tally;
    std::vector<Trajectory> trajectories;
    std::vector<int> numbers;
    std::vector<ClosedLoopEpisode> reported;
    const std::exception_ptr failure = base::failure_of([&] {
      commands::mpc(pilot, *plant, options_, [&](int number, const ClosedLoopEpisode& episode) {
        tally.add(episode);
        numbers.push_back(number);
        if (report_.given()) reported.push_back(episode);
        if (out_.given()) trajectories.push_back(episode.trajectory);
        table.print(closed_loop_fields(number, episode, json));
      });
    });
    if (!trajectories.empty())
      out_.write(to_csv(to_columns(layout_of(problem), trajectories, numbers)));
    if (!reported.empty()) report_.write(to_html(control_report(problem, reported)));
    tally.print(numbers.size() > 1 && !json);
    if (failure) std::rethrow_exception(failure);
    return tally.failed_steps > 0 || tally.outcomes.contains("diverged") ? Exit::unusable
                                                                         : Exit::done;
  }

 private:
  SourceFlags source_;
  PlantFlags plant_;
  ControlFlags control_;
  commands::MpcOptions options_;
  StartFlags starts_;
  SignalFlags signals_;
  OutputFlag out_;
  OutputFlag report_;
};

}  // namespace

std::unique_ptr<Command> mpc_command() { return std::make_unique<MpcCommand>(); }

}  // namespace etude::cli
