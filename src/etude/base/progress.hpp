#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace etude {

/// Hears that `done` of a stage's `total` items are finished; a total of 0 is unknown. It may be
/// empty, and may be called from several threads at once.
using Progress = std::function<void(std::string_view stage, std::size_t done, std::size_t total)>;

}  // namespace etude
