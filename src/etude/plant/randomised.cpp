#include <cmath>

#include "etude/base/random.hpp"
#include "etude/plant/environments.hpp"

namespace etude {
namespace {

class RandomisedPlant final : public Plant {
 public:
  RandomisedPlant(Problem problem, Problem plant, std::uint64_t seed)
      : problem_(std::move(problem)),
        file_(std::move(plant)),
        seed_(seed),
        plant_(simulated_plant(problem_, file_, seed)) {}

  [[nodiscard]] bool waits() const override { return true; }

  void follow(const SignalSeries* signals) override { signals_ = signals; }

  const Observation& reset(const Start& start, std::uint64_t episode) override {
    base::Random random(seed_, episode, "parameters");
    for (auto* parameters : {&file_.parameters, &file_.delays}) {
      for (auto& [name, value, range] : *parameters) {
        if (!range || !std::isfinite(range->high - range->low)) continue;
        value = random.uniform(range->low, range->high);
      }
    }
    plant_ = simulated_plant(problem_, file_, seed_);
    plant_->follow(signals_);
    return plant_->reset(start, episode);
  }

  const Observation& step(std::span<const double> controls) override {
    return plant_->step(controls);
  }

  void end(const std::string& outcome, std::span<const double> safe_controls) override {
    plant_->end(outcome, safe_controls);
  }

 private:
  Problem problem_;
  Problem file_;
  std::uint64_t seed_;
  std::unique_ptr<Plant> plant_;
  const SignalSeries* signals_ = nullptr;
};

}  // namespace

std::unique_ptr<Plant> randomised_plant(const Problem& problem, const Problem& plant,
                                        std::uint64_t seed) {
  return std::make_unique<RandomisedPlant>(problem, plant, seed);
}

}  // namespace etude
