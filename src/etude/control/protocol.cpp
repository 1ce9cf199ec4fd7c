#include "etude/control/protocol.hpp"

#include <nlohmann/json.hpp>

#include "etude/base/error.hpp"

namespace etude {
namespace {

using Json = nlohmann::ordered_json;

Json named_controls(const Problem& problem, std::span<const double> controls) {
  Json named = Json::object();
  for (std::size_t i = 0; i < controls.size(); ++i) named[problem.controls[i]] = controls[i];
  return named;
}

}  // namespace

std::string answer_line(Server& server, std::string_view line) {
  Json reply;
  try {
    const Answer answer = server.answer(parse_query(line));
    reply["controls"] = named_controls(server.problem(), answer.controls);
    reply["status"] = answer.status;
    if (answer.intervened) reply["intervened"] = *answer.intervened;
    if (!answer.stop.empty()) reply["stop"] = answer.stop;
    if (!answer.relaxed.empty()) reply["relaxed"] = answer.relaxed;
    if (!answer.breached.empty()) reply["breached"] = answer.breached;
    reply["seconds"] = answer.seconds;
  } catch (const Error& error) {
    reply["error"] = error.what();
    reply["controls"] = named_controls(server.problem(), server.safe_controls());
  }
  return reply.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace etude
