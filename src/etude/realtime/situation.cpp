#include "etude/realtime/situation.hpp"

#include <algorithm>

#include "etude/math/turns.hpp"

namespace etude::realtime {

Situation::Situation(const ControllerSetup& given, std::pmr::memory_resource* memory)
    : settings(given, memory),
      setup(settings.in_place_of(given)),
      observer(setup, memory),
      forecast(setup, memory),
      tube(setup, memory),
      checker(*setup.model, setup.max_steps(), setup.parameters.size(), memory),
      solver(setup, memory),
      planner(solver, setup.lookahead, {}, memory),
      rules(setup.rules.begin(), setup.rules.end(), memory),
      path_rules(rules, memory),
      relaxed(setup.rule_count() + setup.model->states, memory),
      offsets(setup.steps + 1, setup.model->states, memory) {
  for (int i = 0; Rule & rule : path_rules) {
    rule.enabled = i++ < setup.model->path_rules && rule.enabled && rule.penalty == infinity;
  }
}

Bounds Situation::bounds() const {
  if (briefing.lower.empty()) return {one_row(setup.lower), one_row(setup.upper)};
  return {briefing.lower.from(whole_step()), briefing.upper.from(whole_step())};
}

void Situation::apply_settings() {
  settings.apply([&](int index) { observer.restate(index); });
}

void Situation::take_stock(std::span<const double> applied) {
  observer.look_past_dead_time(time, forecast.signals(), known_offsets());
  write_offsets(observer.steady_offsets(), offsets);
  tube.update(observer, {observer.start(), applied, forecast.signals()[0], time}, bounds());
}

void Situation::write_offsets(std::span<const double> pushes, RowStore& store) const {
  const Rows known = known_offsets().from(observer.lag_steps());
  const bool pushed = std::ranges::any_of(pushes, [](double push) { return push != 0.0; });
  const MutableRows sums = store.resize(std::clamp(known.rows, pushed ? 1 : 0, setup.steps + 1));
  for (int k = 0; k < sums.rows; ++k) {
    for (int i = 0; i < sums.columns; ++i)
      sums[k][i] = pushes[i] + (known.empty() ? 0.0 : known[k][i]);
  }
}

Task Situation::task(int steps, bool terminal) {
  for (int i = 0; i < setup.rule_count(); ++i) {
    rules[i] = setup.rules[i];
    rules[i].enabled = rules[i].enabled && (terminal || i < setup.model->path_rules);
  }
  const bool is_guessed = !setup.guessed_states.empty() && time < setup.dt() / 2;
  return {.steps = steps,
          .start_time = time + observer.lag() * setup.dt(),
          .parameters = observer.parameters(),
          .start = observer.start(),
          .signals = forecast.signals().from(observer.lag_steps()),
          .lower = bounds().lower,
          .upper = bounds().upper,
          .rules = rules,
          .guess_controls = is_guessed ? setup.guessed_controls : one_row(setup.guess),
          .guess_states = is_guessed ? setup.guessed_states : Rows(),
          .offsets = offsets.rows()};
}

Stepper::Readings Situation::read(std::span<const double> controls) {
  Task present = task(0, true);
  present.start_time = time;
  present.signals = forecast.signals();
  return checker.read(present, {one_row(observer.states()), one_row(controls)}, 0);
}

void Situation::choose_quaternion_signs() {
  const std::span<double> states = observer.mutable_states();
  choose_signs(setup.estimator.geometry, states, [&] {
    const Stepper::Readings readings = read(setup.guess);
    math::Misfit misfit;
    for (std::size_t i = 0; i < states.size(); ++i) {
      misfit.add_slack(std::min(states[i] - setup.lower[i], setup.upper[i] - states[i]), false);
    }
    for (int i = 0; i < setup.rule_count(); ++i) {
      misfit.add_slack(readings.slacks[i], checker.is_equality(i));
    }
    for (const auto terms : {readings.running_cost, readings.terminal_cost}) {
      for (const double term : terms) misfit.cost += term;
    }
    return misfit;
  });
}

bool Situation::adopt_start(const Replanner& chooser) {
  iterations += chooser.iterations();
  if (!chooser.has_plan()) return false;
  for (const int i : setup.free_states) observer.mutable_states()[i] = chooser.plan().states[0][i];
  planner.suggest(chooser.plan(), setup.lookahead);
  return true;
}

}  // namespace etude::realtime
