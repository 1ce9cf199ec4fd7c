#include "etude/learn/selection.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "etude/fit/evidence.hpp"
#include "etude/learn/fit_search.hpp"

namespace etude::learn {
namespace {

/// What a group needs to enter the model. More keeps a simple model for longer.
struct Needs {
  double evidence;  ///< its log Bayes factor; a network shows its worth only once it is trained

  /// No model is exact, so with enough data anything has evidence. A group must also explain this
  /// share of the squared errors that are left in a state.
  double share;
};

Needs needs_of(GroupKind kind) {
  if (kind == GroupKind::mechanism) return {2.0, 0.04};
  return {0.5, kind == GroupKind::field ? 0.15 : 0.2};
}

/// Of what it took to enter: with more, a group stays, so that it does not come and go.
constexpr double staying_share = 0.5;

// Of a prior's variance, in spreads.
constexpr double most_relevance = 32.0;
constexpr double least_relevance = 1e-3;
constexpr double least_weight_relevance = 1e-2;  ///< of a network's input, so that it can come back

/// A servo's shape begins at an arbitrary centre, so its prior only ever widens.
double least_relevance_of(const CoefficientGroup& group) {
  if (group.optional()) return least_relevance;
  return group.residual ? least_weight_relevance : 1.0;
}

// To be named, a group needs evidence that chance does not give; that is more than a stand-in gains
// by taking up some of another's error; and that is not trifling beside the strongest.
constexpr double naming_evidence = 8.0;
constexpr double naming_share = 0.05;
constexpr double naming_share_of_strongest = 1e-3;

/// Optional groups are measured from their centres, and the others from their present values.
class Selection {
 public:
  Selection(const Structure& structure, const fit::NormalEquations& normal, const fit::Prior& prior,
            const fit::Box& box, double squares, const Vector& relevance)
      : groups_(structure.groups),
        model_(normal),
        prior_(prior),
        box_(box),
        squares_(squares),
        members_(groups_.size()),
        included_(relevance),
        relevance_(relevance),
        evidence_(Vector::Zero(relevance.size())) {
    for (int c = 0; c < prior.mean.size(); ++c) {
      const int group = structure.coefficients[c].group;
      const bool held = !groups_[group].optional() && box.lowest[c] == box.highest[c];
      if (normal.gram(c, c) > 0.0 && !held) members_[group].push_back(c);
    }
  }

  /// Puts the groups that are in use in the model: the shapes, or the others.
  void include(bool shapes) {
    std::vector<int> unknowns;
    for (int g = 0; g < relevance_.size(); ++g) {
      if (relevance_[g] == 0.0 || (groups_[g].kind == GroupKind::shape) != shapes) continue;
      unknowns.insert(unknowns.end(), members_[g].begin(), members_[g].end());
    }
    model_.include(unknowns, prior_);
  }

  /// Lets the weakest group out, if it has too little evidence. Returns what it explained.
  std::optional<double> drop_one() {
    const std::optional<Verdict> worst =
        best_of([&](int g) { return groups_[g].optional() && included_[g] > 0.0; },
                [&](const Verdict& verdict) { return -margin_of(verdict, staying_share); });
    if (!worst) return {};
    const int g = worst->group;
    model_.exclude(members_[g], included_[g]);
    included_[g] = evidence_[g] = relevance_[g] = 0.0;
    return worst->explained;
  }

  /// Lets the strongest group of this kind in, if it has enough.
  bool add_one(GroupKind kind) {
    const std::optional<Verdict> best =
        best_of([&](int g) { return groups_[g].kind == kind && included_[g] == 0.0; },
                [&](const Verdict& verdict) { return margin_of(verdict, 1.0); });
    if (!best) return false;
    included_[best->group] = relevance_[best->group] = best->variance;
    evidence_[best->group] = best->evidence;
    prior_.precision(members_[best->group]).setConstant(1 / best->variance);
    model_.include(members_[best->group], prior_);
    return true;
  }

  /// Gives the groups in the model their best variances: the shapes, or the optional ones.
  void weigh(bool shapes) {
    for (int g = 0; g < relevance_.size(); ++g) {
      const bool wanted = shapes ? groups_[g].kind == GroupKind::shape : groups_[g].optional();
      if (!wanted || included_[g] == 0.0 || members_[g].empty()) continue;
      const Verdict verdict = verdict_on(g);
      relevance_[g] = verdict.variance;
      if (!shapes) evidence_[g] = verdict.evidence;
    }
  }

  [[nodiscard]] const Vector& relevance() const { return relevance_; }
  [[nodiscard]] const Vector& evidence() const { return evidence_; }

 private:
  struct Verdict {
    int group;
    double variance;
    double evidence;
    double explained;  ///< of the sum of squares
  };

  /// Above 0 if the group meets this share of both its needs.
  [[nodiscard]] double margin_of(const Verdict& verdict, double share) const {
    const Needs needs = needs_of(groups_[verdict.group].kind);
    return std::min(verdict.evidence - share * needs.evidence,
                    verdict.explained - share * needs.share * squares_);
  }

  [[nodiscard]] fit::GroupEvidence evidence_of(int g) const {
    if (members_[g].empty()) return {};
    return included_[g] > 0.0 ? model_.evidence_of(members_[g], included_[g], prior_.mean)
                              : model_.evidence_for(members_[g]);
  }

  [[nodiscard]] Verdict verdict_on(int g) const {
    const fit::GroupEvidence evidence = evidence_of(g);
    const double variance = evidence.best_variance(least_relevance_of(groups_[g]), most_relevance);
    // Such as a backlash below 0.
    const bool barred = std::ranges::all_of(members_[g], [&](int c) {
      return (model_.pull(c) < 0.0 ? box_.lowest : box_.highest)[c] == 0.0;
    });
    if (barred) return {g, variance, 0.0, 0.0};
    return {
        g, variance, evidence.log_bayes_factor(variance),
        (evidence.score.array().square() / (evidence.information.array() + 1 / variance)).sum()};
  }

  /// Among the eligible groups, the one with the greatest margin above 0.
  [[nodiscard]] std::optional<Verdict> best_of(const auto& eligible, const auto& measure) const {
    std::optional<Verdict> best;
    double most = 0.0;
    for (int g = 0; g < relevance_.size(); ++g) {
      if (!eligible(g)) continue;
      const Verdict verdict = verdict_on(g);
      if (const double margin = measure(verdict); margin > most) {
        most = margin;
        best = verdict;
      }
    }
    return best;
  }

  std::span<const CoefficientGroup> groups_;
  fit::StepwiseModel model_;
  fit::Prior prior_;
  fit::Box box_;
  double squares_;
  std::vector<std::vector<int>> members_;  ///< of each group, those that can move
  Vector included_;                        ///< each group's variance in `model_`
  Vector relevance_;
  Vector evidence_;
};

}  // namespace

// To first order a part's shape can stand in for its size, so groups leave with the shapes held. A
// kind gets its turn only once no simpler one has anything to add.
double select_groups(const Structure& structure, fit::NormalEquations normal, double squares,
                     Fit& fit) {
  fit::Prior prior = prior_of(structure, fit);
  fit::Box box = box_of(structure, fit);
  const fit::Box bound = binding(box, normal.moment);
  Vector to_centres = Vector::Zero(fit.values.size());
  for (int c = 0; c < fit.values.size(); ++c) {
    const bool optional = structure.groups[structure.coefficients[c].group].optional();
    if (optional) std::swap(to_centres[c], prior.mean[c]);
    box.lowest[c] = optional ? box.lowest[c] - to_centres[c] : bound.lowest[c];
    box.highest[c] = optional ? box.highest[c] - to_centres[c] : bound.highest[c];
  }
  normal.take_step(to_centres);

  Selection selection(structure, normal, prior, box, squares, fit.relevance);
  selection.include(false);
  double explained = 0.0;
  while (const std::optional<double> dropped = selection.drop_one()) explained += 1 + *dropped;
  selection.weigh(false);
  selection.include(true);
  selection.weigh(true);
  bool added = false;
  for (const GroupKind kind : {GroupKind::mechanism, GroupKind::field, GroupKind::unlikely}) {
    if (added) break;
    while (selection.add_one(kind)) added = true;
  }
  const Vector& evidence = selection.evidence();
  if (!evidence.allFinite()) return 0.0;
  fit.relevance = selection.relevance();
  fit.support =
      evidence / std::max({naming_evidence, naming_share * squares * fit.tempering,
                           naming_share_of_strongest * evidence.lpNorm<Eigen::Infinity>()});
  return explained;
}

}  // namespace etude::learn
