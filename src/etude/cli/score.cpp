#include <cmath>

#include "etude/cli/commands.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/commands/logs.hpp"
#include "etude/report/reports.hpp"

namespace etude::cli {
namespace {

class ScoreCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags);
    flags.required("LOG", files_, "Logs to predict");
    flags.option("--ahead", how_.ahead, "How far ahead of each sample to predict, in seconds");
    flags.flag("--free-run", how_.free_run, "Predict each whole log from its controls instead");
    flags.option("--warm-up", how_.warm_up, "The seconds of a free run that set its state");
    logs_.declare(flags);
    report_.declare(flags, "Write a page of figures, as HTML", "--report");
  }

  Exit run() override {
    Source source = source_.open();
    const auto [logs, result] = commands::score(source, logs_.load(source.problem(), files_), how_);
    const std::vector<std::string> names = learn::scored_names(source.problem());
    Fields rms;
    for (int i = 0; i < result.rms.size(); ++i) {
      if (!std::isnan(result.rms[i])) rms.add(names[i], result.rms[i]);
    }
    print_fields(Fields().add("rms", rms).add("ahead", result.ahead).add("windows", result.windows),
                 json);
    if (report_.given()) report_.write(to_html(score_report(source, logs, result)));
    if (!result.rms.array().isInf().any()) return Exit::done;
    print_note("a prediction is not finite: the model diverges on this log");
    return Exit::unusable;
  }

 private:
  SourceFlags source_;
  std::vector<std::filesystem::path> files_;
  commands::Prediction how_;
  LogFlags logs_;
  OutputFlag report_;
};

}  // namespace

std::unique_ptr<Command> score_command() { return std::make_unique<ScoreCommand>(); }

}  // namespace etude::cli
