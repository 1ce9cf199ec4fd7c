#include "etude/compile/program.hpp"

#include <fmt/format.h>

#include <casadi/core/function.hpp>
#include <cmath>
#include <map>

#include "etude/base/error.hpp"

namespace etude {
namespace {

constexpr std::size_t part_size = 500;

const char* notation(int op) {
  using namespace casadi;  // NOLINT(google-build-using-namespace): for its many operation codes
  static const std::map<int, const char*> forms{
      {OP_ASSIGN, "{0}"},
      {OP_ADD, "{0} + {1}"},
      {OP_SUB, "{0} - {1}"},
      {OP_MUL, "{0} * {1}"},
      {OP_DIV, "{0} / {1}"},
      {OP_NEG, "-{0}"},
      {OP_SQ, "{0} * {0}"},
      {OP_TWICE, "{0} + {0}"},
      {OP_INV, "1.0 / {0}"},
      {OP_POW, "m::pow({0}, {1})"},
      {OP_CONSTPOW, "m::pow({0}, {1})"},
      {OP_SQRT, "m::sqrt({0})"},
      {OP_EXP, "m::exp({0})"},
      {OP_LOG, "m::log({0})"},
      {OP_SIN, "m::sin({0})"},
      {OP_COS, "m::cos({0})"},
      {OP_TAN, "m::tan({0})"},
      {OP_ASIN, "m::asin({0})"},
      {OP_ACOS, "m::acos({0})"},
      {OP_ATAN, "m::atan({0})"},
      {OP_ATAN2, "m::atan2({0}, {1})"},
      {OP_SINH, "m::sinh({0})"},
      {OP_COSH, "m::cosh({0})"},
      {OP_TANH, "m::tanh({0})"},
      {OP_FABS, "m::abs({0})"},
      {OP_FLOOR, "m::floor({0})"},
      {OP_SIGN, "m::truth({0} > 0.0) - m::truth({0} < 0.0)"},
      {OP_LT, "m::truth({0} < {1})"},
      {OP_LE, "m::truth({0} <= {1})"},
      {OP_EQ, "m::truth({0} == {1})"},
      {OP_NE, "m::truth({0} != {1})"},
      {OP_NOT, "m::truth({0} == 0.0)"},
      {OP_AND, "m::only_if({0}, m::truth({1} != 0.0))"},
      {OP_IF_ELSE_ZERO, "m::only_if({0}, {1})"},
      {op_segment, "m::segment(p, {0}, {1})"},
      {op_fetch, "m::fetch(p, {0})"}};
  const auto form = forms.find(op);
  if (form == forms.end()) throw Error(fmt::format("no code for CasADi's operation {}", op));
  return form->second;
}

std::string literal(double value) {
  if (std::isnan(value)) return "__builtin_nan(\"\")";
  if (std::isinf(value)) return value > 0 ? "__builtin_inf()" : "-__builtin_inf()";
  return fmt::format("{:a}", value);
}

struct Instruction {
  int op = 0;
  std::vector<casadi_int> arguments;  ///< the instructions that compute them
  std::string place;    ///< where any part can read the value; for an output, the store's target
  bool uniform = true;  ///< the same for all steps
  int part = -1;        ///< that computes it; none does for inputs and constants
  int last_part = -1;   ///< that uses it; uniform parts come first
  int slot = -1;
  int known_in = -1;  ///< the latest part that has it in a local variable
};

class ProgramWriter {
 public:
  ProgramWriter(const casadi::Function& function, const std::vector<KernelInput>& inputs,
                const std::vector<KernelOutput>& outputs, bool vectorised)
      : stride_(vectorised ? block_steps : 1), code_(function.n_instructions()) {
    std::vector<casadi_int> computed_by(function.sz_w());
    for (casadi_int k = 0; k < function.n_instructions(); ++k) {
      Instruction& line = code_[k];
      line.op = static_cast<int>(function.instruction_id(k));
      const std::vector<casadi_int> from = function.instruction_input(k);
      const std::vector<casadi_int> to = function.instruction_output(k);
      if (line.op == casadi::OP_CONST) {
        line.place = literal(function.instruction_constant(k));
      } else if (line.op == casadi::OP_INPUT) {
        read(line, from[0] - 1, from[1], from[0] == 0 || inputs[from[0] - 1].uniform);
      } else {
        for (const casadi_int work : from) line.arguments.push_back(computed_by[work]);
        line.uniform =
            vectorised && line.op != casadi::OP_OUTPUT &&
            std::ranges::all_of(line.arguments, [&](auto a) { return code_[a].uniform; });
        if (line.op == casadi::OP_OUTPUT && !store(line, to[0], to[1], outputs[to[0]])) continue;
        (line.uniform ? uniform_ : varying_).push_back(k);
      }
      if (line.op != casadi::OP_OUTPUT) computed_by[to[0]] = k;
    }
  }

  Program write() {
    const int first_step_part = assign_parts(uniform_, 0);
    assign_parts(varying_, first_step_part);
    Program program;
    program.uniform_parts = write_parts(uniform_, "u", program.uniform_slots);
    program.step_parts = write_parts(varying_, "w", program.step_slots);
    program.step_operations = varying_.size();
    return program;
  }

 private:
  void read(Instruction& line, casadi_int input, casadi_int row, bool uniform) const {
    line.uniform = uniform;
    line.place = input < 0 ? fmt::format("p[{}]", row)
                 : uniform ? fmt::format("in.at[{}][{}]", input, row)
                           : fmt::format("*(const V*)(in.at[{}] + {})", input, row * stride_);
  }

  bool store(Instruction& line, casadi_int index, casadi_int row,
             const KernelOutput& output) const {
    line.place =
        fmt::format("*(V*)(out.at[{}] + {}) {}", index, row * stride_, output.adds ? "+=" : "=");
    return !output.adds || !output.values.nonzeros()[row].is_zero();
  }

  int assign_parts(const std::vector<casadi_int>& lines, int first_part) {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      Instruction& line = code_[lines[i]];
      line.part = first_part + static_cast<int>(i / part_size);
      for (const casadi_int argument : line.arguments) code_[argument].last_part = line.part;
    }
    return first_part + static_cast<int>((lines.size() + part_size - 1) / part_size);
  }

  std::string statements(casadi_int k) {
    Instruction& line = code_[k];
    std::string text;
    std::array<std::string, 2> names;
    for (std::size_t a = 0; a < line.arguments.size(); ++a) {
      Instruction& argument = code_[line.arguments[a]];
      names[a] = fmt::format("a{}", line.arguments[a]);
      if (argument.known_in == line.part) continue;
      argument.known_in = line.part;
      text += fmt::format(
          fmt::runtime(argument.uniform && !line.uniform ? "V {} = {} - V{{}};\n" : "V {} = {};\n"),
          names[a], argument.place);
    }
    line.known_in = line.part;
    if (line.op == casadi::OP_OUTPUT) return text + fmt::format("{} {};\n", line.place, names[0]);
    return text + fmt::format("V a{} = {};\n", k,
                              fmt::format(fmt::runtime(notation(line.op)), names[0], names[1]));
  }

  std::vector<std::string> write_parts(const std::vector<casadi_int>& lines, const char* array,
                                       int& slots) {
    std::vector<std::string> parts((lines.size() + part_size - 1) / part_size);
    std::multimap<int, int> taken;  // slots, by the last part that reads them
    for (std::size_t i = 0; i < lines.size(); ++i) {
      Instruction& line = code_[lines[i]];
      std::string& part = parts[i / part_size];
      part += statements(lines[i]);
      if (line.last_part <= line.part) continue;
      const bool reuses = !taken.empty() && taken.begin()->first < line.part;
      line.slot = reuses ? taken.extract(taken.begin()).mapped() : slots++;
      taken.emplace(line.last_part, line.slot);
      line.place = fmt::format("{}[{}]", array, line.slot);
      part += fmt::format("{} = a{};\n", line.place, lines[i]);
    }
    return parts;
  }

  int stride_;
  std::vector<Instruction> code_;
  std::vector<casadi_int> uniform_;
  std::vector<casadi_int> varying_;
};

}  // namespace

Program write_program(const SX& parameters, const std::vector<KernelInput>& inputs,
                      const std::vector<KernelOutput>& outputs, bool vectorised) {
  std::vector<SX> symbols{parameters};
  for (const KernelInput& input : inputs) symbols.push_back(input.symbols);
  std::vector<SX> values;
  values.reserve(outputs.size());
  for (const KernelOutput& output : outputs) values.push_back(densify(output.values));
  const casadi::Function function("kernel", symbols, cse(values));
  return ProgramWriter(function, inputs, outputs, vectorised).write();
}

}  // namespace etude
