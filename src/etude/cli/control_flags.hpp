#pragma once

#include <string>

#include "etude/cli/command.hpp"
#include "etude/design/design.hpp"

namespace etude::cli {

/// What `mpc`, `serve` and `export` say of the controller.
class ControlFlags {
 public:
  /// The part that `practice` has too.
  static void declare_computing(Flags& flags, ControlOptions& options) {
    flags.option("--lookahead", options.lookahead,
                 "Seconds that a step optimises in full (default: the rest of the horizon)");
    flags.option("--budget", options.budget,
                 "Seconds that a step may compute for (default: dt, on a real machine)");
  }

  void declare(Flags& flags) {
    flags.choice("--method", method_, {"auto", "frozen"},
                 "auto predicts the signals; frozen holds them, as the paper does");
    declare_computing(flags, options_);
    flags.option("--foresight", options_.foresight,
                 "Seconds that a step may look ahead for a way to stay within the constraints");
    flags.option("--reaction", options_.reaction,
                 "Seconds of the signals' worst motion that margins cover");
    flags.option("--escape", options_.escape,
                 "Seconds of the signals' worst motion that an escape must remain from");
    flags.option("--max-silence", options_.max_silence,
                 "Seconds without a sensor's samples, after which the status is stale");
    flags.flag("--adapt", options_.adapt,
               "Store each episode in the experience, and learn from it");
  }

  [[nodiscard]] ControlOptions options() const {
    ControlOptions options = options_;
    options.method = control_method(method_);
    return options;
  }

 private:
  std::string method_ = "auto";
  ControlOptions options_;
};

}  // namespace etude::cli
