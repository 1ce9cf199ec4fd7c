#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etude/integrate/runge_kutta.hpp"
#include "etude/problem/problem.hpp"

// An integrator's step as one node of a formula, so that formulas do not grow with its stages.
//
//   flow(method's family, substeps, dt, n starts, n rates)
//   flow_state(flow, share, i)   the i-th state after that share of the step
//   flow_variable(i)             within the rates: the i-th state; for i = n, the elapsed share
//
// Names within the rates hold over the step, so whatever is put for one is evaluated at its start.
// A problem has one flow at most. Its states are the problem's first, and then integrals from 0.

namespace etude::problem {

/// Each state one step of `dt` later, under resolved `rates` of the states and of `t`. Without a
/// scheme the flow is automatic: `resolve` gives it the one that the problem's refinement says.
std::vector<Expression> flow_of(std::optional<integrate::Scheme> scheme,
                                std::span<const std::string> states,
                                std::span<const Expression> rates);

/// The first flow that these formulas hold.
std::optional<Expression> flow_in(std::span<const Expression> expressions);

/// A flow's states after a share of its step. Within it, they are the method's dense output.
std::vector<Expression> states_after(const Expression& flow, double share);

/// How many of a flow's states are the problem's.
std::size_t moving_states(const Expression& flow);

/// A flow's `rates` with `states` and `elapsed` put for its variables.
std::vector<Expression> rates_at(std::span<const Expression> rates,
                                 std::span<const Expression> states, const Expression& elapsed);

/// The flow from `starts`, over `share` of the step, when `elapsed` of it has passed.
Expression part_of(const Expression& flow, integrate::Scheme scheme,
                   std::span<const Expression> starts, const Expression& elapsed,
                   const Expression& share);

bool is_automatic(const Expression& flow);
integrate::Scheme scheme_of(const Expression& flow);
integrate::Scheme scheme_of(const Refinement& refinement);
Expression with_scheme(const Expression& flow, integrate::Scheme scheme);

/// The same formulas with every stage of each flow written out. Those of an implicit flow are the
/// root of its equations.
std::vector<Expression> without_flows(std::span<const Expression> expressions);

/// A flow's arguments by name, as expressions or as what they were translated to.
template <class Number>
struct FlowArguments {
  FlowArguments(const Expression& flow, std::span<const Number> arguments)
      : scheme(scheme_of(flow)),
        dt(arguments[2]),
        starts(arguments.subspan(3, (arguments.size() - 3) / 2)),
        rates(arguments.last(starts.size())) {}

  /// The states at the end of an explicit flow, with all stages written out.
  /// `rates_at(states, elapsed)` gives `rates` with those put for the flow's variables.
  template <class RatesAt>
  [[nodiscard]] std::vector<Number> written_out(const RatesAt& rates_at) const {
    std::vector<Number> state(starts.begin(), starts.end());
    std::vector<Number> stage = state;
    std::vector<Number> slope = state;
    std::vector<Number> sum = state;
    integrate::runge_kutta<Number>(
        scheme, (1.0 / scheme.substeps) * dt, {state, stage, slope, sum}, [&](int index) {
          std::ranges::copy(rates_at(stage, scheme.elapsed(index)), slope.begin());
        });
    return state;
  }

  integrate::Scheme scheme;
  Number dt;
  std::span<const Number> starts;
  std::span<const Number> rates;
};

/// Which state or unknown a node of a flow or a root stands for.
inline std::size_t flow_index(const Expression& node) {
  return static_cast<std::size_t>(node.arguments().back().number());
}

/// After what share of the step a `flow_state` is taken.
inline double flow_share(const Expression& node) { return node.arguments()[1].number(); }

}  // namespace etude::problem
