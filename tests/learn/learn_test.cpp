#include <gtest/gtest.h>

#include <cmath>

#include "etude/base/random.hpp"
#include "etude/base/threads.hpp"
#include "etude/learn/correction.hpp"
#include "etude/learn/memory_record.hpp"
#include "etude/learn/smooth.hpp"
#include "etude/problem/file.hpp"

namespace etude {
namespace {

constexpr int steps = 120;
constexpr double dt = 0.02;

Problem cart(const std::string& more = "") {
  return parse_problem(R"toml(
    model = { states = ["x", "v"], controls = ["u"], integrator = "euler" }
    parameters = { gain = { value = 1.0, range = [0.5, 2.0] } }
    dynamics = { x = "v", v = "gain * u - sin(x)" }
    horizon = { steps = 120, duration = 2.4 }
    cost.running = { effort = "x^2 + u^2" }
    starts = { x = [-1.0, 1.0] }
  )toml" + more);
}

struct Cart {
  double gain = 1.0;
  double blend = 1.0;  ///< below 1, the actuator lags
  double noise = 0.0;

  /// Written apart from the library, under a random smooth control.
  [[nodiscard]] Trajectory run(int episode) const {
    base::Random random(7, episode);
    Trajectory log{Vector::LinSpaced(steps + 1, 0.0, steps * dt), Matrix(steps + 1, 2),
                   Matrix(steps, 1), Matrix(steps + 1, 0)};
    const double phase = random.uniform(0, 6);
    const double pace = random.uniform(1, 6);
    double x = random.uniform(-1, 1);
    double v = 0.0;
    double acting = 0.0;
    for (int k = 0; k <= steps; ++k) {
      log.states.row(k) << x + noise * random.normal(), v + noise * random.normal();
      if (k == steps) break;
      log.controls(k, 0) = std::sin(pace * k * dt + phase);
      acting += blend * (log.controls(k, 0) - acting);
      const double push = gain * acting - std::sin(x);
      x += dt * v;
      v += dt * push;
    }
    return log;
  }
};

learn::Learner learned(const Cart& plant, int episodes, int first = 0) {
  learn::Learner learner(cart(), [=](int episode) { return plant.run(first + episode); });
  learner.catch_up(episodes);
  return learner;
}

TEST(Structure, FullOneBeginsAsTheProblem) {
  const Trajectory log = Cart().run(0);
  const Model model(full_structure(cart(), learn::measure_scales(cart(), {&log, 1})).problem);
  EXPECT_LT(learn::residuals_of(model, log, 0).errors.cwiseAbs().maxCoeff(), 1e-14);
}

TEST(Structure, PruningKeepsThePredictionsAndOnlyTheStatesThatTheyNeed) {
  const Trajectory log = Cart().run(0);
  const learn::Structure full = full_structure(cart(), learn::measure_scales(cart(), {&log, 1}));
  Vector values = full.each(&learn::Coefficient::centre);
  EXPECT_EQ(full.pruned(values, {}).hidden_states, 0);
  for (int lags = 0, c = 0; lags < 2; ++c) {
    if (full.groups[full.coefficients[c].group].part != "lag") continue;
    values[c] = 0.7;
    const Problem pruned = full.pruned(values, {});
    EXPECT_EQ(pruned.hidden_states, ++lags);
    const auto errors = [&](const Problem& problem) {
      return learn::residuals_of(Model(problem), log, 0).errors;
    };
    EXPECT_GT(errors(pruned).norm(), 1e-3);
    EXPECT_LT((errors(pruned) - errors(full.with(values))).norm(), 1e-12);
  }
}

TEST(Innovations, JacobianAgreesWithDifferences) {
  const Trajectory log = Cart().run(0);
  const learn::Scales scales = learn::measure_scales(cart(), {&log, 1});
  learn::Predictor predictor(full_structure(cart(), scales));
  predictor.set_segment_steps(4);
  const learn::Fit fit = first_fit(predictor, scales);
  const learn::Innovations centre =
      innovations_of(predictor, predictor.at(fit.values), fit.noise, log, true);
  for (int c = 0; c < fit.values.size(); ++c) {
    const learn::Predictor::Setting nudged =
        predictor.at(fit.values + 1e-7 * Vector::Unit(fit.values.size(), c));
    const double spread = predictor.structure().coefficients[c].spread;
    const Vector row = centre.jacobian.row(c).cast<double>() / spread;
    for (const learn::Innovations& other :
         {innovations_of(predictor, nudged, fit.noise, log, false),
          innovations_near(centre, predictor, nudged, log)}) {
      const Vector slope = (centre.errors - other.errors) / 1e-7;
      EXPECT_LT((slope - row).norm(), 1e-4 * (1 + slope.norm())) << c;
    }
  }
}

TEST(Learner, IntervalsCoverTheTruth) {
  int covered = 0;
  for (int trial = 0; trial < 20; ++trial) {
    const learn::Fit fit =
        learned({.gain = 1.4, .noise = 0.01}, 2, 2 * trial).memory().knowledge.fit();
    covered += fit.low[0] <= 1.4 && 1.4 <= fit.high[0] ? 1 : 0;
    EXPECT_LT(fit.high[0] - fit.low[0], 0.1);
  }
  EXPECT_GE(covered, 17);
}

TEST(Learner, NoiseAloneLeavesARightModelAsItIs) {
  const learn::Knowledge knowledge = learned({.noise = 0.02}, 3).memory().knowledge;
  EXPECT_EQ(knowledge.level, learn::ModelLevel::given);
  EXPECT_EQ(learned_model(cart(), knowledge).parameters[0].value, 1.0);
  EXPECT_NEAR(knowledge.scales.noise[0], 0.02, 0.005);
}

TEST(Learner, LagIsLearnedAlikeOnAnyThreadsAndSurvivesStorage) {
  const Cart plant{.gain = 1.3, .blend = 0.15};
  set_thread_limit(1);
  const Vector alone = to_numbers(learned(plant, 6).memory());
  set_thread_limit(0);
  EXPECT_EQ(to_numbers(learned(plant, 6).memory()), alone);

  const learn::Learner restored(cart(), {},
                                learn::memory_from(alone, cart()).value_or(learn::Memory()));
  const auto error = [&](const Problem& problem) {
    return learn::residuals_of(Model(problem), plant.run(50), 0).errors.norm();
  };
  EXPECT_LT(error(restored.problem()), error(restored.plain_problem()) / 50);
  EXPECT_FALSE(learn::memory_from(alone.head(alone.size() - 1), cart()));
}

TEST(Smooth, RecoversAStateThatIsNotMeasured) {
  const Trajectory truth = Cart().run(0);
  Trajectory log = Cart{.noise = 0.01}.run(0);
  log.states.col(1).setConstant(NAN);
  const Model model(
      cart("noise = { measurement = { x = 0.01, v = inf }, process = { v = 0.01 } }"));
  const Matrix error = learn::smooth(model, log).states - truth.states;
  EXPECT_LT(error.col(0).norm() / std::sqrt(steps), 0.003);
  EXPECT_LT(error.col(1).norm() / std::sqrt(steps), 0.01);
}

TEST(Correction, KeepsWhatRepeatsAndDropsWhatDoesNot) {
  const Trajectory move = Cart().run(0);
  const Vector bump = (0.3 * Vector::LinSpaced(steps, 0, steps)).array().sin();
  std::vector<learn::EpisodeResiduals> episodes;
  base::Random random(1);
  for (int episode = 0; episode < 20; ++episode) {
    Matrix errors = Matrix::NullaryExpr(steps, 2, [&] { return 0.01 * random.normal(); });
    errors.col(1) += bump;
    episodes.push_back({episode, move.states, errors});
  }
  const learn::Correction correction(cart(), learn::measure_scales(cart(), {&move, 1}), episodes);
  EXPECT_EQ(correction.states(), std::vector{1});
  EXPECT_LT((correction.offsets(move.states).col(1) - bump).cwiseAbs().maxCoeff(), 0.02);
}

}  // namespace
}  // namespace etude
