#pragma once

#include <string>
#include <vector>

#include "etude/compile/emit.hpp"

namespace etude {

/// A kernel's straight-line code, cut into parts that are small enough to compile in linear time.
struct Program {
  /// Each is the body of a function of `p`, `in`, `out`, `u` and `w`: parameters, the inputs' and
  /// outputs' first numbers, what is the same for all steps, and what one part leaves for another.
  std::vector<std::string> uniform_parts;
  std::vector<std::string> step_parts;
  int uniform_slots = 0;
  int step_slots = 0;
  std::size_t step_operations = 0;
};

/// With `vectorised`, step parts work on vectors of steps, and all that they share is hoisted.
Program write_program(const SX& parameters, const std::vector<KernelInput>& inputs,
                      const std::vector<KernelOutput>& outputs, bool vectorised);

}  // namespace etude
