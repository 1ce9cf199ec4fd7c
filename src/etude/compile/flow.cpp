#include "etude/compile/flow.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace etude::compile {
namespace {

/// For each state, the columns that can reach it within `stages` stages, given the Jacobian of the
/// rates. A column is a variable from `first_column` on, and a state's own reaches it.
std::vector<std::vector<int>> columns_reaching(std::span<const Entry> jacobian, int states,
                                               int variables, int first_column, int stages) {
  std::vector<std::vector<int>> moved_by(variables);
  for (const auto [row, column] : jacobian) moved_by[column].push_back(row);
  std::vector<std::vector<int>> reach(states);
  for (int variable = first_column; variable < variables; ++variable) {
    const int column = variable - first_column;
    if (variable < states) reach[variable].push_back(column);
    std::vector<int> front{variable};
    for (int stage = 0; stage < stages && !front.empty(); ++stage) {
      for (const int from : std::exchange(front, {})) {
        for (const int state : moved_by[from]) {
          if (!reach[state].empty() && reach[state].back() == column) continue;
          reach[state].push_back(column);
          front.push_back(state);
        }
      }
    }
  }
  return reach;
}

/// The operands of the nodes `inside` that are not inside themselves, and such roots.
Values border_of(std::span<const Value> roots, std::span<const int> nodes,
                 const std::vector<char>& inside) {
  Graph& graph = *roots.front().graph;
  std::vector<char> read(inside.size());
  for (const Value root : roots) read[root.id] = 1;
  for (const int id : nodes) {
    for (int i = 0; inside[id] != 0 && i < operand_count(graph[id].op); ++i)
      read[graph[id].operand(i)] = 1;
  }
  Values border;
  for (const int id : nodes) {
    if (read[id] != 0 && inside[id] == 0) border.push_back({&graph, id});
  }
  return border;
}

/// What the rates take from outside, to be computed once a step and held. Each that is `changing`
/// is a column of the flow's derivatives, so the fewest are chosen: the largest formulas that hold
/// no flow variable, as for a delayed command; the same less their constant factors, as where a
/// matrix multiplies it; or the variables themselves.
Values values_to_hold(std::span<const Value> rates, std::span<const int> nodes,
                      std::span<const Value> variables, const std::vector<char>& changing) {
  const Graph& graph = *rates.front().graph;
  std::vector<char> inside(graph.size());
  for (const Value variable : variables) inside[variable.id] = 1;
  for (const int id : nodes) {
    for (int i = 0; i < operand_count(graph[id].op); ++i)
      inside[id] |= inside[graph[id].operand(i)];
  }
  std::vector<Values> choices{border_of(rates, nodes, inside)};
  for (const Value value : choices.front()) {
    const Instruction node = value.node();
    if (node.op == Opcode::multiply && changing[node.a] != changing[node.b]) inside[value.id] = 1;
  }
  choices.push_back(border_of(rates, nodes, inside));
  for (const int id : nodes) inside[id] |= operand_count(graph[id].op) > 0 ? 1 : 0;
  choices.push_back(border_of(rates, nodes, inside));
  return std::ranges::min(choices, {}, [&](const Values& held) {
    return std::ranges::count_if(held, [&](Value value) { return changing[value.id] != 0; });
  });
}

}  // namespace

// The weight is the step function 1[elapsed < share], projected within its substep on the Legendre
// polynomials up to degree 2, under the method's own quadrature. That gives Radau's collocation
// polynomial, and RK4's continuous extension of order 3.
Value dense_weight(integrate::Scheme scheme, double share, Value elapsed) {
  Graph& graph = *elapsed.graph;
  const double whole = std::floor(share * scheme.substeps);
  const double part = share * scheme.substeps - whole;
  const Value tau = scheme.substeps * elapsed + -whole;
  Value within = graph.constant(part);
  if (scheme.family != integrate::Family::euler) {
    const double second = (scheme.is_implicit() ? 5 : 2) * part * (part - 1) * (2 * part - 1);
    within = within + 3 * part * (part - 1) * (2.0 * tau + -1.0) +
             second * (6.0 * tau * (tau + -1.0) + 1.0);
  }
  const double edge = integrate::time_inset / 2;
  return select(less(tau, graph.constant(-edge)), graph.constant(1.0),
                keep(less(tau, graph.constant(1 - edge)), within));
}

bool is_small_flow(const problem::FlowArguments<Value>& flow, std::span<const Value> variables,
                   std::span<const Value> by) {
  // Up to the first two sizes, compiling takes milliseconds either way. The third bounds the code
  // of a sparse flow, for which chaining would multiply mostly zeros.
  constexpr int most_stages = 8;
  constexpr std::size_t small_size = 20'000;
  constexpr std::size_t most_sparse_size = 500'000;
  const int stages = flow.scheme.stages();
  if (flow.scheme.is_implicit()) return false;
  if (stages == 1 || stages > most_stages) return stages == 1;
  const Graph& graph = *flow.dt.graph;
  const int states = static_cast<int>(flow.starts.size());
  const std::vector<char> moving = changing_nodes(flow.rates, variables);
  const std::size_t operations = std::ranges::count_if(graph.needed_by(flow.rates), [&](int id) {
    return id < std::ssize(moving) && moving[id] != 0;
  });
  Values all(variables.begin(), variables.begin() + states);
  all.insert(all.end(), by.begin(), by.end());
  const std::vector<Entry> pattern = dependence(flow.rates, all);
  std::size_t entries = 0;
  for (const auto& columns :
       columns_reaching(pattern, states, static_cast<int>(all.size()), 0, stages)) {
    entries += columns.size();
  }
  // Each operation of a stage carries about as many derivatives as a state does. Those by very many
  // held values are taken in reverse, at the price of one for each state.
  const std::size_t derivatives = std::min<std::size_t>(entries / states, 2 * states);
  const std::size_t chained_products = stages * pattern.size() * states;
  return stages * operations * derivatives <=
         std::clamp(chained_products, small_size, most_sparse_size);
}

ChainedFlow::ChainedFlow(const problem::FlowArguments<Value>& flow,
                         std::span<const Value> variables, std::span<const Value> by)
    : graph_(*flow.dt.graph), scheme_(flow.scheme), states_(static_cast<int>(flow.starts.size())) {
  hold_inputs(flow, variables, by);
  gradients_ = jacobian(rates_, seeds_of(this->variables())).transposed();
  find_patterns();

  end_ = results(states_);
  for (int i = 0; i < states_; ++i) {
    std::vector<Partial>& partials = partials_[end_[i].id];
    for (const int column : reach_[i]) {
      partials.push_back({arguments_[first_column_ + column], results(1)[0]});
    }
  }
}

Values ChainedFlow::results(std::size_t count) {
  Values variables = graph_.variables(count, true);
  for (const Value variable : variables) given_.insert(variable.id);
  return variables;
}

// What is the same for all steps stays inside the rates, unless it is differentiated.
void ChainedFlow::hold_inputs(const problem::FlowArguments<Value>& flow,
                              std::span<const Value> variables, std::span<const Value> by) {
  for (const Value rate : flow.rates) rates_.push_back(flow.dt * rate);
  const std::vector<int> nodes = graph_.needed_by(rates_);
  const std::vector<char> changing = changing_nodes(rates_, by);
  const Values outside = values_to_hold(rates_, nodes, variables, changing);

  arguments_.assign(flow.starts.begin(), flow.starts.end());
  first_column_ = dependence(arguments_, by).empty() ? states_ : 0;
  for (const bool differentiated : {true, false}) {
    for (const Value value : outside) {
      const bool changes = changing[value.id] != 0;
      if (differentiated ? changes : !changes && value.is_wide()) arguments_.push_back(value);
    }
    if (differentiated) variables_ = static_cast<int>(arguments_.size());
  }

  point_.assign(variables.begin(), variables.begin() + states_);
  const Values held = graph_.variables(arguments_.size() - states_, true);
  point_.insert(point_.end(), held.begin(), held.end());
  point_.push_back(variables[states_]);
  rates_ = graph_.substitute(rates_, nodes, std::span(arguments_).subspan(states_), held);
}

void ChainedFlow::find_patterns() {
  std::vector<Entry> by_variable = gradients_.entries;
  for (Entry& entry : by_variable) std::swap(entry.row, entry.column);
  reach_ = columns_reaching(by_variable, states_, variables_, first_column_,
                            scheme_.is_implicit() ? states_ : scheme_.stages());

  std::vector<char> bends(variables_);
  for (const auto [entry, variable] : dependence(gradients_.values, variables())) {
    bends[variable] = 1;
  }
  std::vector<char> curved(variables_ - first_column_);
  for (int variable = 0; variable < variables_; ++variable) {
    if (bends[variable] == 0) continue;
    if (variable >= states_) curved[variable - first_column_] = 1;
    for (std::size_t j = 0; variable < states_ && j < reach_[variable].size(); ++j) {
      curved[reach_[variable][j]] = 1;
    }
  }
  for (int column = 0; column < std::ssize(curved); ++column) {
    if (curved[column] != 0) curved_.push_back(column);
  }
}

KnownPartials ChainedFlow::curved_partials() const {
  KnownPartials all = partials_;
  // The first curved derivative stands for the others, which keeps this as small as the Jacobian.
  Value first;
  for (int i = 0; i < states_; ++i) {
    for (std::size_t j = 0; j < reach_[i].size(); ++j) {
      if (!std::ranges::binary_search(curved_, reach_[i][j])) continue;
      const Value derivative = partials_.at(end_[i].id)[j].derivative;
      std::vector<Partial>& partials = all[derivative.id];
      if (first.graph != nullptr) {
        partials.push_back({first, {}});
        continue;
      }
      first = derivative;
      for (const int column : curved_) partials.push_back({arguments_[first_column_ + column], {}});
    }
  }
  return all;
}

// With the curved arguments a, their frozen Jacobian G by z, and the flow's Hessian H, the term is
// G' H (da/dseeds).
SparseMatrix ChainedFlow::curvature(Value scalar, std::span<const Value> z,
                                    std::span<const Seed> seeds) {
  auto& [weights, hessian] = curvatures_.emplace_back(Curvature{gradient(scalar, end_)});
  Values curved;
  for (const int column : curved_) {
    curved.push_back(arguments_[first_column_ + column]);
    hessian.push_back(results(curved.size()));
  }
  const Values slopes = graph_.variables(curved.size(), true);
  KnownPartials known;
  for (std::size_t i = 0; i < curved.size(); ++i) {
    for (std::size_t j = 0; j < curved.size(); ++j) {
      known[slopes[i].id].push_back({curved[j], hessian[std::max(i, j)][std::min(i, j)]});
    }
  }
  const Values terms = graph_.variables(z.size(), true);
  const SparseMatrix by_z = jacobian(curved, seeds_of(z));
  for (std::size_t e = 0; e < by_z.entries.size(); ++e) {
    known[terms[by_z.entries[e].column].id].push_back(
        {slopes[by_z.entries[e].row], by_z.values[e]});
  }
  return jacobian(terms, seeds, known);
}

integrate::FlowShape ChainedFlow::shape(int order, bool at_point) const {
  return {
      .scheme = scheme_,
      .states = states_,
      .held = static_cast<int>(arguments_.size()) - states_,
      .variables = variables_,
      .first_column = first_column_,
      .order = variables_ == first_column_ ? 0
               : curved_.empty()           ? std::min(order, 1)
                                           : order,
      .lanes = at_point ? 1 : block_steps,
      .linear = !scheme_.is_implicit() && std::ranges::none_of(gradients_.values, &Value::is_wide)};
}

Values ChainedFlow::rows(const integrate::FlowShape& shape, const Curvature* curvature) const {
  Values rows(shape.rows());
  for (int i = 0; i < states_; ++i) {
    rows[shape.state_row(i)] = end_[i];
    for (std::size_t j = 0; shape.order > 0 && j < reach_[i].size(); ++j) {
      rows[shape.jacobian_row(i, reach_[i][j])] = partials_.at(end_[i].id)[j].derivative;
    }
  }
  for (std::size_t i = 0; shape.order == 2 && i < curved_.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      rows[shape.hessian_row(curved_[i], curved_[j])] = curvature->hessian[i][j];
  }
  return rows;
}

const ChainedFlow::Curvature* ChainedFlow::curvature_in(const KernelFormulas& formulas) const {
  Values outputs;
  for (const KernelOutput& output : formulas.outputs)
    outputs.insert(outputs.end(), output.values.begin(), output.values.end());
  const std::vector<int> nodes = graph_.needed_by(outputs);
  for (const Curvature& curvature : curvatures_) {
    if (curvature.hessian.empty()) continue;
    const auto first = std::ranges::lower_bound(nodes, curvature.hessian.front().front().id);
    if (first != nodes.end() && *first <= curvature.hessian.back().back().id) return &curvature;
  }
  return nullptr;
}

Routine ChainedFlow::routine(std::span<const Value> parameters, KernelFormulas formulas,
                             int order) const {
  const bool at_point = formulas.at_point;
  const Curvature* const curvature = order == 2 ? curvature_in(formulas) : nullptr;
  ChainCode chain{shape(curvature == nullptr ? std::min(order, 1) : order, at_point)};
  for (const auto& [variables, shared] : formulas.inputs) {
    chain.input_rows.push_back(shared ? 0 : static_cast<int>(variables.size()));
  }
  for (const KernelOutput& output : formulas.outputs) {
    chain.output_rows.push_back(static_cast<int>(output.values.size()));
  }
  chain.arguments = make_kernel(parameters, {formulas.inputs, {{arguments_}}, at_point});
  formulas.inputs.push_back({rows(chain.shape, curvature)});

  order = chain.shape.order;
  const bool implicit = scheme_.is_implicit();
  if (order != 1 || chain.shape.linear || implicit) {
    chain.rates = make_kernel(parameters, {{{point_}}, {{rates_}}, at_point && !implicit});
  }
  KernelFormulas derivatives{{{point_}}, {{rates_}, {gradients_.values}}};
  if (order > 0 || implicit) chain.gradients = gradients_.entries;
  if (implicit) {
    chain.jacobian = make_kernel(parameters, derivatives);
    std::vector<Entry> by_states;
    for (const auto [variable, state] : gradients_.entries) {
      if (variable < states_) by_states.push_back({state, variable});
    }
    chain.factors = factor_pattern(by_states, states_);
  }
  if (order == 2 && curvature != nullptr) {
    const Values mu = graph_.variables(states_, true);
    const Values adjoint = gradient(dot(graph_, mu, rates_), variables());
    SparseMatrix hessian = jacobian(adjoint, seeds_of(variables()));
    // One triangle serves for both, which halves the work.
    std::map<std::pair<int, int>, Value> lower;
    for (std::size_t e = 0; e < hessian.entries.size(); ++e) {
      const auto [row, column] = hessian.entries[e];
      hessian.values[e] =
          lower.try_emplace(std::minmax(row, column), hessian.values[e]).first->second;
    }
    chain.hessian = hessian.entries;
    derivatives.inputs.push_back({mu});
    derivatives.outputs.push_back({hessian.values});
    chain.weights = make_kernel(parameters, {formulas.inputs, {{curvature->weights}}});
    if (!implicit)
      chain.adjoint = make_kernel(
          parameters, {derivatives.inputs, {{Values(adjoint.begin(), adjoint.begin() + states_)}}});
  }
  if (order > (implicit ? 1 : 0)) chain.derivatives = make_kernel(parameters, derivatives);
  return {make_kernel(parameters, formulas), std::move(chain)};
}

}  // namespace etude::compile
