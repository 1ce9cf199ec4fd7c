#include "etude/imitate/imitate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "etude/cli/commands.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/commands/imitate.hpp"
#include "etude/imitate/demonstrations.hpp"
#include "etude/imitate/remarks.hpp"
#include "etude/problem/arrays/assignments.hpp"
#include "etude/problem/file.hpp"
#include "etude/report/reports.hpp"

namespace etude::cli {
namespace {

void print_imitation(const Imitation& imitation) {
  std::vector<Fields> values;
  for (const LearnedValue& value : imitation.learned) {
    values.emplace_back().add("learned", value.name);
    values.back().add("value", value.determined ? fmt::format("{: .6g}", value.value) : " ?");
    values.back().add(
        "95% interval",
        value.determined ? fmt::format("{: .6g} to {:.6g}", value.interval.low, value.interval.high)
                         : " not determined");
  }
  print_table(values, false);
  print_line("");
  const auto count = [&](auto predicate) {
    return std::ranges::count_if(imitation.demonstrations, predicate);
  };
  const auto used = [](const DemonstrationFit& fit) {
    return fit.verdict == DemonstrationFit::Verdict::used;
  };
  const auto held_out =
      count([&](const DemonstrationFit& fit) { return used(fit) && fit.held_out; });
  std::vector<Fields> errors;
  for (const ColumnError& error : imitation.errors) {
    errors.emplace_back().add("column", error.name).add("RMS error", error.fitted);
    if (held_out > 0) errors.back().add(fmt::format("on {} held out", held_out), error.held_out);
  }
  print_table(errors, false);
  print_line(fmt::format("\nFitted {} of {} demonstrations in {:.3g} s, to a loss of {:.3g}.{}",
                         count(used), imitation.demonstrations.size(), imitation.seconds,
                         imitation.loss,
                         imitation.normalised ? " The weights have unit norm." : ""));
  if (!imitation.spread) return;
  std::vector<std::string> path;
  for (const auto& [name, deviation] : imitation.spread->path) {
    path.push_back(fmt::format("{:.3g} in {}", deviation, name));
  }
  print_line(fmt::format(
      "They scatter by {:.3g} s in timing, and off the path by {}. Plans have the 95% band in {}.",
      imitation.spread->timing, fmt::join(path, ", "), fmt::join(imitation.spread->outputs, ", ")));
}

class Imitate : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags, "PROBLEM", "The problem file, whose values are the first guess");
    flags.required("DEMO", files_, "Demonstrations, as CSV");
    flags.option("--learn", learn_,
                 "Weights and parameters to learn, as a,b (default: every weight, and a smooth "
                 "term for what they miss)");
    flags.choice("--method", method_, {"auto", "sgd"}, "How to learn");
    flags.choice("--ends", ends_, {"free", "fixed"},
                 "With fixed, each observed end replaces the terminal cost and constraints");
    flags.option("--steps", options_.sgd.max_steps, "The most steps of --method sgd");
    signals_.declare(flags);
    logs_.declare(flags);
    out_.declare(flags, "Write the problem file with what was learned");
    report_.declare(flags, "Write a page of figures, as HTML", "--report");
    history_.declare(flags, "Write the loss and the values at each step, as CSV", "--history");
  }

  Exit run() override {
    const Problem problem = source_.applied_to(load_problem(source_.file));
    const auto [logs, notes] = imitation::make_demonstrations(
        problem, logs_.read(files_), logs_.options(Needs::some_states), signals_.load(problem));
    print_notes(notes);
    options_.learn = arrays::elements_of(problem, listed_items(learn_));
    options_.method = method_ == "sgd" ? ImitateMethod::sgd : ImitateMethod::automatic;
    options_.fixed_ends = ends_ == "fixed";
    options_.seed = seed;
    options_.progress = terminal_progress();
    const Imitation imitation = imitate(problem, logs, options_);

    if (out_.given()) out_.write(to_toml(imitation.problem));
    if (history_.given()) history_.write(to_csv(imitation::history_columns(imitation)));
    json ? print_fields(commands::describe_imitation(imitation, logs), true)
         : print_imitation(imitation);
    for (const std::string& remark : imitation::remarks_on(imitation, logs)) print_note(remark);
    if (report_.given()) report_.write(to_html(imitation_report(imitation, logs)));
    return imitation.converged ? Exit::done : Exit::unusable;
  }

 private:
  SourceFlags source_;
  std::vector<std::filesystem::path> files_;
  std::vector<std::string> learn_;
  std::string method_ = "auto";
  std::string ends_ = "free";
  ImitateOptions options_;
  SignalFlags signals_;
  LogFlags logs_;
  OutputFlag out_;
  OutputFlag report_;
  OutputFlag history_;
};

}  // namespace

std::unique_ptr<Command> imitate_command() { return std::make_unique<Imitate>(); }

}  // namespace etude::cli
