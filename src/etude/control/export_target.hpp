#pragma once

#include <cstddef>
#include <string>

#include "etude/compile/source.hpp"
#include "etude/control/export.hpp"

// How an export fits its problem and its processor.
namespace etude::control {

/// In bytes. An export chooses among them as it is compiled.
struct Footprint {
  std::size_t with_vectors = 0;
  std::size_t without = 0;
  std::size_t without_on_32_bits = 0;
};

/// Linear dynamics and constraints, under a cost of squares.
bool is_linear_quadratic(const ControllerDesign& design);

/// `narrow_riccati` stands in for the model's own, without vectors.
Footprint memory_of(ControllerSetup setup, const RiccatiTable& narrow_riccati, Precision precision);
Footprint stack_of(const compile::SourceNeeds& needs, Precision precision);

/// The text of math/target.hpp, and of math/features.hpp, from the library's own.
std::string target_header(std::string text, Precision precision);
std::string features_header(std::string text, const ControllerSetup& setup,
                            const compile::SourceNeeds& needs);

}  // namespace etude::control
