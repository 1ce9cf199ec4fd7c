#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "etude/base/error.hpp"
#include "etude/problem/arrays/scope.hpp"
#include "etude/problem/field.hpp"

// A value of a problem file whose parts may be arrays, and its copy for each element.

namespace etude::arrays {

/// Gives an InputError of `work` the field's place.
template <class Work>
auto at_field(const document::Field& field, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    field.fail(error.what());
  }
}

struct Spread {
  document::Field field;
  std::optional<Tensor> tensor = {};  ///< with neither this nor `parts`, it stays as it is
  std::vector<Spread> parts = {};     ///< of a list or a table that each element has too
  bool uses_arrays = false;

  /// That of all its arrays, broadcast together.
  [[nodiscard]] Shape shape() const;

  [[nodiscard]] std::vector<document::Value> elements(const Shape& target) const;
};

/// Reads values by what a list means where they stand. What fits no form stays as it is, for the
/// reader of scalars to refuse.
class SpreadReader {
 public:
  explicit SpreadReader(std::vector<std::string> tables) : tables_(std::move(tables)) {}

  [[nodiscard]] Expression formula(const document::Field& field) const;

  /// A list is an array.
  Spread value(const document::Field& field, Scope& scope) const;

  /// A list stays one, such as `[low, high]`, and its items are arrays.
  Spread each_item(const document::Field& field, Scope& scope) const;

  /// A value, or a table of values such as `{ value, range }`.
  Spread record(const document::Field& field, Scope& scope) const;

  /// A list is an array if it has the target's shape, and otherwise waypoints.
  Spread guess(const document::Field& field, Scope& scope, const Shape& target) const;

  /// A constraint, or each link of `a <= b <= c` with what it adds to the constraint's name.
  std::vector<std::pair<std::string, Spread>> rules(const document::Field& field,
                                                    Scope& scope) const;

  /// Text that is no expression, or an array of such.
  static Spread label(const document::Field& field);

 private:
  std::vector<std::string> tables_;
};

}  // namespace etude::arrays
