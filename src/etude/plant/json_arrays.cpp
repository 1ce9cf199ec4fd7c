#include "etude/plant/json_arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "etude/base/error.hpp"
#include "etude/problem/arrays/assignments.hpp"

namespace etude::plant {
namespace {

/// What nested lists hold, and their shape.
struct NestedItems {
  arrays::Shape shape;
  std::vector<const nlohmann::json*> items;
};

NestedItems nested_items(const nlohmann::json& value) {
  NestedItems nested{{}, {&value}};
  while (nested.items[0]->is_array()) {
    const std::size_t length = nested.items[0]->size();
    nested.shape.push_back(static_cast<int>(length));
    std::vector<const nlohmann::json*> inner;
    for (const nlohmann::json* list : nested.items) {
      if (!list->is_array() || list->size() != length || length == 0) {
        throw InputError("must be lists of one length, and none empty");
      }
      for (const nlohmann::json& item : *list) inner.push_back(&item);
    }
    arrays::size_of(nested.shape);
    nested.items = std::move(inner);
  }
  if (std::ranges::any_of(nested.items, [](const auto* item) { return item->is_structured(); })) {
    throw InputError("must hold numbers");
  }
  return nested;
}

/// The value of each selected element.
std::vector<nlohmann::json> element_values(const Problem& problem,
                                           const arrays::Selection& selection,
                                           const nlohmann::json& value, bool measurements) {
  const auto [shape, items] = nested_items(value);
  std::vector<nlohmann::json> values;
  if (!measurements || value.is_null() || shape == selection.shape) {
    for (const std::size_t offset : arrays::broadcast_offsets(shape, selection.shape)) {
      values.push_back(*items[offset]);
    }
    return values;
  }
  if (shape.empty() || !std::ranges::equal(std::span(shape).subspan(1), selection.shape) ||
      std::ranges::count(problem.signals, selection.names[0], &Signal::name) == 0) {
    throw InputError(fmt::format("must have the shape {}, but has the shape {}",
                                 arrays::shape_text(selection.shape), arrays::shape_text(shape)));
  }
  values.resize(selection.names.size());
  for (std::size_t i = 0; i < items.size(); ++i) values[i % values.size()].push_back(*items[i]);
  return values;
}

}  // namespace

void spread_arrays(const Problem& problem, nlohmann::json& object, bool measurements) {
  if (problem.arrays.empty() || !object.is_object()) return;
  nlohmann::json spread = nlohmann::json::object();
  for (const auto& [key, value] : object.items()) {
    try {
      const arrays::Selection selection = arrays::selection_of(problem, key);
      if (selection.shape.empty()) {
        spread[selection.names[0]] = std::move(value);
        continue;
      }
      const auto values = element_values(problem, selection, value, measurements);
      for (std::size_t i = 0; i < values.size(); ++i) spread[selection.names[i]] = values[i];
    } catch (const InputError& error) {
      throw InputError(fmt::format("{:.64}: {}", key, error.what()));
    }
  }
  object = std::move(spread);
}

}  // namespace etude::plant
