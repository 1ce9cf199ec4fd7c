#include "etude/practice/prepare.hpp"

#include <fmt/format.h>

#include "etude/cli/commands.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"

namespace etude::cli {
namespace {

class PrepareCommand : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags, "PROBLEM", "A problem file, or experience whose problem is taken");
    flags.required("EXPERIENCE", experience_, "The file to make, such as car.etude");
    flags.choice("--method", options_.method, {"auto", "ehgo", "grilc"},
                 "auto learns a model; ehgo keeps a database; grilc repeats one move");
    flags.option("--size", options_.size, "How many nominal trajectories to store");
    flags.option("--from", options_.from, "Experience whose real episodes to keep");
    TrustOptions& trust = options_.trust;
    flags.option("--trust", trust.trust,
                 "ehgo, grilc: how far a step may move a control, in its standard deviations");
    flags.option("--damping", trust.damping,
                 "ehgo, grilc: what that move costs, as a multiple of the control's running cost");
    flags.option("--threshold", trust.threshold, "grilc: the share of --trust at which it stops");
    EhgoOptions& ehgo = options_.ehgo;
    flags.option("--neighbours", ehgo.neighbours, "ehgo: how many trajectories to blend (k)");
    flags.option("--softness", ehgo.softness, "ehgo: a larger value weighs them more evenly (c)");
    flags.option("--top-rank", ehgo.top_rank, "ehgo: the rank past which all are equal (r_up)");
    flags.option("--start-weight", start_weights_,
                 "ehgo: NAME=WEIGHT fixes the metric's weight of a state or signal");
    flags.option("--rank-weight", ehgo.rank_weight, "ehgo: fixes the distance of a missing rank");
    flags.option("--models", ehgo.models, "ehgo: how many models to draw for learning the metric");
    flags.option("--queries", ehgo.queries, "ehgo: how many starts to try from each trajectory");
    trials_.declare(flags, "ehgo: write the trials that the metric was fitted to, as CSV",
                    "--trials");
  }

  Exit run() override {
    options_.seed = seed;
    const Problem problem = source_.open().problem();
    options_.ehgo.start_weights = parse_assignments("--start-weight", start_weights_, problem);
    options_.progress = terminal_progress();
    const Preparation result = prepare(problem, experience_, options_);
    if (result.unsolved > 0) {
      print_note(fmt::format("{} starts had no usable plan, and were left out", result.unsolved));
    }
    if (trials_.given()) trials_.write(to_csv(result.trials));
    Fields fields;
    fields.add("method", options_.method).add("trajectories", result.trajectories);
    if (!options_.from.empty()) fields.add("episodes", result.episodes);
    print_fields(fields.add("seconds", result.seconds), json);
    return Exit::done;
  }

 private:
  SourceFlags source_;
  std::filesystem::path experience_;
  PrepareOptions options_;
  std::vector<std::string> start_weights_;
  OutputFlag trials_;
};

}  // namespace

std::unique_ptr<Command> prepare_command() { return std::make_unique<PrepareCommand>(); }

}  // namespace etude::cli
