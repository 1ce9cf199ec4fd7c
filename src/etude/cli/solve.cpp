#include "etude/commands/solve.hpp"

#include <fmt/core.h>

#include "etude/cli/commands.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/commands/describe.hpp"
#include "etude/problem/logs/guess_file.hpp"
#include "etude/report/reports.hpp"

namespace etude::cli {
namespace {

void print_iteration(const Iteration& line) {
  if (line.number == 0) {
    print_note(
        "iteration            cost  violation  optimality   barrier      step  regularisation");
  }
  print_note(fmt::format("{:9}  {:14.8g}  {:9.2e}  {:10.2e}  {:8.1e}  {:8.2e}  {:14.1e}{}",
                         line.number, line.cost, line.violation, line.optimality, line.barrier,
                         line.step, line.regularisation,
                         line.exact_hessian ? "  exact Hessian" : ""));
}

class Solve final : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags);
    start_.declare(flags);
    flags.option("--draw", draws_, "Draw this many starts from [starts]");
    flags.exclusive("--draw", "--start");
    flags.exclusive("--draw", "--starts");
    flags.flag("--gains", options_.gains, "Plan for feedback, and add its gains to --out");
    flags.option("--guess", guess_file_, "CSV with an earlier plan to start from, on any grid");
    signals_.declare(flags);
    out_.declare(flags, "Write the usable plans as CSV");
    report_.declare(flags, "Write a page of figures, as HTML", "--report");
    flags.option("--tolerance", options_.solver.tolerance, "Tolerance on optimality");
    flags.option("--max-iterations", options_.solver.max_iterations, "Most iterations for a start");
    flags.option("--time-limit", options_.solver.time_limit, "Most seconds for a start");
    flags.flag("--verbose", verbose_, "Log each iteration on standard error");
  }

  Exit run() override {
    Source source = source_.open();
    const Problem& problem = source.problem();
    const std::vector<Start> starts = chosen_starts(problem);
    const bool many = draws_ || !start_.file.empty();
    options_.uncertainty = true;
    if (verbose_) options_.solver.log = print_iteration;
    if (!guess_file_.empty()) {
      guess_ = problem::read_guess(problem, read_csv(guess_file_));
      options_.guess = &guess_;
    }

    std::vector<Fields> rows;
    std::vector<Plan> kept;
    std::vector<Plan> reported;
    std::vector<int> usable;
    const auto take = [&](Plan plan) {
      const std::size_t index = rows.size();
      rows.push_back(row_of(problem, plan, many ? Fields().add("episode", index) : Fields()));
      if (report_.given()) reported.push_back(plan);
      if (!plan.summary.usable) return;
      usable.push_back(static_cast<int>(index));
      if (out_.given()) kept.push_back(std::move(plan));
    };
    commands::solve(problem, std::bind_front(&Source::plan, &source), starts, options_,
                    signals_.load(problem), take, terminal_progress());

    if (!kept.empty()) {
      out_.write(to_csv(commands::plan_columns(problem, std::move(kept),
                                               std::span(usable).first(many ? usable.size() : 0))));
    } else if (out_.given()) {
      print_note(fmt::format("no plan is usable, so {} was not written", out_.file.string()));
    }
    many ? print_table(rows, json) : print_fields(rows[0], json);
    if (report_.given()) report_.write(to_html(plans_report(problem, reported)));
    return usable.size() == starts.size() ? Exit::done : Exit::unusable;
  }

 private:
  [[nodiscard]] std::vector<Start> chosen_starts(const Problem& problem) const {
    if (!draws_) return start_.load(problem).starts;
    if (*draws_ < 1 || *draws_ > 1'000'000) throw InputError("--draw: it must be 1 to 1000000");
    return commands::draw_starts(problem, *draws_, seed);
  }

  static Fields row_of(const Problem& problem, const Plan& plan, Fields row) {
    row.add("status", status_of(plan))
        .add("cost", plan.summary.cost)
        .add("iterations", plan.summary.iterations)
        .add("violation", plan.summary.violation)
        .add("seconds", plan.seconds);
    for (const auto& field : commands::describe_durations(problem, plan.trajectory))
      row.push_back(field);
    if (plan.uncertainty.size() > 0)
      row.add("uncertainty", commands::end_uncertainty(problem, plan));
    if (plan.first_guess != FirstGuess::given) row.add("first_guess", to_string(plan.first_guess));
    if (!plan.message.empty()) row.add("message", plan.message);
    return row;
  }

  SourceFlags source_;
  StartFlags start_;
  std::optional<int> draws_;
  std::filesystem::path guess_file_;
  Trajectory guess_;
  SignalFlags signals_;
  OutputFlag out_;
  OutputFlag report_;
  PlanOptions options_;
  bool verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> solve_command() { return std::make_unique<Solve>(); }

}  // namespace etude::cli
