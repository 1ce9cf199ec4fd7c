#include "etude/imitate/smooth_term.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "etude/problem/graph.hpp"
#include "etude/problem/names.hpp"

namespace etude::imitation {
namespace {

constexpr int drawn_points = 61;  ///< along each axis of a SampledField

/// To a hundredth of `unit` or finer, so that a file shows few digits.
double rounded(double value, double unit) {
  const double exponent = 2 - std::floor(std::log10(unit));
  const double scale = std::pow(10.0, std::abs(exponent));
  return exponent > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

/// A field's bumps at a point, and their slopes along each axis.
struct Bumps {
  Bumps(const Field& field, const std::array<double, 2>& point)
      : values(field.size()), slopes{Vector(field.size()), Vector(field.size())} {
    std::array<Vector, 2> each{Vector::Ones(1), Vector::Ones(1)};
    std::array<Vector, 2> rates{Vector::Zero(1), Vector::Zero(1)};
    for (std::size_t a = 0; a < field.axes.size(); ++a) {
      field.axes[a].evaluate(point.at(a), each.at(a), rates.at(a));
    }
    for (Eigen::Index i = 0, at = 0; i < each[0].size(); ++i) {
      for (Eigen::Index j = 0; j < each[1].size(); ++j, ++at) {
        values[at] = each[0][i] * each[1][j];
        slopes[0][at] = rates[0][i] * each[1][j];
        slopes[1][at] = each[0][i] * rates[1][j];
      }
    }
  }

  Vector values;
  std::array<Vector, 2> slopes;
};

Expression offset_from(const Expression& x, double origin) {
  if (origin == 0.0) return x;
  return origin > 0.0 ? x - origin : x + -origin;
}

/// Writes a term's formulas in a problem's names.
class TermWriter {
 public:
  TermWriter(const SmoothTerm& term, const Demonstrator& demonstrator, Expression duration)
      : term_(term), demonstrator_(demonstrator), duration_(std::move(duration)) {}

  [[nodiscard]] Expression field(const Field& field,
                                 std::span<const Expression> coefficients) const {
    const std::vector<Expression> first = bumps(field.axes[0]);
    if (field.axes.size() == 1) return dot(coefficients, first);
    const std::vector<Expression> second = bumps(field.axes[1]);
    std::vector<Expression> rows;
    for (std::size_t i = 0; i < first.size(); ++i) {
      rows.push_back(dot(coefficients.subspan(i * second.size(), second.size()), second));
    }
    return dot(first, rows);
  }

  /// The fields times their carriers.
  [[nodiscard]] Expression sum(std::span<const Expression> fields) const {
    std::vector<Expression> carriers;
    for (const Field& each : term_.fields) {
      if (each.carrier == Kinematics::none) return fields[0];
      carriers.push_back(offset_from(variable(each.carrier), each.origin));
    }
    Expression total = dot(fields, carriers);
    if (term_.stretch == 0) return total;
    return Expression(Op::power, {term_.usual_duration / duration_, 1.0 * term_.stretch}) * total;
  }

  [[nodiscard]] Expression variable(int index) const {
    if (index == Axis::time) return Expression::named("t") / duration_;
    return Expression::named(variable_name(demonstrator_, index));
  }

 private:
  static Expression dot(std::span<const Expression> a, std::span<const Expression> b) {
    Expression total = a[0] * b[0];
    for (std::size_t i = 1; i < a.size(); ++i) total = total + a[i] * b[i];
    return total;
  }

  [[nodiscard]] std::vector<Expression> bumps(const Axis& axis) const {
    std::vector<Expression> result;
    for (const double centre : axis.centres) {
      const Expression square(Op::power,
                              {offset_from(variable(axis.variable), centre) / axis.width, 2.0});
      result.emplace_back(Op::exp, std::vector{-square});
    }
    return result;
  }

  const SmoothTerm& term_;
  const Demonstrator& demonstrator_;
  Expression duration_;
};

CostTerm& declared_term(Problem& problem, const Demonstrator& demonstrator, int term) {
  return *std::ranges::find(problem.running_cost,
                            demonstrator.model().problem().running_cost[term].name,
                            &CostTerm::name);
}

SampledField sampled_field(const Field& field, const Vector& coefficients,
                           const TermWriter& writer) {
  SampledField result;
  for (const Axis& axis : field.axes) {
    result.over.push_back(to_string(writer.variable(axis.variable)));
    const Vector points =
        Vector::LinSpaced(drawn_points, axis.centres.front(), axis.centres.back());
    result.grid.emplace_back(points.begin(), points.end());
  }
  result.values.resize(drawn_points, field.axes.size() == 1 ? 1 : drawn_points);
  for (Eigen::Index i = 0; i < result.values.rows(); ++i) {
    for (Eigen::Index j = 0; j < result.values.cols(); ++j) {
      const Bumps bumps(field, {result.grid.front()[i], result.grid.back()[j]});
      result.values(i, j) = bumps.values.dot(coefficients);
    }
  }
  return result;
}

}  // namespace

// Bumps whose standard deviation is their spacing sum to any smooth function without ripple.
Axis::Axis(int over, double low, double high, int bumps) : variable(over) {
  const double spacing = (high - low) / (bumps - 1);
  for (int i = 0; i < bumps; ++i) centres.push_back(rounded(low + i * spacing, spacing / 10));
  width = rounded(std::numbers::sqrt2 * spacing, spacing);
}

void Axis::evaluate(double x, Vector& values, Vector& slopes) const {
  values.resize(std::ssize(centres));
  slopes.resize(values.size());
  for (Eigen::Index i = 0; i < values.size(); ++i) {
    const double offset = (x - centres[i]) / width;
    values[i] = std::exp(-offset * offset);
    slopes[i] = -2 * offset / width * values[i];
  }
}

int Field::size() const {
  int count = 1;
  for (const Axis& axis : axes) count *= static_cast<int>(axis.centres.size());
  return count;
}

int SmoothTerm::size() const {
  int count = 0;
  for (const Field& field : fields) count += field.size();
  return count;
}

// Each derivative is q b, with the bump b. The amplitude q is the carrier, or else the declared
// term times exp(field). Its gradient is b grad q + q grad b.
void SmoothTerm::for_each_slope(const Vector& coefficients, const Matrix& plan, double dt,
                                const DeclaredCost::Along& scaled_term,
                                const std::function<void(const Matrix&)>& use) const {
  const Eigen::Index steps = plan.rows() - 1;
  const double factor = std::pow(usual_duration / (static_cast<double>(steps) * dt), stretch);
  Matrix gradient(steps, plan.cols());
  for (const Field& field : fields) {
    const auto each_state_axis = [&](const auto& body) {
      for (std::size_t a = 0; a < field.axes.size(); ++a) {
        if (field.axes[a].variable != Axis::time) body(a, field.axes[a].variable);
      }
    };
    std::vector<Bumps> bumps;
    Vector amplitude = Vector::Constant(steps, factor);
    Matrix slope = Matrix::Zero(steps, plan.cols());
    for (Eigen::Index k = 0; k < steps; ++k) {
      std::array<double, 2> point{static_cast<double>(k) / static_cast<double>(steps)};
      each_state_axis([&](std::size_t a, int state) { point.at(a) = plan(k, state); });
      const Bumps& here = bumps.emplace_back(field, point);
      if (scaled != Kinematics::none) {
        const double gain = std::exp(here.values.dot(coefficients));
        amplitude[k] = gain * scaled_term.values[k];
        slope.row(k) = gain * scaled_term.gradients.row(k);
        each_state_axis([&](std::size_t a, int state) {
          slope(k, state) += amplitude[k] * here.slopes.at(a).dot(coefficients);
        });
      } else if (field.carrier != Kinematics::none) {
        amplitude[k] *= plan(k, field.carrier) - field.origin;
        slope(k, field.carrier) = factor;
      }
    }
    for (int i = 0; i < field.size(); ++i) {
      for (Eigen::Index k = 0; k < steps; ++k) {
        for (Eigen::Index j = 0; j < slope.cols(); ++j)
          gradient(k, j) = bumps[k].values[i] * slope(k, j);
        each_state_axis([&](std::size_t a, int state) {
          gradient(k, state) += amplitude[k] * bumps[k].slopes[a][i];
        });
      }
      use(gradient);
    }
  }
}

Problem SmoothTerm::fitted_in(Problem problem, const Demonstrator& demonstrator) const {
  problem::FreshNames fresh(problem);
  std::vector<Expression> names;
  for (int i = 0; i <= size(); ++i) {
    problem.parameters.push_back({fresh(fmt::format("learned_{}", i)), i < size() ? 0.0 : 1.0});
    names.push_back(Expression::named(problem.parameters.back().name));
  }
  const TermWriter writer(*this, demonstrator, names.back());
  std::vector<Expression> formulas;
  for (std::span<const Expression> rest = names; const Field& field : fields) {
    formulas.push_back(writer.field(field, rest.first(field.size())));
    rest = rest.subspan(field.size());
  }
  if (scaled == Kinematics::none) {
    problem.running_cost.push_back({fresh("learned"), writer.sum(formulas)});
  } else {
    Expression& term = declared_term(problem, demonstrator, scaled).term;
    term = term * Expression(Op::exp, formulas);
  }
  return problem;
}

LearnedTerm SmoothTerm::add_to(Problem& problem, const Demonstrator& demonstrator,
                               Vector coefficients, double factor) const {
  if (scaled == Kinematics::none) coefficients *= factor;
  problem::FreshNames fresh(problem);
  LearnedTerm result;
  result.name = fresh("learned");
  result.form = form;
  const TermWriter writer(*this, demonstrator, duration_in(problem));
  std::vector<Expression> names;
  for (Eigen::Index first = 0; const Field& field : fields) {
    const Vector own = coefficients.segment(first, field.size());
    first += own.size();
    const bool carried = field.carrier != Kinematics::none;
    SampledField& sampled = result.fields.emplace_back(sampled_field(field, own, writer));
    sampled.name = fresh(
        "learned_" + (carried ? plain_name(variable_name(demonstrator, field.carrier)) : "field"));
    const std::vector<Expression> numbers(own.begin(), own.end());
    problem.definitions.push_back({sampled.name, writer.field(field, numbers)});
    names.push_back(Expression::named(sampled.name));
  }
  CostTerm term{result.name, writer.sum(names)};
  if (scaled != Kinematics::none) {
    const CostTerm& declared = declared_term(problem, demonstrator, scaled);
    term.term = declared.term * (Expression(Op::exp, names) - 1.0);
    term.weight = declared.weight;
  }
  problem.running_cost.push_back(std::move(term));
  return result;
}

Expression duration_in(const Problem& problem) {
  if (problem::declares(problem, "duration") || problem.dt_only) return problem.duration;
  return Expression::named("duration");
}

std::string plain_name(const std::string& name) {
  std::string result = name;
  std::erase(result, ']');
  std::ranges::replace(result, '[', '_');
  return result;
}

}  // namespace etude::imitation
