#include "etude/base/process.hpp"

#include <limits>

#include "etude/base/child.hpp"

namespace etude {

ProcessResult run_process(const std::vector<std::string>& arguments) {
  constexpr double forever = std::numeric_limits<double>::infinity();
  Child child(arguments, Child::Errors::merge);
  child.close_input();
  ProcessResult result;
  while (child.read(result.output, forever) == Child::Read::data) continue;
  result.status = child.finish(forever);
  return result;
}

}  // namespace etude
