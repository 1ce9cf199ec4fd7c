#include "etude/problem/logs/guess_file.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "etude/base/error.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/logs/log_columns.hpp"
#include "etude/trajectory/titles.hpp"

namespace etude::problem {
namespace {

Vector column_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

Vector guessed_times(const Problem& problem, const Columns& columns) {
  if (columns.find("t") == nullptr) {
    return Vector::LinSpaced(static_cast<Eigen::Index>(columns.rows()), 0.0, problem.duration);
  }
  const std::vector<double>& times = columns.complete_numbers("t");
  const auto fall = std::ranges::adjacent_find(times, std::greater_equal());
  if (fall == times.end()) return column_vector(times);
  throw InputError(columns.place(fall - times.begin() + 1) +
                   ": t must rise, since a guess is one plan");
}

}  // namespace

Trajectory read_guess(const Problem& problem, Columns columns) {
  trajectory::split_titles(columns);
  if (columns.rows() < 2) throw InputError(columns.origin + ": a guess needs two rows or more");
  Trajectory guess{.time = guessed_times(problem, columns)};
  bool has_any = false;
  const auto read = [&](const std::vector<std::string>& names, Eigen::Index rows) {
    Matrix values =
        Matrix::Constant(rows, std::ssize(names), std::numeric_limits<double>::quiet_NaN());
    for (Eigen::Index j = 0; j < values.cols(); ++j) {
      if (column_for(problem, columns, names[j]) == nullptr) {
        check_not_misspelt(problem, columns, names[j]);
        continue;
      }
      values.col(j) = column_vector(columns.numbers(names[j])).head(rows);
      has_any = true;
    }
    return values;
  };
  const Layout layout = layout_of(problem);
  guess.states = read(layout.states, guess.time.size());
  guess.controls = read(layout.controls, guess.time.size() - 1);
  if (!has_any)
    throw InputError(columns.lacks(layout.states[0]) + ", nor any other state or control");
  if (!problem.phases.empty() && columns.find("phase") != nullptr) {
    guess.phases = column_vector(columns.complete_numbers("phase"));
  }
  return guess;
}

}  // namespace etude::problem
