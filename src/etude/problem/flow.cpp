#include "etude/problem/flow.hpp"

#include <map>
#include <unordered_map>

#include "etude/problem/algebraic.hpp"
#include "etude/problem/graph.hpp"

namespace etude::problem {
namespace {

constexpr const char* automatic_flow = "automatic";

Expression variable(std::size_t i) { return {Op::flow_variable, {static_cast<double>(i)}}; }

/// Each substep's stages X are the root of sum(inverse[s][j] (X[j] - x)) = h f(X[s]).
std::vector<Expression> radau_written_out(const FlowArguments<Expression>& flow) {
  constexpr int stages = integrate::Radau::stages;
  const auto count = std::ssize(flow.starts);
  std::vector<Expression> state(flow.starts.begin(), flow.starts.end());
  const std::vector<Expression> unknowns = root_variables(stages * count);
  for (int first = 0; first < flow.scheme.stages(); first += stages) {
    std::vector<Expression> guesses;
    std::vector<Expression> residuals;
    for (int s = 0; s < stages; ++s) {
      const auto stage = unknowns.begin() + s * count;
      const auto rates =
          rates_at(flow.rates, {stage, stage + count}, flow.scheme.elapsed(first + s));
      for (int i = 0; i < count; ++i) {
        Expression residual = (-1.0 / flow.scheme.substeps) * flow.dt * rates[i];
        for (int j = 0; j < stages; ++j)
          residual =
              residual + integrate::Radau::inverse[s][j] * (unknowns[j * count + i] - state[i]);
        guesses.push_back(state[i]);
        residuals.push_back(residual);
      }
    }
    const std::vector<Expression> solved = root_of(guesses, residuals);
    state.assign(solved.end() - count, solved.end());
  }
  return state;
}

}  // namespace

std::vector<Expression> flow_of(std::optional<integrate::Scheme> scheme,
                                std::span<const std::string> states,
                                std::span<const Expression> rates) {
  const Expression dt = Expression::named("dt");
  std::vector<Expression> arguments{0.0, 0.0, dt};
  std::map<std::string, Expression> moving{
      {"t", Expression::named("t") + dt * variable(states.size())}};
  for (std::size_t i = 0; i < states.size(); ++i) {
    arguments.push_back(Expression::named(states[i]));
    moving.emplace(states[i], variable(i));
  }
  for (const Expression& rate : substitute(rates, moving)) {
    arguments.push_back(rate);
  }
  const Expression flow(Op::flow, std::move(arguments), scheme ? "" : automatic_flow);
  return states_after(with_scheme(flow, scheme.value_or(scheme_of(Refinement{}))), 1.0);
}

std::optional<Expression> flow_in(std::span<const Expression> expressions) {
  for (const Expression& node : in_dependency_order(expressions)) {
    if (node.op() == Op::flow) return node;
  }
  return std::nullopt;
}

std::vector<Expression> states_after(const Expression& flow, double share) {
  std::vector<Expression> states;
  for (std::size_t i = 0; i < FlowArguments(flow, flow.arguments()).starts.size(); ++i) {
    states.emplace_back(Op::flow_state,
                        std::vector<Expression>{flow, share, static_cast<double>(i)});
  }
  return states;
}

std::size_t moving_states(const Expression& flow) {
  const auto starts = FlowArguments(flow, flow.arguments()).starts;
  return std::ranges::find(starts, Op::number, &Expression::op) - starts.begin();
}

std::vector<Expression> rates_at(std::span<const Expression> rates,
                                 std::span<const Expression> states, const Expression& elapsed) {
  return rewrite(rates, [&](const Expression& node) {
    if (node.op() != Op::flow_variable) return node;
    return flow_index(node) < states.size() ? states[flow_index(node)] : elapsed;
  });
}

Expression part_of(const Expression& flow, integrate::Scheme scheme,
                   std::span<const Expression> starts, const Expression& elapsed,
                   const Expression& share) {
  const FlowArguments whole(flow, flow.arguments());
  std::vector<Expression> variables;
  for (std::size_t i = 0; i < starts.size(); ++i) variables.push_back(variable(i));
  const std::vector<Expression> rates =
      rates_at(whole.rates, variables, elapsed + share * variable(starts.size()));
  std::vector<Expression> arguments{0.0, 0.0, share * whole.dt};
  arguments.insert(arguments.end(), starts.begin(), starts.end());
  arguments.insert(arguments.end(), rates.begin(), rates.end());
  return with_scheme({Op::flow, std::move(arguments)}, scheme);
}

bool is_automatic(const Expression& flow) { return flow.name() == automatic_flow; }

integrate::Scheme scheme_of(const Expression& flow) {
  return {static_cast<integrate::Family>(flow.arguments()[0].number()),
          static_cast<int>(flow.arguments()[1].number())};
}

integrate::Scheme scheme_of(const Refinement& refinement) {
  return {refinement.implicit ? integrate::Family::radau : integrate::Family::rk4,
          refinement.substeps};
}

Expression with_scheme(const Expression& flow, integrate::Scheme scheme) {
  if (scheme_of(flow) == scheme) return flow;
  std::vector<Expression> arguments(flow.arguments().begin(), flow.arguments().end());
  arguments[0] = static_cast<double>(scheme.family);
  arguments[1] = scheme.substeps;
  return {Op::flow, std::move(arguments), flow.name()};
}

std::vector<Expression> without_flows(std::span<const Expression> expressions) {
  std::unordered_map<const void*, std::vector<Expression>> ends;
  return rewrite(expressions, [&](const Expression& node) {
    if (node.op() == Op::flow_state) return ends.at(node.arguments()[0].id())[flow_index(node)];
    if (node.op() != Op::flow) return node;
    const FlowArguments flow(node, node.arguments());
    ends[node.id()] = flow.scheme.is_implicit()
                          ? radau_written_out(flow)
                          : flow.written_out([&](const auto& states, double elapsed) {
                              return rates_at(flow.rates, states, elapsed);
                            });
    return node;
  });
}

}  // namespace etude::problem
