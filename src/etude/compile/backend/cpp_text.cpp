#include "etude/compile/backend/cpp_text.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <utility>

#include "etude/math/lanes.hpp"

namespace etude::compile {
namespace {

/// C++ compilers take more than linear time over a long function, so programs are cut into parts.
constexpr int part_size = 1000;

const char* notation(Opcode op) {
  switch (op) {  // clang-format off
    case Opcode::sqrt: return "math::sqrt({0})";
    case Opcode::floor: return "math::floor({0})";
    case Opcode::round: return "math::round({0})";
    case Opcode::splat: return "{0} - V{{}}";
    case Opcode::lane: return "{0}[{3}]";
    case Opcode::sin: return "math::sin({0})";
    case Opcode::cos: return "math::cos({0})";
    case Opcode::sin_cos: return "math::sin_cos({0}, r{6})";
    case Opcode::tan: return "math::tan({0})";
    case Opcode::asin: return "math::asin({0})";
    case Opcode::acos: return "math::acos({0})";
    case Opcode::atan: return "math::atan({0})";
    case Opcode::sinh: return "math::sinh({0})";
    case Opcode::cosh: return "math::cosh({0})";
    case Opcode::tanh: return "math::tanh({0})";
    case Opcode::exp: return "math::exp({0})";
    case Opcode::log: return "math::log({0})";
    case Opcode::atan2: return "math::atan2({0}, {1})";
    case Opcode::pow: return "math::pow({0}, {1})";
    case Opcode::segment: return "math::segment(at.p1, {0}, {1}, r{6})";
    case Opcode::add: return "{0} + {1}";
    case Opcode::subtract: return "{0} - {1}";
    case Opcode::multiply: return "{0} * {1}";
    case Opcode::divide: return "{0} / {1}";
    case Opcode::less: return "math::mask({0} < {1})";
    case Opcode::less_equal: return "math::mask({0} <= {1})";
    case Opcode::equal: return "math::mask({0} == {1})";
    case Opcode::not_equal: return "math::mask({0} != {1})";
    case Opcode::keep: return "math::keep({0}, {1})";
    case Opcode::drop: return "math::drop({0}, {1})";
    case Opcode::interleave: return "math::interleave<{4}, {5}>({0}, {1})";
    case Opcode::multiply_add: return "{0} * {1} + {2}";
    case Opcode::multiply_subtract: return "{0} * {1} - {2}";
    default: return "{2} - {0} * {1}";
  }  // clang-format on
}

std::string literal(double value) {
  if (std::isfinite(value)) return fmt::format("{:a}", value);
  if (std::isinf(value)) return value > 0.0 ? "math::endless" : "-math::endless";
  return fmt::format("math::not_a_number({:#x}ULL)", std::bit_cast<std::uint64_t>(value));
}

class TextWriter {
 public:
  TextWriter(const Program& program, std::span<const int> in_blocks)
      : code_(program.instructions),
        in_blocks_(in_blocks.empty() ? program.block_rows : in_blocks),
        last_uses_(last_uses(code_)),
        known_in_(code_.size(), -1),
        slots_(code_.size(), -1) {
    for (int k = 0; k < std::ssize(code_); ++k) {
      const bool full = k - first_of_part_ >= part_size && code_[k].op != Opcode::extra_result;
      if (k == 0 || full) begin_part(k);
      if (!is_read(k)) write(k);
    }
  }

  std::vector<std::string> parts;
  std::array<int, 2>
      slot_counts{};  ///< of numbers and of vectors, which parts leave for later ones
  int arrays = parameter_array + 1;

 private:
  /// Whether any part can make the value again for nothing.
  [[nodiscard]] bool is_read(int k) const {
    const Opcode op = code_[code_[k].op == Opcode::splat ? code_[k].a : k].op;
    return op == Opcode::constant || op == Opcode::load;
  }

  [[nodiscard]] const char* type_of(int k) const { return code_[k].wide ? "V" : "double"; }

  std::string place(const Instruction& line) {
    arrays = std::max(arrays, line.b + 1);
    const bool in_blocks = line.b < std::ssize(in_blocks_) && in_blocks_[line.b] != 0;
    return fmt::format(
        fmt::runtime(line.wide ? "*(V*)(at.p{} + {})" : "at.p{}[{}]"), line.b,
        in_blocks ? fmt::format("{} * block_steps", line.c / block_steps) : std::to_string(line.c));
  }

  [[nodiscard]] std::string slot(int k) const {
    return fmt::format("{}[{}]", code_[k].wide ? "vectors" : "numbers", slots_[k]);
  }

  void begin_part(int first) {
    for (int k = first_of_part_; k < first; ++k) {
      if (last_uses_[k] < first || is_read(k)) continue;
      auto& taken = taken_.at(code_[k].wide ? 1 : 0);
      const bool reuses = !taken.empty() && taken.begin()->first < first;
      slots_[k] =
          reuses ? taken.extract(taken.begin()).mapped() : slot_counts.at(code_[k].wide ? 1 : 0)++;
      taken.emplace(last_uses_[k], slots_[k]);
      parts.back() += fmt::format("{} = a{};\n", slot(k), k);
    }
    parts.emplace_back();
    first_of_part_ = first;
  }

  std::string source_of(int k) {  // NOLINT(misc-no-recursion): only a splat goes one deeper
    if (!is_read(k)) return slot(k);
    if (code_[k].op == Opcode::splat) return source_of(code_[k].a) + " - V{}";
    return code_[k].op == Opcode::load ? place(code_[k]) : literal(code_[k].constant());
  }

  std::string name_of(int k) {
    if (std::exchange(known_in_[k], first_of_part_) != first_of_part_) {
      parts.back() += fmt::format("const {} a{} = {};\n", type_of(k), k, source_of(k));
    }
    return fmt::format("a{}", k);
  }

  void write(int k) {
    const Instruction& line = code_[k];
    std::array<std::string, 3> names;
    for (int i = 0; i < operand_count(line.op); ++i) names.at(i) = name_of(line.operand(i));
    std::string& text = parts.back();
    if (line.op == Opcode::store) {
      text += fmt::format("{} = {};\n", place(line), names[0]);
      return;
    }
    if (is_call(line.op) && result_count(line.op) > 1) {
      text += fmt::format("{} r{}[{}];\n", type_of(k), k, result_count(line.op));
    }
    const std::string value = line.op == Opcode::extra_result
                                  ? fmt::format("r{}[{}]", line.b, line.c)
                                  : fmt::format(fmt::runtime(notation(line.op)), names[0], names[1],
                                                names[2], line.c, line.c / 2, line.c % 2 == 1, k);
    text += fmt::format("[[maybe_unused]] const {} a{} = {};\n", type_of(k), k, value);
    known_in_[k] = first_of_part_;
  }

  std::span<const Instruction> code_;
  std::span<const int> in_blocks_;
  std::vector<int> last_uses_;
  std::vector<int> known_in_;  ///< the start of the latest part that has the value in a variable
  std::vector<int> slots_;
  std::array<std::multimap<int, int>, 2> taken_;  ///< slots, by their value's last use
  int first_of_part_ = 0;
};

}  // namespace

// A part spills no more than is alive in it at once, and compilers reorder some more into that.
std::size_t cpp_stack(const Program& program) {
  const TextWriter writer(program, {});
  const std::vector<int> last = last_uses(program.instructions);
  std::vector<int> ending(last.size());
  int alive = 0;
  int most = 0;
  for (std::size_t k = 0; k < last.size(); ++k) {
    ++ending[last[k]];
    most = std::max(most, ++alive);
    alive -= ending[k];
  }
  return writer.slot_counts[0] + writer.slot_counts[1] + std::min(2 * most, part_size);
}

std::string cpp_text(const Program& program, const std::string& name,
                     std::span<const int> in_blocks) {
  const TextWriter writer(program, in_blocks);
  const bool loops = program.lanes == 0;
  std::string text = fmt::format(
      "namespace {}_parts {{\n#if ETUDE_VECTORS\n"
      "using V [[gnu::vector_size(8 * {}), gnu::may_alias]] = double;\n"
      "#else\nusing V = double;\n#endif\nstruct Arrays {{\n",
      name, loops ? "math::simd_width" : std::to_string(program.lanes));
  std::string pointers;
  for (int array = 1; array < writer.arrays; ++array) {
    text += fmt::format("double* __restrict p{};\n", array);
    const int rows = array < std::ssize(program.block_rows) ? program.block_rows[array] : 0;
    pointers += rows == 0 ? fmt::format("arrays[{}], ", array)
                          : fmt::format("math::column((Lanes*)arrays[{}], {}, k), ", array, rows);
  }
  text += "};\n";
  std::string calls;
  for (std::size_t i = 0; i < writer.parts.size(); ++i) {
    text += fmt::format(
        "{} void part{}(const Arrays& __restrict at, [[maybe_unused]] double* __restrict numbers,\n"
        "    [[maybe_unused]] V* __restrict vectors) {{\n{}}}\n",
        writer.parts.size() == 1 ? "ETUDE_INLINE" : "[[gnu::noinline]]", i, writer.parts[i]);
    calls += fmt::format("part{}(at, numbers, vectors);\n", i);
  }
  return text + fmt::format(
                    "}}\nvoid {0}(const void*, double** arrays, int count) {{\n"
                    "using namespace {0}_parts;\n[[maybe_unused]] double numbers[{1}];\n"
                    "[[maybe_unused]] V vectors[{2}];\n"
                    "for (int k = 0; k < {3}; k += math::simd_width) {{\n"
                    "[[maybe_unused]] const Arrays at{{{4}}};\n{5}}}\n(void)count;\n}}\n",
                    name, writer.slot_counts[0] + 1, writer.slot_counts[1] + 1,
                    loops ? "count" : "1", pointers, calls);
}

}  // namespace etude::compile
