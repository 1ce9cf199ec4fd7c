// Solves a problem, practises on a plant, and prints the parameters that were learned.

#include <etude/practice/practice.hpp>
#include <etude/practice/prepare.hpp>
#include <etude/problem/file.hpp>
#include <iostream>

int main(int count, char** arguments) try {
  if (count != 4) throw etude::InputError("usage: practise PROBLEM PLANT NEW_EXPERIENCE");
  const etude::Problem problem = etude::load_problem(arguments[1]);

  etude::Planner planner{etude::Model(problem)};
  const etude::Plan plan = planner.solve(etude::make_start(problem));
  std::cout << etude::status_of(plan) << " at a cost of " << plan.summary.cost << '\n';

  etude::prepare(problem, arguments[3]);
  etude::Source experience(arguments[3]);
  const auto plant = etude::simulated_plant(problem, etude::load_plant(arguments[2]));
  etude::practice(experience, *plant, {.episodes = 3});
  for (const auto& estimate : experience.method().findings().parameters) {
    std::cout << estimate.name << " = " << estimate.value << '\n';
  }
} catch (const etude::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
