#include "etude/practice/controlled_problem.hpp"

namespace etude::practising {

Problem controlled_problem(const Method& method, const Problem& user) {
  Problem learned = method.learned_problem();
  learned.safe = user.safe;
  return learned;
}

}  // namespace etude::practising
