#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "etude/math/precision.hpp"

namespace etude {

/// A view of row-major numbers with a row for each step. Past the last row, that row holds, so
/// one row serves as a constant.
template <class T>
struct RowsOf {
  T* data = nullptr;
  int rows = 0;
  int columns = 0;

  [[nodiscard]] bool empty() const { return rows == 0; }

  [[nodiscard]] std::span<T> operator[](int step) const {
    const auto width = static_cast<std::size_t>(columns);
    return {data + static_cast<std::size_t>(step < rows ? step : rows - 1) * width, width};
  }

  /// The same rows, from `step` on.
  [[nodiscard]] RowsOf from(int step) const {
    return empty() ? *this : RowsOf{(*this)[step].data(), step < rows ? rows - step : 1, columns};
  }

  operator RowsOf<const T>() const  // NOLINT(google-explicit-constructor): as std::span does
      requires(!std::is_const_v<T>) {
    return {data, rows, columns};
  }
};

using Rows = RowsOf<const double>;
using MutableRows = RowsOf<double>;

inline Rows one_row(std::span<const double> values) {
  return {values.data(), 1, static_cast<int>(values.size())};
}

}  // namespace etude
