#include "etude/imitate/incomplete.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "etude/base/error.hpp"
#include "etude/imitate/attempt.hpp"
#include "etude/imitate/band.hpp"
#include "etude/imitate/candidate_terms.hpp"
#include "etude/imitate/known_ends.hpp"
#include "etude/imitate/median_fit.hpp"
#include "etude/imitate/search.hpp"

namespace etude::imitation {
namespace {

/// Beyond these, what the cost leaves out limits the fit, and not the number of demonstrations.
constexpr std::size_t most_fitted = 200;

// The terms that promise most are fitted in turn. A promise is to first order, with the values
// held.
constexpr std::size_t most_terms_fitted = 3;
constexpr double least_promise = 0.01;  ///< of the error
/// A force is linear in the states, and keeps its promise. Other terms are trusted for this share.
constexpr double nonlinear_trust = 0.9;

/// A factor can do nothing on a weight that the fit has all but dropped, for want of that factor.
/// Under this share of the problem's own, the term begins from the problem's values.
constexpr double dropped_weight = 0.3;

// A term is the best of several forms and ridges on the same folds, which flatters it by a few
// percent. Its held-out gain must be this many standard errors, and this share of the error.
constexpr double term_standard_errors = 1.0;
constexpr double least_term_gain = 0.05;

/// A cost that may be the result.
struct Contender {
  std::unique_ptr<Demonstrator> demonstrator;  ///< of its own, if it has a term
  std::optional<MedianFit> fit;
  std::vector<Prediction> held_out;  ///< empty if there is only one demonstration
  bool converged = true;
  bool is_given = false;
};

/// A term, the values to fit it from, and the share of the error that it may take away.
struct Offer {
  const SmoothTerm* term = nullptr;
  Vector values;
  double gain = 0.0;
};

struct Gain {
  double share = 0.0;  ///< of the simpler one's error
  double standard_error = 0.0;
};

Gain gain_of(const Contender& richer, const Contender& simpler) {
  const bool holds_out = !richer.held_out.empty();
  const auto& before = holds_out ? simpler.held_out : simpler.fit->predictions();
  const auto& after = holds_out ? richer.held_out : richer.fit->predictions();
  double count = 0.0;
  double error = 0.0;
  double sum = 0.0;
  double squares = 0.0;
  for (std::size_t i = 0; i < after.size(); ++i) {
    // One that stands out is no judge, but one that has lost its plan is.
    if (!richer.fit->counts(i) && richer.fit->predictions()[i].replay.solved) continue;
    if (!before[i].replay.solved && !after[i].replay.solved) continue;
    const double gain = std::sqrt(before[i].misfit) - std::sqrt(after[i].misfit);
    ++count;
    error += std::sqrt(before[i].misfit);
    sum += gain;
    squares += gain * gain;
  }
  if (!(error > 0.0)) return {};
  const double variance = std::max(squares - sum * sum / count, 0.0) / std::max(count - 1, 1.0);
  return {sum / error, std::sqrt(count * variance) / error};
}

Group every_one(const Evidence& evidence) {
  Group all(evidence.demonstrations.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// A column that is met exactly, as one that is measured only at the start is, counts as if it were
/// off by this share of its spread. Else it would be the measure of all else.
constexpr double least_column_error = 0.01;

Vector precision_after(const Evidence& evidence, const FitOutcome& exact) {
  const Vector most = (least_column_error * evidence.spread).cwiseAbs2().cwiseInverse();
  return Weighting(evidence, exact.replays, exact.used).precision().cwiseMin(most);
}

class Contest {
 public:
  Contest(const Problem& problem, Demonstrator& demonstrator, const FitOutcome& exact,
          const Progress& progress)
      : problem_(problem),
        demonstrator_(demonstrator),
        unknowns_(demonstrator.unknowns()),
        group_(thinned(every_one(demonstrator.evidence()), most_fitted)),
        kinematics_(problem, demonstrator, exact.replays, thinned(exact.used, most_fitted)),
        known_(problem, demonstrator, kinematics_, exact.replays),
        declared_(demonstrator, exact.replays, exact.used),
        setup_{&declared_, known_.ends, precision_after(demonstrator.evidence(), exact), progress},
        predictor_(demonstrator, setup_) {
    // Noise can put a measured end where no plan can be. If none has a plan, the cost is at fault.
    const auto predictions = predictor_.predict(unknowns_.given, group_, {});
    if (std::ranges::none_of(predictions, [](const Prediction& it) { return it.replay.solved; }))
      return;
    for (std::size_t i = 0; i < group_.size(); ++i) {
      const Replay& fitted = exact.replays[group_[i]];
      if (!predictions[i].replay.solved && fitted.solved) setup_.ends[group_[i]] = fitted.ends;
    }
  }

  [[nodiscard]] Contender given() const {
    Contender result;
    result.is_given = true;
    result.fit.emplace(predictor_, group_,
                       unknowns_.given.cwiseMax(unknowns_.low).cwiseMin(unknowns_.high));
    if (group_.size() > 1)
      result.held_out = predictor_.predict(result.fit->point(), group_, {.unguided = true});
    return result;
  }

  /// From the better of the problem's values and these.
  [[nodiscard]] Contender fitted(const Vector& exact_values) const {
    Contender best;
    double least = infinity;
    for (const Vector& values :
         {unknowns_.admissible(unknowns_.given), declared_.mended(exact_values)}) {
      MedianFit fit(predictor_, group_, values);
      if (!fit.has_plans()) continue;
      const bool converged = fit.settle();
      double error = 0.0;
      for (const Prediction& each : fit.predictions()) error += std::sqrt(each.misfit);
      if (error >= least) continue;
      least = error;
      best.fit = std::move(fit);
      best.converged = converged;
    }
    if (!best.fit) {
      throw Error(
          "no cost that has a minimum was found: check that the problem solves from the "
          "demonstrations' starts, in their time, with the values in its file");
    }
    if (group_.size() > 1) best.held_out = best.fit->held_out();
    return best;
  }

  /// The best term that beats `rival`, fitted from `base`.
  std::optional<Contender> with_term(const Problem& posed, const MedianFit& base,
                                     const Contender& rival) {
    std::vector<Replay> replays(demonstrator_.evidence().demonstrations.size());
    Group counted;
    for (std::size_t i = 0; i < group_.size(); ++i) {
      replays[group_[i]] = base.predictions()[i].replay;
      if (base.counts(i)) counted.push_back(group_[i]);
    }
    if (counted.size() < 2) return {};
    terms_ = candidate_terms(problem_, demonstrator_, kinematics_, replays, counted);
    std::vector<Offer> offers;
    for (const SmoothTerm& term : terms_) offers.push_back(offer_of(term, base));
    std::ranges::stable_sort(offers, {}, [](const Offer& offer) { return -offer.gain; });
    offers.resize(std::min(offers.size(), most_terms_fitted));
    std::optional<Contender> best;
    double best_gain = 0.0;
    for (const auto& [term, values, promise] : offers) {
      if (promise < std::max(best_gain, least_promise)) break;
      std::optional<Contender> result = fit_term(posed, values, *term);
      if (!result) continue;
      const Gain gain = gain_of(*result, rival);
      if (gain.share <=
          std::max({best_gain, least_term_gain, term_standard_errors * gain.standard_error}))
        continue;
      best = std::move(result);
      best_gain = gain.share;
    }
    return best;
  }

  [[nodiscard]] Imitation conclude(const Contender& winner,
                                   std::vector<TrainingStep> history) const {
    FitOutcome outcome = outcome_of(winner);
    outcome.history = std::move(history);
    Imitation result = findings(problem_, demonstrator_, outcome);
    result.assumed_starts = known_.assumed;
    if (const SmoothTerm* term = winner.fit->predictor().term(); term != nullptr) {
      result.term =
          term->add_to(result.problem, demonstrator_, winner.fit->point().tail(term->size()),
                       weight_factor(unknowns_, outcome));
    }
    add_band(result, winner, outcome);
    return result;
  }

 private:
  [[nodiscard]] Offer offer_of(const SmoothTerm& term, const MedianFit& base) const {
    Offer offer;
    offer.term = &term;
    offer.values = base.point();
    if (term.scaled != Kinematics::none) {
      const std::string& name = demonstrator_.model().problem().running_cost[term.scaled].name;
      const auto i = std::ranges::find(unknowns_.names, name) - unknowns_.names.begin();
      const double given = unknowns_.given[i] * offer.values.norm() / unknowns_.given.norm();
      if (std::abs(offer.values[i]) < dropped_weight * given)
        offer.values = unknowns_.admissible(unknowns_.given);
    }
    const bool is_force = term.fields[0].axes[0].variable == Axis::time;
    offer.gain = (is_force ? 1.0 : nonlinear_trust) * base.promise_of(term, offer.values);
    return offer;
  }

  [[nodiscard]] std::optional<Contender> fit_term(const Problem& posed, const Vector& values,
                                                  const SmoothTerm& term) const {
    const Problem extended = term.fitted_in(posed, demonstrator_);
    const std::string& first = extended.parameters[posed.parameters.size()].name;
    Contender result;
    result.demonstrator = std::make_unique<Demonstrator>(extended, demonstrator_.end_states(),
                                                         unknowns_, demonstrator_.evidence());
    result.fit.emplace(Predictor(*result.demonstrator, setup_, &term, first), group_, values);
    if (!result.fit->has_plans()) return {};
    result.converged = result.fit->settle();
    result.held_out = result.fit->held_out();
    return result;
  }

  [[nodiscard]] FitOutcome outcome_of(const Contender& winner) const {
    const MedianFit& fit = *winner.fit;
    const Group all = every_one(demonstrator_.evidence());
    std::vector<Prediction> predictions =
        all == group_ ? fit.predictions() : fit.predictor().predict(fit.point(), all, {});
    FitOutcome outcome;
    outcome.values = fit.point().head(unknowns_.size());
    outcome.converged = winner.converged;
    outcome.kept = winner.is_given;
    const double most = fit.most_misfit();
    for (const int index : all) {
      Prediction& each = predictions[index];
      const auto member = std::ranges::find(group_, index) - group_.begin();
      const bool is_member = member < std::ssize(group_);
      if (is_member ? fit.counts(member) : each.replay.solved && each.misfit <= most)
        outcome.used.push_back(index);
      if (is_member && !winner.held_out.empty() && winner.held_out[member].replay.solved)
        outcome.held_out_squares[index] = winner.held_out[member].replay.squares;
      outcome.replays.push_back(std::move(each.replay));
    }
    outcome.intervals = fit.intervals();
    outcome.intervals.widen(
        Weighting(demonstrator_.evidence(), outcome.replays, thinned(outcome.used, most_fitted))
            .discrepancy());
    return outcome;
  }

  void add_band(Imitation& result, const Contender& winner, const FitOutcome& outcome) const {
    std::vector<Prediction> predictions;
    Group predicted;
    for (std::size_t i = 0; i < winner.held_out.size(); ++i) {
      if (!winner.fit->counts(i) || !winner.held_out[i].replay.solved) continue;
      predictions.push_back(winner.held_out[i]);
      predicted.push_back(group_[i]);
    }
    if (predicted.size() < 2 || problem_.receding || kinematics_.positions.empty()) return;
    const Band band(demonstrator_, kinematics_, setup_.precision, predictions, predicted);
    result.spread = band.add_to(result.problem);
    for (const int index : outcome.used) {
      result.demonstrations[index].band = band.around(outcome.replays[index].plan);
    }
  }

  const Problem& problem_;
  Demonstrator& demonstrator_;
  const Unknowns& unknowns_;
  Group group_;
  Kinematics kinematics_;
  KnownEnds known_;
  DeclaredCost declared_;
  PredictionSetup setup_;
  Predictor predictor_;
  std::vector<SmoothTerm> terms_;
};

}  // namespace

// Bounds can give such a cost a minimum after all, which some solver has then found.
bool lacks_minimum(Demonstrator& demonstrator, const FitOutcome& outcome) {
  if (outcome.values.minCoeff() >= 0.0 || !demonstrator.assume(outcome.values)) return false;
  const auto solves_unguided = [&](int index) {
    Demonstrator::Attempt attempt(demonstrator, index);
    attempt.require_minimum(demonstrator.model().parameters());
    return attempt.solve_unguided(outcome.replays[index].ends);
  };
  const auto converged = std::ranges::count_if(
      outcome.used, [&](int index) { return outcome.replays[index].converged; });
  if (2 * converged > std::ssize(outcome.used)) {
    const Group first{outcome.used[0]};
    const bool is_clean =
        Weighting(demonstrator.evidence(), outcome.replays, first).relative_error() < clean_error;
    if (is_clean || solves_unguided(first[0])) return false;
  }
  return !DeclaredCost(demonstrator, outcome.replays, outcome.used).has_minimum(outcome.values);
}

Imitation imitate_incomplete(const Problem& problem, const Problem& posed,
                             Demonstrator& demonstrator, const FitOutcome& exact,
                             const ImitateOptions& options) {
  Contest contest(problem, demonstrator, exact, options.progress);
  const Contender given = contest.given();
  const Contender fitted = contest.fitted(exact.values);
  const Contender& declared =
      given.fit->has_plans() && gain_of(fitted, given).share <= 0.0 ? given : fitted;
  std::vector<TrainingStep> history = fitted.fit->history();
  const std::optional<Contender> richer =
      options.learn.empty() ? contest.with_term(posed, *fitted.fit, declared) : std::nullopt;
  if (!richer) return contest.conclude(declared, declared.fit->history());
  history.insert(history.end(), richer->fit->history().begin() + 1, richer->fit->history().end());
  Imitation result = contest.conclude(*richer, std::move(history));
  if (result.term) result.term->gain = gain_of(*richer, declared).share;
  return result;
}

}  // namespace etude::imitation
