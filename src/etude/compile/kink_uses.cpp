#include "etude/compile/kink_uses.hpp"

#include <algorithm>
#include <array>

#include "etude/problem/flow.hpp"

namespace etude::compile {
namespace {

int opposite(int use) {
  return (use & ~(harms | helps)) | ((use & harms) != 0 ? helps : 0) |
         ((use & helps) != 0 ? harms : 0);
}

int blurred(int use, int which = harms | helps) {
  return (use & which) != 0 ? (use & ~which) | unclear : use;
}

bool is_rising(Op op) {
  constexpr std::array rising{Op::add, Op::min,  Op::max,  Op::sqrt, Op::exp,
                              Op::log, Op::tanh, Op::atan, Op::sinh};
  return std::ranges::count(rising, op) > 0;
}

bool is_hinge(const Expression& node) {
  return (node.op() == Op::max || node.op() == Op::min) &&
         std::ranges::any_of(node.arguments(), [](const auto& x) { return is_number(x, 0.0); });
}

/// The base of a power that is at least the first.
Expression base_of(const Expression& node) {
  const auto x = node.arguments();
  return node.op() == Op::power && x[1].op() == Op::number && x[1].number() >= 1.0 ? x[0] : node;
}

class UseFinder {
 public:
  explicit UseFinder(Terms& terms) : terms_(&terms) {}

  void add(const Expression& node, int use) {
    if (use != 0 && terms_->varies(node)) uses[node.id()] |= use;
  }

  /// Hands a node's uses on to its arguments.
  void pass_on(const Expression& node) {
    const auto found = uses.find(node.id());
    if (found == uses.end()) return;
    const int use = found->second;
    const Op op = node.op();
    const auto x = node.arguments();
    if (op >= Op::less && op <= Op::logical_not) return;
    if (op == Op::multiply || op == Op::divide || op == Op::negate)
      return pass_to_factors(node, use);
    if (op == Op::power && x[1].op() == Op::number) return pass_to_base(x[0], x[1].number(), use);
    if (op == Op::flow_state) pass_to_integrand(node, use);
    for (std::size_t i = op == Op::select ? 1 : 0; i < x.size(); ++i) {
      const bool keeps =
          is_rising(op) || op == Op::subtract || (op == Op::select && !terms_->varies(x[0]));
      add(x[i], !keeps ? blurred(use) : op == Op::subtract && i == 1 ? opposite(use) : use);
    }
  }

  Uses uses;

 private:
  /// The formulas that are zero at the node's kink, if it is zero there.
  std::vector<Expression> zeros_of(const Expression& node) {
    const auto x = node.arguments();
    if (node.op() == Op::abs || is_hinge(node)) return {x.begin(), x.end()};
    std::vector<Expression> parts;
    for (const Term& term : terms_->norm_of(node).value_or(std::vector<Term>())) {
      parts.push_back(term.part);
    }
    return parts;
  }

  void pass_by(const Expression& kink, int use) {
    for (const Expression& argument : kink.arguments()) add(argument, use);
  }

  void pass_to_base(const Expression& base, double exponent, int use) {
    if (exponent > 0.0 && exponent <= 1.0) return add(base, use);
    if (exponent > 1.0 && is_hinge(base)) {  // it hides what lies on its flat side
      return pass_by(base,
                     base.op() == Op::max ? blurred(use, harms) : blurred(opposite(use), helps));
    }
    if (zeros_of(base).empty()) return add(base, blurred(use));
    pass_by(base, blurred(use));
  }

  /// A factor that varies is taken to be positive, as a mass or a duration is. Only `harms` rests
  /// on that, since a kink that is smoothed for nothing merely takes longer.
  void pass_to_factors(const Expression& product, int use) {
    constexpr std::size_t most_openings = 16;  // shared parts can make a product exponentially long
    std::vector<Expression> factors;
    std::vector<Expression> pending{product};
    int varying = 0;
    for (std::size_t openings = 0; !pending.empty(); ++openings) {
      const Expression node = std::move(pending.back());
      pending.pop_back();
      const auto x = node.arguments();
      const Op op = openings < most_openings && terms_->varies(node) ? node.op() : Op::name;
      if (op == Op::divide) pass_to_base(x[1], -1.0, use);
      if (op == Op::multiply) pending.push_back(x[1]);
      const bool opens = op == Op::multiply || op == Op::divide || op == Op::negate;
      (opens ? pending : factors).push_back(opens ? x[0] : node);
      if (opens ? op == Op::divide && terms_->varies(x[1]) : terms_->varies(node)) ++varying;
    }
    const bool negative = terms_->looks_negative(product);
    for (const Expression& factor : factors) {
      const auto is_other_factor = [&](const Expression& zero) {
        return std::ranges::any_of(factors, [&](const Expression& other) {
          return terms_->varies(other) && base_of(other).id() == zero.id();
        });
      };
      const int own = negative != terms_->looks_negative(factor) ? opposite(use) : use;
      if (varying > 1 && std::ranges::any_of(zeros_of(factor), is_other_factor)) {
        pass_by(factor, blurred(use));
      } else {
        add(factor, varying > 1 && own != blurred(own) ? own | unclear : own);
      }
    }
  }

  /// The rate of an integral, which starts from a number, has the integral's use.
  void pass_to_integrand(const Expression& node, int use) {
    const Expression& flow = node.arguments()[0];
    const problem::FlowArguments<Expression> parts(flow, flow.arguments());
    const std::size_t index = problem::flow_index(node);
    if (parts.starts[index].op() == Op::number) add(parts.rates[index], use);
  }

  Terms* terms_;
};

}  // namespace

Uses uses_of(std::span<const Expression> formulas, std::span<const int> uses, Terms& terms) {
  UseFinder finder(terms);
  for (std::size_t i = 0; i < formulas.size(); ++i) finder.add(formulas[i], uses[i]);
  const std::vector<Expression> nodes = in_dependency_order(formulas);
  std::for_each(nodes.rbegin(), nodes.rend(), [&](const auto& node) { finder.pass_on(node); });
  return std::move(finder.uses);
}

}  // namespace etude::compile
