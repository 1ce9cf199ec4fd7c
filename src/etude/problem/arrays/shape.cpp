#include "etude/problem/arrays/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "etude/base/error.hpp"

namespace etude::arrays {

std::size_t size_of(const Shape& shape) {
  if (shape.size() > most_axes) {
    throw InputError(fmt::format("an array has {} axes at most, not {}", most_axes, shape.size()));
  }
  std::size_t size = 1;
  for (const int length : shape) {
    size *= static_cast<std::size_t>(length);
    if (size <= most_elements) continue;
    throw InputError(
        fmt::format("the shape {} has over {} elements", shape_text(shape), most_elements));
  }
  return size;
}

std::string shape_text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (auto length = result.end() - std::ssize(shorter); const int other : shorter) {
    if (*length != other && *length != 1 && other != 1) {
      throw InputError(
          fmt::format("the shapes {} and {} do not broadcast", shape_text(a), shape_text(b)));
    }
    *length = std::max(*length, other);
    ++length;
  }
  return result;
}

std::vector<Offsets> axis_offsets(const Shape& shape) {
  std::vector<Offsets> axes;
  std::size_t stride = size_of(shape);
  for (const int length : shape) {
    stride /= static_cast<std::size_t>(length);
    Offsets& axis = axes.emplace_back(length);
    for (std::size_t i = 0; i < axis.size(); ++i) axis[i] = i * stride;
  }
  return axes;
}

Offsets combined_offsets(std::span<const Offsets> axes) {
  Offsets sums{0};
  for (const Offsets& axis : axes) {
    Offsets longer;
    longer.reserve(sums.size() * axis.size());
    for (const std::size_t sum : sums) {
      for (const std::size_t offset : axis) longer.push_back(sum + offset);
    }
    sums = std::move(longer);
  }
  return sums;
}

Offsets broadcast_offsets(const Shape& from, const Shape& to) {
  size_of(to);
  Shape padded = from;
  while (padded.size() > to.size() && padded.front() == 1) padded.erase(padded.begin());
  if (padded.size() < to.size()) padded.insert(padded.begin(), to.size() - padded.size(), 1);
  if (!std::ranges::equal(padded, to, [](int a, int b) { return a == b || a == 1; })) {
    throw InputError(fmt::format(
        "must {}, but has the shape {}",
        to.empty() ? "be one number, of the shape ()" : "have the shape " + shape_text(to),
        shape_text(from)));
  }
  std::vector<Offsets> axes = axis_offsets(padded);
  for (std::size_t i = 0; i < axes.size(); ++i) axes[i].resize(to[i], 0);
  return combined_offsets(axes);
}

std::vector<std::string> element_names(const std::string& name, const Shape& shape) {
  size_of(shape);
  std::vector<std::string> names{name};
  for (const int length : shape) {
    std::vector<std::string> longer;
    longer.reserve(names.size() * length);
    for (const std::string& start : names) {
      for (int i = 0; i < length; ++i) longer.push_back(fmt::format("{}[{}]", start, i));
    }
    names = std::move(longer);
  }
  return names;
}

std::vector<int> indices_of(std::string_view name) {
  std::vector<int> indices;
  name.remove_prefix(std::min(name.find('['), name.size()));
  while (!name.empty()) {
    int index = -1;
    std::from_chars(name.data() + 1, name.data() + name.size(), index);
    const std::string subscript = fmt::format("[{}]", index);
    if (index < 0 || !name.starts_with(subscript)) return {};
    name.remove_prefix(subscript.size());
    indices.push_back(index);
  }
  return indices;
}

std::string_view array_name(std::string_view name) {
  return indices_of(name).empty() ? name : name.substr(0, name.find('['));
}

std::vector<std::string> abbreviated(std::span<const std::string> names) {
  std::vector<std::string> result;
  while (!names.empty()) {
    const std::string_view array = array_name(names[0]);
    const auto run = std::span(names.begin(), std::ranges::find_if(names, [&](const auto& name) {
                                 return array_name(name) != array;
                               }));
    names = names.subspan(run.size());
    const std::vector<int> first = indices_of(run.front());
    const std::vector<int> last = indices_of(run.back());
    std::vector<std::string> slices;
    double count = 1;
    for (std::size_t i = 0; i < std::min(first.size(), last.size()); ++i) {
      slices.push_back(fmt::format("{}:{}", first[i], last[i] + 1L));
      count *= last[i] + 1.0 - first[i];
    }
    if (run.size() > 1 && count == static_cast<double>(run.size())) {
      result.push_back(fmt::format("{}[{}]", array, fmt::join(slices, ", ")));
    } else {
      result.insert(result.end(), run.begin(), run.end());
    }
  }
  return result;
}

}  // namespace etude::arrays
