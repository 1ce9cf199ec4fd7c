#include "etude/problem/arrays/tensor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "etude/base/error.hpp"

namespace etude::arrays {
namespace {

/// The positions along an axis of this length that an index, a list or a slice selects.
std::vector<int> positions_of(const Subscript& subscript, int length) {
  std::vector<int> positions;
  if (const auto* slice = std::get_if<Slice>(&subscript)) {
    const long step = slice->step.value_or(1);
    if (step == 0) throw InputError("a slice's step cannot be 0");
    const int low = step > 0 ? 0 : -1;
    const int high = low + length;
    const auto end = [&](std::optional<int> given, int otherwise) {
      return given ? std::clamp(*given < 0 ? *given + length : *given, low, high) : otherwise;
    };
    const int stop = end(slice->stop, step > 0 ? high : low);
    for (long i = end(slice->start, step > 0 ? low : high); (stop - i) * step > 0; i += step) {
      positions.push_back(static_cast<int>(i));
    }
    if (!positions.empty()) return positions;
    throw InputError(fmt::format("the slice selects none of {} elements", length));
  }
  const auto* list = std::get_if<std::vector<int>>(&subscript);
  for (const int index : list != nullptr ? *list : std::vector{std::get<int>(subscript)}) {
    if (index < -length || index >= length) {
      throw InputError(fmt::format("the index {} is out of range: it runs from 0 to {} here", index,
                                   length - 1));
    }
    positions.push_back(index < 0 ? index + length : index);
  }
  return positions;
}

/// In NumPy, a list's axis comes first if anything parts the list from a plain index.
bool has_parted_indices(std::span<const Subscript> subscripts) {
  const auto is_index = [](const Subscript& it) {
    return !std::holds_alternative<Slice>(it) && !std::holds_alternative<NewAxis>(it);
  };
  const auto first = std::ranges::find_if(subscripts, is_index);
  return std::any_of(std::find_if_not(first, subscripts.end(), is_index), subscripts.end(),
                     is_index);
}

}  // namespace

Tensor Tensor::picked(Shape shape, const Offsets& offsets) const {
  std::vector<Expression> elements;
  elements.reserve(offsets.size());
  for (const std::size_t offset : offsets) elements.push_back((*this)[offset]);
  return {std::move(shape), std::move(elements)};
}

Tensor indexed(const Tensor& array, std::span<const Subscript> subscripts) {
  std::vector<Subscript> all(subscripts.begin(), subscripts.end());
  const auto taken = std::ranges::count_if(
      all, [](const Subscript& it) { return !std::holds_alternative<NewAxis>(it); });
  if (taken > array.rank()) {
    throw InputError(fmt::format("too many indices for the shape {}", shape_text(array.shape())));
  }
  all.insert(all.end(), array.rank() - taken, Slice());
  Shape shape;
  std::vector<Offsets> axes;
  std::size_t stride = array.elements().size();
  auto length = array.shape().begin();
  bool has_list = false;
  for (const Subscript& subscript : all) {
    if (std::holds_alternative<NewAxis>(subscript)) {
      shape.push_back(1);
      continue;
    }
    stride /= static_cast<std::size_t>(*length);
    Offsets offsets;
    for (const int position : positions_of(subscript, *length++)) {
      offsets.push_back(static_cast<std::size_t>(position) * stride);
    }
    const bool is_list = std::holds_alternative<std::vector<int>>(subscript);
    if (is_list && std::exchange(has_list, true)) throw InputError("only one index may be a list");
    const bool leads = is_list && has_parted_indices(all);
    if (!std::holds_alternative<int>(subscript)) {
      shape.insert(leads ? shape.begin() : shape.end(), static_cast<int>(offsets.size()));
    }
    axes.insert(leads ? axes.begin() : axes.end(), std::move(offsets));
  }
  size_of(shape);
  return array.picked(shape, combined_offsets(axes));
}

Tensor stacked(std::span<const Tensor> items) {
  if (items.empty()) throw InputError("an array needs at least one element");
  Shape shape = items[0].shape();
  shape.insert(shape.begin(), static_cast<int>(items.size()));
  std::vector<Expression> elements;
  elements.reserve(size_of(shape));
  for (const Tensor& item : items) {
    if (item.shape() != items[0].shape()) {
      throw InputError(fmt::format("a list's items must have one shape, not {} and {}",
                                   shape_text(items[0].shape()), shape_text(item.shape())));
    }
    elements.insert(elements.end(), item.elements().begin(), item.elements().end());
  }
  return {std::move(shape), std::move(elements)};
}

Tensor transposed(const Tensor& array) {
  std::vector<Offsets> axes = axis_offsets(array.shape());
  std::ranges::reverse(axes);
  return array.picked({array.shape().rbegin(), array.shape().rend()}, combined_offsets(axes));
}

Tensor diagonal(const Tensor& array) {
  const Shape& shape = array.shape();
  if (array.rank() == 1) {
    const Shape square{shape[0], shape[0]};
    std::vector<Expression> elements(size_of(square), Expression(0.0));
    for (int i = 0; i < shape[0]; ++i) elements[i * (shape[0] + 1)] = array[i];
    return {square, std::move(elements)};
  }
  if (array.rank() != 2) {
    throw InputError("diag() takes a vector or a matrix, not the shape " + shape_text(shape));
  }
  Offsets offsets(std::min(shape[0], shape[1]));
  for (std::size_t i = 0; i < offsets.size(); ++i) offsets[i] = i * (shape[1] + 1);
  return array.picked({static_cast<int>(offsets.size())}, offsets);
}

}  // namespace etude::arrays
