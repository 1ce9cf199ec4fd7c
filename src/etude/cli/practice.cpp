#include "etude/practice/practice.hpp"

#include "etude/base/failure.hpp"
#include "etude/cli/commands.hpp"
#include "etude/cli/control_flags.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/commands/violations.hpp"
#include "etude/plant/origin.hpp"
#include "etude/practice/record.hpp"
#include "etude/report/reports.hpp"

namespace etude::cli {
namespace {

class PracticeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags, "EXPERIENCE", "The experience to plan from and add to");
    plant_.declare(flags);
    flags.required("--episodes", options_.episodes, "How many episodes to run");
    flags.flag("--open-loop", options_.open_loop, "Send plans as they are, with no controller");
    flags.option("--max-change", max_change_,
                 "NAME=VALUE: how far a control may move from what has been tried");
    ControlFlags::declare_computing(flags, options_.control);
    starts_.declare(flags);
    signals_.declare(flags);
    out_.declare(flags, "Write these episodes, as CSV");
    report_.declare(flags, "Write a page of figures, as HTML", "--report");
  }

  Exit run() override {
    Source source = source_.open();
    Experience& experience = source.require_experience();
    const Problem& problem = source.problem();
    options_.seed = seed;
    if (starts_.given()) options_.starts = starts_.load(problem).starts;
    options_.signals = signals_.load(problem);
    options_.max_change = parse_assignments("--max-change", max_change_, problem);
    options_.store_in_groups = !plant_.file.empty();
    options_.origin = plant::plant_origin(plant_.file);
    options_.note = print_note;
    const auto plant = plant_.open(problem, seed);

    LiveTable table(json);
    const Progress progress = terminal_progress();
    std::vector<int> numbers;
    std::vector<std::vector<Slack>> slacks;
    Exit status = Exit::done;
    const std::exception_ptr failure = base::failure_of([&] {
      practice(source, *plant, options_, [&](const Practised& practised) {
        const EpisodeInfo& info = practised.episode.info;
        numbers.push_back(info.number);
        if (report_.given()) slacks.push_back(practised.slacks);
        if (info.outcome == "diverged") status = Exit::unusable;
        table.print(Fields()
                        .add("episode", info.number)
                        .add("cost", practised.cost)
                        .add("seconds", practised.seconds)
                        .add("outcome", info.outcome)
                        .add("overruns", practised.overruns)
                        .add("violations", commands::violation_fields(practised.violations())));
        if (progress) progress("practising", numbers.size(), options_.episodes);
      });
    });
    if (out_.given() && !(failure && numbers.empty()))
      out_.write(to_csv(episode_columns(experience, numbers)));
    if (failure) std::rethrow_exception(failure);
    if (report_.given()) {
      Report report = source_report(source);
      add_violations(report, slacks, problem.dt());
      report_.write(to_html(report));
    }
    return status;
  }

 private:
  SourceFlags source_;
  PracticeOptions options_;
  std::vector<std::string> max_change_;
  PlantFlags plant_;
  StartFlags starts_;
  SignalFlags signals_;
  OutputFlag out_;
  OutputFlag report_;
};

}  // namespace

std::unique_ptr<Command> practice_command() { return std::make_unique<PracticeCommand>(); }

}  // namespace etude::cli
