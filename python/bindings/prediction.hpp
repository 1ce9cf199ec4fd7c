#pragma once

#include "common.hpp"
#include "etude/commands/logs.hpp"

namespace etude::python {

/// From the keywords of `score`.
inline commands::Prediction prediction_of(const Dict& given) {
  commands::Prediction prediction;
  read_option(given, "ahead", prediction.ahead);
  read_option(given, "free_run", prediction.free_run);
  read_option(given, "warm_up", prediction.warm_up);
  return prediction;
}

}  // namespace etude::python
