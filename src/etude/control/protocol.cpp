#include "etude/control/protocol.hpp"

#include <nlohmann/json.hpp>

#include "etude/base/error.hpp"

namespace etude::control {
namespace {

using Json = nlohmann::ordered_json;

Json named_controls(const Problem& problem, std::span<const double> controls) {
  Json named = Json::object();
  for (std::size_t i = 0; i < controls.size(); ++i) named[problem.controls[i]] = controls[i];
  return named;
}

Json json_of(const Problem& problem, const ExpectedPlan& plan) {
  const auto list = [](const auto& values) { return std::vector(values.begin(), values.end()); };
  Json named{{"t", list(plan.time)}};
  for (int i = 0; const std::string& name : problem.states)
    named[name] = list(plan.states.col(i++));
  for (int a = 0; const std::string& name : problem.controls)
    named[name] = list(plan.controls.col(a++));
  Json gains;
  for (int a = 0; a < plan.gains.rows(); ++a) {
    for (int i = 0; i < plan.gains.cols(); ++i) {
      gains[problem.controls[a]][problem.states[i]] = plan.gains(a, i);
    }
  }
  named["gains"] = gains;
  return named;
}

Json json_of(const Problem& problem, const Answer& answer) {
  Json reply;
  reply["controls"] = named_controls(problem, answer.controls);
  reply["status"] = answer.status;
  if (answer.intervened) reply["intervened"] = *answer.intervened;
  if (!answer.stop.empty()) reply["stop"] = answer.stop;
  if (!answer.relaxed.empty()) reply["relaxed"] = answer.relaxed;
  if (!answer.breached.empty()) reply["breached"] = answer.breached;
  if (answer.plan) reply["plan"] = json_of(problem, *answer.plan);
  reply["seconds"] = answer.seconds;
  return reply;
}

std::string text_of(const Json& reply) {
  return reply.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string error_line(const Server& server, const std::string& message) {
  return text_of(
      {{"error", message}, {"controls", named_controls(server.problem(), server.safe_controls())}});
}

std::string answer_line(Server& server, std::string_view line) {
  try {
    return text_of(json_of(server.problem(), server.answer(parse_query(line, server.problem()))));
  } catch (const Error& error) {
    return error_line(server, error.what());
  }
}

}  // namespace etude::control
