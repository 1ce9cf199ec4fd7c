#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "etude/problem/problem.hpp"
#include "etude/solve/model_table.hpp"

namespace etude::compile {

/// What a model's source asks of the program that it is in.
struct SourceNeeds {
  std::size_t stack = 0;       ///< numbers, on a processor without vectors
  std::size_t wide_stack = 0;  ///< Lanes, on any other
  bool implicit_flows = false;
  RiccatiTable narrow_riccati = {};  ///< its layout and scratch alone, without vectors
  RiccatiTable small_riccati = {};   ///< and with ETUDE_SMALL, on 32 bits
};

struct ModelSource {
  std::string text;
  SourceNeeds needs;
};

/// As `model_source`. Any resolved `limits` become the FunctionTable `<symbol>_limits`.
ModelSource write_source(const Problem& problem, const std::string& symbol,
                         std::span<const Expression> limits);

}  // namespace etude::compile
