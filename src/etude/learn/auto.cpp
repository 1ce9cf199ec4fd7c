#include "etude/learn/auto.hpp"

#include <algorithm>
#include <map>

#include "etude/base/threads.hpp"
#include "etude/learn/auto_findings.hpp"
#include "etude/learn/ensemble.hpp"
#include "etude/learn/experiment.hpp"
#include "etude/learn/feedback.hpp"
#include "etude/learn/learned_planner.hpp"
#include "etude/learn/memory_record.hpp"
#include "etude/learn/runs.hpp"

namespace etude::learn {
namespace {

constexpr const char* memory_entry = "auto/memory";  ///< the count of removals, then the Memory
constexpr int correcting_episodes = 100;

/// Past this many, drawn starts have been everywhere, and choosing is not worth its time.
constexpr int designed_episodes = 50;

/// Margins allow for a fit's 95% interval, this many times as wide: the machine may have changed a
/// little since.
constexpr double range_widening = 3.0;

class AutoMethod final : public Method {
 public:
  AutoMethod(Experience& experience, Settings settings)
      : experience_(experience),
        settings_(std::move(settings)),
        plain_(plain_structure(experience.problem())) {}

  void learn() override {
    experience_.read([&] {
      if (!learner_ || removals_ != experience_.removals()) open();
      for (const EpisodeInfo& info :
           experience_.episodes(numbers_.empty() ? 0 : numbers_.back() + 1)) {
        numbers_.push_back(info.number);
      }
    });
    const int fitted = learner_->memory().fitted;
    if (learner_->memory().seen == std::ssize(numbers_)) return;
    learner_->catch_up(static_cast<int>(numbers_.size()));
    corrected_ = false;
    if (learner_->memory().fitted != fitted) {
      forget_model();
    }
  }

  void save() override {
    const Vector numbers = to_numbers(learner_->memory());
    Matrix entry(1, 1 + numbers.size());
    entry << removals_, numbers.transpose();
    experience_.put(memory_entry, entry);
  }

  std::vector<Plan> plan(std::span<const Start> starts, const PlanOptions& options,
                         const plan::ControlBox* limit) override {
    const LearnedPlanner& planner = ready_planner();
    std::vector<Plan> plans = planner.plan(starts, options, limit);
    const bool probing =
        options.probing && limit == nullptr && is_designing() && has_undetermined();
    if (!knowledge().plain.begun() || !(probing || options.uncertainty)) return plans;
    const Ensemble& ensemble = ready_ensemble();
    parallel_for(plans.size(), [&](std::size_t i) {
      Plan& plan = plans[i];
      if (!plan.summary.usable) return;
      if (probing) add_probing(planner, ensemble, knowledge().scales, starts[i], options, plan);
      if (options.uncertainty) plan.uncertainty = ensemble.band(plan);
    });
    return plans;
  }

  std::size_t most_revealing(std::span<const Start> starts) override {
    if (!knowledge().plain.begun()) return most_exciting(ready_planner(), starts);
    // The most revealing moves are the most violent. Learned parts only approximate the machine,
    // and would be bent to fit those at the cost of the usual ones.
    if (!is_designing() || knowledge().level == ModelLevel::parts) return 0;
    return most_informative(ready_planner(), ready_ensemble(), starts);
  }

  Policy policy(const Plan& plan) override { return follow(ready_planner().model(), plan); }

  [[nodiscard]] bool uses_feedback() const override { return true; }

  [[nodiscard]] Problem learned_problem() const override {
    if (!problem_) problem_ = narrowed(with_settings(learner_->problem(), settings_));
    return *problem_;
  }

  [[nodiscard]] Findings findings() const override {
    return findings_of(*learner_, experience_, numbers_);
  }

 private:
  [[nodiscard]] const Knowledge& knowledge() const { return learner_->memory().knowledge; }

  [[nodiscard]] bool has_undetermined() const {
    return !undetermined_in(plain_, knowledge().plain).empty();
  }

  /// Whether episodes are worth choosing for what they would reveal.
  [[nodiscard]] bool is_designing() const {
    const Memory& memory = learner_->memory();
    return knowledge().plain.begun() && memory.seen - memory.first < designed_episodes &&
           (!knowledge().exact() || has_undetermined());
  }

  /// With the ranges that the episodes have left, for the margins of a controller.
  [[nodiscard]] Problem narrowed(Problem learned) const {
    for (const auto& [name, value, interval] :
         estimates_of(experience_.problem(), plain_, knowledge())) {
      const auto own = std::ranges::find(learned.parameters, name, &Parameter::name);
      const bool set = std::ranges::count(settings_, name, &Settings::value_type::first) > 0;
      if (!interval || own == learned.parameters.end() || !own->range || set) continue;
      const double radius = range_widening * (interval->high - interval->low) / 2;
      const Range declared = *own->range;
      own->range = {std::clamp(own->value - radius, declared.low, declared.high),
                    std::clamp(own->value + radius, declared.low, declared.high)};
    }
    return learned;
  }

  void forget_model() {
    problem_.reset();
    planner_.reset();
    ensemble_.reset();
    residuals_.clear();
  }

  /// Takes up what was saved, unless an episode that it was learned from has since been removed.
  void open() {
    removals_ = experience_.removals();
    numbers_.clear();
    forget_model();
    std::optional<Memory> memory;
    const std::optional<Matrix> entry = experience_.matrix(memory_entry);
    if (entry && entry->rows() == 1 && entry->cols() > 1 && (*entry)(0, 0) == removals_) {
      memory = memory_from(entry->row(0).tail(entry->cols() - 1), experience_.problem());
    }
    if (!memory || memory->seen > experience_.episode_count()) memory.emplace();
    const auto reader = [this](int episode) { return experience_.log(numbers_.at(episode)); };
    learner_.emplace(experience_.problem(), reader, std::move(*memory));
  }

  const LearnedPlanner& ready_planner() {
    if (!planner_) {
      planner_.emplace(learned_problem(), experience_, learner_->memory());
      if (knowledge().level == ModelLevel::parts) {
        planner_->guide_by(with_settings(learner_->plain_problem(), settings_));
      }
      corrected_ = false;
    }
    if (!corrected_) planner_->correct_by(correction());
    corrected_ = true;
    return *planner_;
  }

  const Ensemble& ready_ensemble() {
    if (!ensemble_) {
      ensemble_.emplace(experience_.problem(), knowledge(), ready_planner().model().problem());
    }
    return *ensemble_;
  }

  // The residuals are those of the machine as it ran, so the settings stay out of them.
  Correction correction() {
    if (!knowledge().plain.begun() || knowledge().exact()) return {};
    const std::vector<int> episodes = learner_->trusted(correcting_episodes);
    std::erase_if(residuals_,
                  [&](auto& e) { return !std::ranges::binary_search(episodes, e.first); });
    std::vector<int> missing;
    for (const int episode : episodes) {
      if (residuals_.try_emplace(episode).second) missing.push_back(episode);
    }
    const Model model = settings_.empty() ? planner_->model() : Model(learner_->problem());
    parallel_for(missing.size(), [&](std::size_t i) {
      const auto runs = runs_of(experience_.problem(), experience_.log(numbers_[missing[i]]));
      if (runs.empty() || runs.front().time[0] != 0.0) return;
      residuals_.at(missing[i]) = residuals_of(model, runs.front(), missing[i]);
    });
    std::vector<EpisodeResiduals> usable;
    for (const auto& [episode, residuals] : residuals_) {
      if (residuals.errors.size() > 0) usable.push_back(residuals);
    }
    return {experience_.problem(), knowledge().scales, std::move(usable)};
  }

  Experience& experience_;
  Settings settings_;
  Structure plain_;
  int removals_ = 0;
  std::vector<int> numbers_;  ///< of the episodes, which the learner counts from 0
  std::optional<Learner> learner_;
  mutable std::optional<Problem> problem_;
  std::optional<LearnedPlanner> planner_;
  std::optional<Ensemble> ensemble_;
  std::map<int, EpisodeResiduals> residuals_;  ///< of the present model
  bool corrected_ = false;                     ///< the planner's correction has every episode
};

}  // namespace

std::unique_ptr<Method> make_auto_method(Experience& experience, const Settings& settings) {
  return std::make_unique<AutoMethod>(experience, settings);
}

}  // namespace etude::learn
