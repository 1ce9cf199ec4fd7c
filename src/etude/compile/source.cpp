#include "etude/compile/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etude/compile/backend/cpp_text.hpp"
#include "etude/compile/generate.hpp"
#include "etude/compile/model.hpp"
#include "etude/problem/outputs.hpp"
#include "etude/solve/riccati.hpp"

namespace etude {
namespace compile {
namespace {

bool is_longer_than_loops(const RiccatiCode& code) {
  constexpr std::size_t loop_instructions = 2500;  // with some allowance for their scratch
  std::size_t count = 0;
  for (const Program& step : code.steps) count += step.instructions.size();
  return count > loop_instructions;
}

/// What a Module does, as C++ text. Each function adds definitions, and returns an initialiser.
class SourceWriter {
 public:
  std::string text;
  SourceNeeds needs;

  std::string array(const char* type, const std::vector<std::string>& elements) {
    if (elements.empty()) return "nullptr";
    std::string name = fresh_name();
    text += fmt::format("constexpr {} {}[] = {{{}}};\n", type, name, fmt::join(elements, ", "));
    return name;
  }

  std::string pattern(const std::vector<Entry>& entries) {
    std::vector<std::string> texts;
    for (const auto [row, column] : entries)
      texts.push_back(fmt::format("{{{}, {}}}", row, column));
    return fmt::format("{{{}, {}}}", entries.size(), array("Entry", texts));
  }

  template <class Code>
  std::string kernel(const std::optional<Code>& code) {
    return code ? kernel(*code) : "{}";
  }

  std::string kernel(const compile::KernelCode& code) {
    most_shared_ = std::max<std::size_t>(most_shared_, code.shared);
    const std::string once = program(code.once);
    const std::string steps = program(code.steps);
    std::string arrays = "nullptr, (double*)parameters, shared";
    for (int i = 0; i < code.inputs; ++i) arrays += fmt::format(", (double*)in[{}]", i);
    for (int i = 0; i < code.outputs; ++i) arrays += fmt::format(", (double*)out[{}]", i);
    return kernel_with(
        fmt::format("double shared[{}];\ndouble* arrays[] = {{{}}};\n{}(nullptr, arrays, 1);\n"
                    "{}(nullptr, arrays, count);\n",
                    code.shared + 1, arrays, once, steps));
  }

  std::string kernel(const compile::Routine& routine) {
    if (!routine.chain) return kernel(routine.results);
    const compile::ChainCode& code = *routine.chain;
    const integrate::FlowShape& shape = code.shape;
    const std::vector<std::string> parts{
        pattern(code.gradients),    pattern(code.hessian),  pattern(code.factors.entries),
        pattern(code.factors.rows), kernel(code.arguments), kernel(code.rates),
        kernel(code.derivatives),   kernel(code.weights),   kernel(code.adjoint),
        kernel(code.jacobian),      kernel(routine.results)};
    const integrate::Chain sizes{.shape = shape,
                                 .gradients = {static_cast<int>(code.gradients.size())},
                                 .hessian = {static_cast<int>(code.hessian.size())},
                                 .factors = {static_cast<int>(code.factors.entries.size())}};
    const bool is_wide = shape.lanes > 1 || shape.scheme.is_implicit();
    const std::size_t rows = sizes.scratch() / (is_wide ? block_steps : 1);
    most_scratch_ = std::max(most_scratch_, rows);
    needs.implicit_flows = needs.implicit_flows || shape.scheme.is_implicit();
    return kernel_with(fmt::format(
        "static constexpr integrate::Chain chain{{{{{{integrate::Family{{{}}}, {}}}, {}, {}, {}, "
        "{}, {}, {}, {}}},\n"
        "{}, {}, {{{}}}, {{{}}}, {}}};\nalignas(Lanes) double scratch[{}] = {{}};\n"
        "chain.run(scratch, parameters, count, in, out);\n",
        static_cast<int>(shape.scheme.family), shape.scheme.substeps, shape.states, shape.held,
        shape.variables, shape.first_column, shape.order, shape.lanes > 1 ? "block_steps" : "1",
        shape.linear, code.input_rows.size(), code.output_rows.size(),
        fmt::join(code.input_rows, ", "), fmt::join(code.output_rows, ", "), fmt::join(parts, ", "),
        fmt::format("{} * {}", rows, is_wide ? "block_steps" : "1")));
  }

  std::string stage(const compile::StageCode& code) {
    std::vector<std::string> rules;
    for (const auto [rule, equality, on_states_alone, state, upper] : code.rules) {
      rules.push_back(
          fmt::format("{{{}, {}, {}, {}, {}}}", rule, equality, on_states_alone, state, upper));
    }
    const std::vector<std::string> parts{array("RuleInfo", rules), pattern(code.rule_gradients),
                                         pattern(code.hessian),    kernel(code.values),
                                         kernel(code.derivatives), kernel(code.curvature)};
    return fmt::format("{{{}, {}, {}}}", code.variables, rules.size(), fmt::join(parts, ", "));
  }

  std::string kinks(const compile::Smoothing& smoothing, const compile::KinkCode& code) {
    std::vector<std::string> infos;
    for (const KinkInfo& kink : smoothing.kinks) infos.push_back(initialiser_of(kink));
    const auto kernels = [this](const auto&... routines) {
      return fmt::format("{{{}}}", fmt::join(std::vector{kernel(routines)...}, ", "));
    };
    const std::vector<std::string> parts{
        std::to_string(infos.size()),
        array("KinkInfo", infos),
        std::to_string(smoothing.inputs.size()),
        std::to_string(smoothing.arguments.size()),
        kernels(code.dynamics, code.jacobian, code.curvature.routine),
        kernels(code.path.values, code.path.derivatives, code.path.curvature),
        kernels(code.end.values, code.end.derivatives, code.end.curvature),
        kernel(code.path_arguments),
        kernel(code.end_arguments)};
    return array("KinkTable", {fmt::format("{{{}}}", fmt::join(parts, ", "))});
  }

  /// Straight-line steps depend on the width of vectors, which the target's compiler knows.
  std::string riccati(const compile::RiccatiStructure& structure) {
    const compile::RiccatiCode wide = trace_riccati(structure, 4);
    const bool vectorised = !wide.steps.empty() && wide.steps[0].lanes > 1;
    const compile::RiccatiCode narrow = trace_riccati(structure, 1);
    needs.narrow_riccati =
        needs.small_riccati = {.layout = narrow.layout, .scratch = narrow.scratch};
    if (!wide.steps.empty() && !vectorised) {
      define_riccati(structure, wide);
      return "riccati";
    }
    text += "#if ";
    if (is_longer_than_loops(narrow)) {
      const compile::RiccatiCode loops = blocked_riccati(structure, solve::scalar_lanes);
      needs.small_riccati = {.layout = loops.layout, .scratch = loops.scratch};
      text += "defined(ETUDE_SMALL) && __SIZEOF_POINTER__ == 4 && !defined(__SSE2__)\n";
      define_riccati(structure, loops);
      text += "#elif ";
    }
    text += "!ETUDE_VECTORS\n";
    define_riccati(structure, narrow);
    const std::size_t stack = most_stack_;
    if (vectorised) {
      text += "#elif !defined(__AVX__)\n";
      define_riccati(structure, trace_riccati(structure, 2));
    }
    text += "#else\n";
    define_riccati(structure, wide);
    text += "#endif\n";
    needs.wide_stack = most_stack_;
    most_stack_ = stack;
    return "riccati";
  }

  /// The definition of a FunctionTable, with its Jacobian by these names.
  std::string function(const Problem& problem, std::span<const Expression> formulas,
                       std::span<const std::string> with_respect_to, const std::string& symbol) {
    if (formulas.empty()) return {};
    const FunctionCode code = generate_function(problem, formulas, with_respect_to);
    const std::string entries = pattern(code.jacobian);
    const std::string values = kernel(code.values);
    return fmt::format("extern \"C\" const FunctionTable {} = {{{}, {}, {}, {}}};\n", symbol,
                       code.outputs, entries, values,
                       code.derivatives ? kernel(code.derivatives) : values);
  }

  void add_up_stack() {
    needs.stack = most_stack_ + most_shared_ + most_scratch_;
    needs.wide_stack = std::max(needs.wide_stack, needs.stack);
  }

 private:
  std::string fresh_name() { return fmt::format("n{}", names_++); }

  std::string program(const compile::Program& code, std::span<const int> in_blocks = {}) {
    most_stack_ = std::max(most_stack_, cpp_stack(code));
    std::string name = fresh_name();
    text += cpp_text(code, name, in_blocks);
    return name;
  }

  std::string kernel_with(const std::string& body) {
    const std::string name = fresh_name();
    text += fmt::format(
        "void {}(const void*, const double* parameters, int count, const Lanes* const* in,\n"
        "    Lanes* const* out) {{\n{}}}\n",
        name, body);
    return "{" + name + "}";
  }

  void define_riccati(const compile::RiccatiStructure& structure,
                      const compile::RiccatiCode& code) {
    const std::string layout =
        fmt::format("{{{}, {}, {}}}", code.layout.states, code.layout.controls, code.layout.width);
    std::vector<std::string> steps;
    std::array<int, riccati_arrays> in_blocks{};
    for (const int array : {riccati_jacobian, riccati_hessian, riccati_gradient, riccati_defects,
                            riccati_step, riccati_next_step, riccati_costate_step}) {
      in_blocks.at(array) = 1;
    }
    for (const compile::Program& step : code.steps)
      steps.push_back("{" + program(step, in_blocks) + "}");
    if (steps.empty()) {
      const std::string jacobian = pattern(structure.jacobian);
      const std::string hessian = pattern(structure.hessian);
      text += fmt::format(
          "constexpr int starts[] = {{{}}};\nconstexpr solve::RiccatiShape shape{{{}, {}, starts, "
          "{}}};\n",
          fmt::join(code.column_starts, ", "), layout, jacobian, hessian);
      for (const char* step : {"factorise", "backward", "forward"}) {
        steps.push_back(fmt::format("{{solve::blocked_{}_step, &shape}}", step));
      }
    }
    text += fmt::format("constexpr RiccatiTable riccati{{{}, {}, {}, {}}};\n", layout,
                        structure.hessian.size(), code.scratch, fmt::join(steps, ", "));
  }

  int names_ = 0;
  std::size_t most_stack_ = 0;
  std::size_t most_shared_ = 0;
  std::size_t most_scratch_ = 0;
};

}  // namespace
}  // namespace compile

std::string model_source(const Problem& problem, const std::string& symbol) {
  return compile::write_source(problem, symbol, {}).text;
}

compile::ModelSource compile::write_source(const Problem& problem, const std::string& symbol,
                                           std::span<const Expression> limits) {
  const compile::Formulas formulas(problem);
  compile::ModelCode code = compile::generate_model(problem, formulas, true);
  compile::SolverCode& solver = *code.solver;
  const auto complete = [&](compile::CurvatureCode& curvature, bool smoothed) {
    if (!curvature.costly) return;
    curvature.routine = generate_curvature(problem, formulas, solver.path.hessian, smoothed);
  };
  complete(solver.curvature, false);
  if (solver.kinks) complete(solver.kinks->curvature, true);

  compile::SourceWriter writer;
  const ModelTable& sizes = code.sizes;
  const std::vector<std::string> dynamics{
      writer.pattern(code.jacobian), writer.kernel(solver.dynamics),
      writer.kernel(code.derivatives), writer.kernel(solver.curvature.routine)};
  const std::vector<std::string> parts{
      "{" + writer.kernel(code.next) + "}",
      "{" + writer.kernel(code.readings) + "}",
      fmt::format("{{{}, {}, {}}}", fmt::join(dynamics, ", "), solver.curvature.costly,
                  solver.constant_jacobian),
      writer.stage(solver.path),
      writer.stage(solver.end),
      writer.riccati(solver.riccati),
      "{}",
      solver.kinks ? writer.kinks(*formulas.smoothing, *solver.kinks) : "nullptr"};
  std::string outputs = writer.function(problem, problem::output_formulas(problem), problem.states,
                                        symbol + "_outputs");
  outputs += writer.function(problem, limits, {}, symbol + "_limits");
  writer.add_up_stack();
  std::string text = fmt::format(
      "#include \"etude/integrate/chain.hpp\"\n#include \"etude/solve/riccati.hpp\"\n"
      "#include \"etude/math/vector_math.hpp\"\n#include \"etude/solve/kink_table.hpp\"\n"
      "namespace etude {{\nnamespace {{\n{}}}\n"
      "extern \"C\" const ModelTable {} = {{{}, {}, {}, {}, {}, {}, {}, {}, {}}};\n{}}}\n",
      writer.text, symbol, sizes.states, sizes.controls, sizes.signals, sizes.path_rules,
      sizes.terminal_rules, sizes.running_terms, sizes.terminal_terms, sizes.stops,
      fmt::join(parts, ",\n"), outputs);
  return {std::move(text), writer.needs};
}

}  // namespace etude
