#include "etude/practice/method.hpp"

#include <fmt/format.h>

#include "etude/base/error.hpp"
#include "etude/practice/auto.hpp"
#include "etude/practice/grilc_method.hpp"
#include "etude/problem/values.hpp"

namespace etude {

std::unique_ptr<Method> make_method(Experience& experience, const Settings& settings) {
  const std::string& method = experience.method();
  if (method == "auto") return make_auto_method(experience, settings);
  if (method == "ehgo") return make_ehgo_method(experience, settings);
  if (method == "grilc") return make_repeat_method(experience, settings);
  throw InputError(fmt::format("{}: it is for the method {:?}, which this version of Etude lacks",
                               experience.path().string(), method));
}

Problem with_settings(Problem problem, const Settings& settings) {
  for (const auto& [name, value] : settings) set_value(problem, name, value);
  return problem;
}

}  // namespace etude
