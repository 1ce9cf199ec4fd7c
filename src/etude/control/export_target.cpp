#include "etude/control/export_target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "etude/compile/formulas.hpp"
#include "etude/math/census.hpp"
#include "etude/problem/transform.hpp"

namespace etude::control {
namespace {

void replace_once(std::string& text, const std::string& old, const std::string& with) {
  text.replace(text.find(old), old.size(), with);
}

// Of the solver's own calls, measured with GCC 12 at -O1 to -O3, and half as much again.
constexpr std::size_t own_stack_words = 1536;
constexpr std::size_t own_stack_with_vectors = std::size_t{48} * 1024;

bool names_variable(const Problem& problem, const Expression& node) {
  return node.op() == Op::name && (std::ranges::count(problem.states, node.name()) > 0 ||
                                   std::ranges::count(problem.controls, node.name()) > 0);
}

/// Whether a formula jumps as the states or the controls move, which no derivative shows.
bool jumps(const Problem& problem, std::span<const Expression> resolved) {
  constexpr std::array steps{Op::less,  Op::less_equal, Op::greater, Op::greater_equal,
                             Op::equal, Op::not_equal,  Op::sign,    Op::wrap,
                             Op::floor, Op::mod};
  std::unordered_set<const void*> moving;
  const auto moves = [&](const Expression& node) { return moving.contains(node.id()); };
  for (const Expression& node : in_dependency_order(resolved)) {
    if (names_variable(problem, node) || node.op() == Op::flow_variable ||
        std::ranges::any_of(node.arguments(), moves)) {
      if (std::ranges::count(steps, node.op()) > 0) return true;
      moving.insert(node.id());
    }
  }
  return false;
}

/// A number or a parameter that is not negative, and that no estimate makes so.
bool is_weight(const Problem& problem, const Expression& factor) {
  if (factor.op() != Op::name) return factor.op() == Op::number && factor.number() >= 0.0;
  const auto found = std::ranges::find(problem.parameters, factor.name(), &Parameter::name);
  return found != problem.parameters.end() &&
         (found->range ? found->range->low : found->value) >= 0.0;
}

/// Whether a term is plainly convex and quadratic in the states and controls.
bool is_sum_of_squares(const Problem& problem, const Expression& term) {
  enum Shape : std::uint8_t { constant, affine, squares, other };
  std::unordered_map<const void*, Shape> shapes;
  const auto shape_of = [&](const Expression& node) {
    Shape most = constant;
    for (const Expression& part : node.arguments()) most = std::max(most, shapes.at(part.id()));
    if (names_variable(problem, node)) return affine;
    if (most == constant || node.op() == Op::add) return most;
    const Expression& first = node.arguments().front();
    const Expression& last = node.arguments().back();
    const auto scales = [&](const Expression& factor) {
      return most == affine ? shapes.at(factor.id()) == constant : is_weight(problem, factor);
    };
    if (node.op() == Op::multiply && (scales(first) || scales(last))) return most;
    if (node.op() == Op::divide && scales(last)) return most;
    if (most != affine) return other;
    if (node.op() == Op::subtract || node.op() == Op::negate) return affine;
    return node.op() == Op::power && last.op() == Op::number && last.number() == 2.0 ? squares
                                                                                     : other;
  };
  const std::vector<Expression> resolved = problem::resolve(problem, {&term, 1});
  for (const Expression& node : in_dependency_order(resolved)) shapes[node.id()] = shape_of(node);
  return shapes.at(resolved[0].id()) != other;
}

/// What a controller takes from its memory, beside its own size.
struct Taken {
  std::size_t wide, words, integers;
};

Taken taken_by(const ControllerSetup& setup) {
  std::pmr::monotonic_buffer_resource memory;
  math::Census<std::pmr::memory_resource> census(&memory);
  const Controller controller(setup, nullptr, &census);
  return {census.wide, census.words, census.integers};
}

}  // namespace

bool is_linear_quadratic(const ControllerDesign& design) {
  const ModelTable& model = *design.setup().model;
  if (model.dynamics.curvature || model.path.curvature || model.end.curvature ||
      model.kinks != nullptr) {
    return false;
  }
  const Problem& problem = design.model().problem();
  const compile::Formulas formulas(problem);
  if (jumps(problem, formulas.next) || jumps(problem, formulas.rows)) return false;
  for (const auto* terms : {&problem.running_cost, &problem.terminal_cost}) {
    for (const CostTerm& term : *terms) {
      if (term.weight < 0.0 || !is_sum_of_squares(problem, term.term)) return false;
    }
  }
  return true;
}

// Objects have a little padding of their own on each target, and more under another library.
Footprint memory_of(ControllerSetup setup, const RiccatiTable& narrow_riccati,
                    Precision precision) {
  const std::size_t with_vectors = taken_by(setup).wide + sizeof(Controller);
  ModelTable model = *setup.model;
  model.riccati = narrow_riccati;
  setup.model = &model;
  const Taken census = taken_by(setup);
  const std::size_t interface =
      sizeof(double) * (2 * (model.states + model.controls) + setup.estimator.outputs.noise.size() +
                        static_cast<std::size_t>(setup.steps + 1) * model.signals);
  const std::size_t words = census.words + sizeof(Controller);
  const std::size_t rest = census.integers + interface + 3072;
  const std::size_t narrow = precision == Precision::single ? words / 2 + words / 64 : words;
  const std::size_t wide = precision == Precision::single ? words : with_vectors;
  return {wide + rest + 8192, words + rest, narrow + rest};
}

Footprint stack_of(const compile::SourceNeeds& needs, Precision precision) {
  const std::size_t words = own_stack_words + needs.stack;
  const std::size_t word = precision == Precision::single ? sizeof(float) : sizeof(double);
  return {own_stack_with_vectors + needs.wide_stack * sizeof(Lanes), words * sizeof(double),
          words * word};
}

std::string target_header(std::string text, Precision precision) {
  const std::string vectors = "#define ETUDE_VECTORS 1\n";
  const std::string none = "#define ETUDE_VECTORS 0\n";
  if (precision == Precision::full) {
    replace_once(text, vectors,
                 "#if defined(__SSE2__) || defined(__aarch64__)\n" + vectors + "#else\n" + none +
                     "#endif\n");
  } else {
    replace_once(text, vectors, none);
    replace_once(text, "single_precision = false", "single_precision = true");
  }
  return text;
}

std::string features_header(std::string text, const ControllerSetup& setup,
                            const compile::SourceNeeds& needs) {
  const math::Geometry& geometry = setup.estimator.geometry;
  const ModelTable& model = *setup.model;
  for (const auto& [name, is_used] :
       {std::pair("kinks", model.kinks != nullptr),
        {"implicit_flows", needs.implicit_flows},
        {"outputs", setup.estimator.outputs.function != nullptr},
        {"signals", model.signals > 0},
        {"rules", model.path.rules + model.end.rules > 0},
        {"path_rules", model.path_rules > 0},
        {"terminal_rules", model.terminal_rules > 0},
        {"state_limits", setup.guards_states},
        {"foresight", setup.foresight > 0},
        {"covariance", setup.estimator.covariance},
        {"rotations", !geometry.angles.empty() || !geometry.quaternions.empty()},
        {"slew", std::ranges::any_of(setup.memories, &realtime::ControlMemory::slewed)},
        {"free_states", !setup.free_states.empty()},
        {"stops", model.stops > 0},
        {"local_minima", !setup.linear_quadratic},
        {"short_lookahead", setup.lookahead < setup.steps},
        {"frozen_method", setup.method == ControlMethod::frozen},
        {"default_method", setup.method == ControlMethod::automatic},
        {"offline", false}}) {
    replace_once(text, fmt::format(" {} = true;", name), fmt::format(" {} = {};", name, is_used));
  }
  return text;
}

}  // namespace etude::control
