#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

// The instruction list: straight-line code, which every back end takes.

namespace etude::compile {

/// A mask is a number with all bits set, for true, or none. The order is by operands.
// clang-format off
enum class Opcode : std::uint8_t {
  constant,      // its bits are in b and c
  variable,      // only in a Graph
  load,          // from array b at offset c
  extra_result,  // the c-th result of the call b, which it follows

  negate, abs,   // only in a Graph
  sqrt, floor,
  round,         // to the nearest whole number, and to the even one in a tie
  splat,         // a vector with the number a in each lane
  lane,          // lane c of the vector a
  store,         // a, to array b at offset c

  // Calls of library functions. Their value is their first result.
  sin, cos, sin_cos, tan, asin, acos, atan, sinh, cosh, tanh, exp, log,
  atan2, pow,
  segment,       // the knot and four coefficients of the spline at parameter a that hold b

  add, subtract, multiply, divide,
  less, less_equal, equal, not_equal,  // they give masks
  keep,          // b where the mask a is set, and 0 elsewhere, even if b is NaN
  drop,          // the opposite
  interleave,    // as in math/simd.hpp, with c = 2 * distance + odd
  with_tangent,  // a, with the derivatives of b; only in a Graph
  scaled_change, // a b, with a times the derivatives of b; only in a Graph

  multiply_add,       // a b + c
  multiply_subtract,  // a b - c
  subtract_product,   // c - a b
};
// clang-format on

constexpr int operand_count(Opcode op) {
  return op < Opcode::negate ? 0 : op < Opcode::atan2 ? 1 : op < Opcode::multiply_add ? 2 : 3;
}

constexpr bool is_call(Opcode op) { return op >= Opcode::sin && op <= Opcode::segment; }
constexpr bool gives_mask(Opcode op) { return op >= Opcode::less && op <= Opcode::not_equal; }
constexpr bool commutes(Opcode op) {
  return op == Opcode::add || op == Opcode::multiply || op == Opcode::equal ||
         op == Opcode::not_equal || op >= Opcode::multiply_add;
}

inline constexpr int most_results = 5;
constexpr int result_count(Opcode call) {
  return call == Opcode::segment ? most_results : call == Opcode::sin_cos ? 2 : 1;
}

struct Instruction {
  Opcode op = Opcode::constant;
  bool wide = false;  ///< its value is a vector, as are its operands but for `splat`
  int a = 0;          ///< the operands come first, each as the index of an earlier instruction
  int b = 0;
  int c = 0;

  static Instruction of_constant(double value) {
    const auto [low, high] = std::bit_cast<std::array<int, 2>>(value);
    return {Opcode::constant, false, 0, low, high};
  }
  [[nodiscard]] double constant() const { return std::bit_cast<double>(std::array{b, c}); }
  [[nodiscard]] int operand(int index) const { return index == 0 ? a : index == 1 ? b : c; }
  bool operator==(const Instruction&) const = default;
};

/// What an operation on single numbers gives: the meaning that all back ends must agree with.
double evaluate(Opcode op, double a, double b = 0.0, double c = 0.0);

/// The arrays that a kernel's programs have before its inputs and outputs.
enum KernelArray : int { scratch_array, parameter_array, shared_array, first_input_array };

/// Its code is called with a pointer for each array, and a count of steps. Array 0 is the back
/// end's own scratch. Offsets count numbers.
struct Program {
  std::vector<Instruction> instructions;

  /// The lanes of a vector, if it runs once. With 0 it has steps in the lanes: it takes the back
  /// end's widest vectors, repeats until `count` steps are done, and moves the arrays' pointers on.
  int lanes = 1;
  std::vector<int> block_rows;  ///< then, for each array: its rows of Lanes, or 0 if it stays
};

/// Long work looks for Ctrl-C after every so many instructions, which is a few times a millisecond.
constexpr bool is_checkpoint(std::size_t done) { return done % 4096 == 4095; }

/// For each instruction, the last that has it as an operand, or itself.
std::vector<int> last_uses(std::span<const Instruction> instructions);

}  // namespace etude::compile
