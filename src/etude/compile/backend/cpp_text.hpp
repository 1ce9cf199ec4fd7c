#pragma once

#include <span>
#include <string>

#include "etude/compile/instruction.hpp"

namespace etude::compile {

/// C++ that defines `void name(const void*, double** arrays, int count)` to do what the program
/// does, with its scratch on the stack. It needs math/vector_math.hpp, and the namespace `etude`.
/// `in_blocks` flags each array whose rows are `block_steps` apart, where `block_rows` does not
/// tell.
std::string cpp_text(const Program& program, const std::string& name,
                     std::span<const int> in_blocks = {});

/// About the most numbers, or vectors, that this function keeps on the stack.
std::size_t cpp_stack(const Program& program);

}  // namespace etude::compile
