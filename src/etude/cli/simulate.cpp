#include "etude/commands/simulate.hpp"

#include "etude/base/failure.hpp"
#include "etude/cli/commands.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"

namespace etude::cli {
namespace {

class Simulate final : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags);
    flags.required("--controls", controls_, "CSV with the controls, such as a plan or a log");
    flags.option("--warm-up", warm_up_,
                 "Estimate the state from the log's first seconds, then run free");
    start_.declare(flags);
    signals_.declare(flags);
    logs_.declare(flags);
    plant_.declare(flags);
    out_.declare(flags, "Write the trajectories as CSV");
  }

  Exit run() override {
    Source source = source_.open();
    const Problem& problem = source.problem();
    const std::vector<Log> logs = logs_.load(problem, controls_, Needs::controls);
    const std::vector<plant::Playback> playbacks =
        commands::playbacks_of(source, logs, start_.load(problem), signals_.load(problem));
    const auto plant = plant_.given() ? plant_.open(problem, seed) : nullptr;

    std::vector<Fields> rows;
    std::vector<Trajectory> trajectories;
    std::vector<int> numbers;
    Exit status = Exit::done;
    const auto take = [&](commands::Simulation result) {
      Fields& row = rows.emplace_back();
      if (playbacks.size() > 1) row.add("episode", result.number);
      if (plant) row.add("outcome", result.outcome);
      row.add("cost", result.cost).add("steps", result.trajectory.steps()).add("end", result.end);
      row.add("violations", result.violations);
      if (!result.message.empty()) row.add("message", result.message);
      if (!result.message.empty() || result.outcome == "diverged") status = Exit::unusable;
      numbers.push_back(result.number);
      if (out_.given()) trajectories.push_back(std::move(result.trajectory));
    };
    const auto learned = [&] { return source.learned_problem(); };
    const auto warm_up = warm_up_ ? std::optional(commands::WarmUp{*warm_up_, logs}) : std::nullopt;
    const std::exception_ptr failure = base::failure_of([&] {
      commands::simulate(problem, learned, plant.get(), playbacks, warm_up, take,
                         terminal_progress());
    });
    if (playbacks.size() == 1) numbers.clear();
    if (!trajectories.empty())
      out_.write(to_csv(to_columns(layout_of(problem), trajectories, numbers)));
    playbacks.size() > 1 || rows.empty() ? print_table(rows, json) : print_fields(rows[0], json);
    if (failure) std::rethrow_exception(failure);
    return status;
  }

 private:
  SourceFlags source_;
  std::vector<std::filesystem::path> controls_;
  std::optional<double> warm_up_;
  StartFlags start_;
  SignalFlags signals_;
  LogFlags logs_;
  PlantFlags plant_;
  OutputFlag out_;
};

}  // namespace

std::unique_ptr<Command> simulate_command() { return std::make_unique<Simulate>(); }

}  // namespace etude::cli
