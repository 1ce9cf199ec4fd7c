#include "etude/compile/emit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etude/compile/program.hpp"

namespace etude {
namespace {

/// Defines the parts as functions, and returns the statements that call them.
std::string define_parts(const std::vector<std::string>& parts, const std::string& prefix,
                         const char* type, bool alone, std::string& definitions) {
  std::string calls;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    definitions += fmt::format(
        "{} void {}{}(const double* __restrict p, const Inputs& __restrict in,\n"
        "    const Outputs& __restrict out, double* __restrict u, {}* __restrict w) {{\n"
        "using V = {};\n{}}}\n",
        alone ? "static ETUDE_INLINE" : "[[gnu::noinline]] static", prefix, i, type, type,
        parts[i]);
    calls += fmt::format("{}{}(p, in, out, u, {});\n", prefix, i,
                         prefix.back() == 'u' ? "nullptr" : "w");
  }
  return calls;
}

}  // namespace

std::vector<std::string> entry_texts(const std::vector<Entry>& entries) {
  std::vector<std::string> texts;
  texts.reserve(entries.size());
  for (const auto [row, column] : entries) texts.push_back(fmt::format("{{{}, {}}}", row, column));
  return texts;
}

SourceWriter::SourceWriter(std::string symbol, const SX& parameters)
    : symbol_(std::move(symbol)), parameters_(parameters) {}

std::string SourceWriter::fresh_name() { return fmt::format("n{}", names_++); }

std::string SourceWriter::function(const std::vector<KernelInput>& inputs,
                                   const std::vector<KernelOutput>& outputs, bool vectorised) {
  const Program program = write_program(parameters_, inputs, outputs, vectorised);
  last_size_ = program.step_operations;
  std::string name = fresh_name();
  const char* type = vectorised ? "Simd" : "double";
  const std::string head =
      fmt::format("void {}(const double* p, {})", name,
                  vectorised ? "int count, const Lanes* const* inputs, Lanes* const* outputs"
                             : "const double* inputs, double* outputs");
  std::string text;
  const std::string once = define_parts(program.uniform_parts, name + "u", "double", false, text);
  const std::string each =
      define_parts(program.step_parts, name + "s", type, program.step_parts.size() == 1, text);
  text += fmt::format("{} {{\ndouble u[{}];\n{} w[{}];\nInputs in;\nOutputs out;\n", head,
                      program.uniform_slots + 1, type, program.step_slots + 1);
  if (vectorised) {
    std::string places;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto rows = inputs[i].symbols.numel();
      if (inputs[i].uniform) text += fmt::format("in.at[{0}] = inputs[{0}]->at;\n", i);
      if (!inputs[i].uniform)
        places += fmt::format("in.at[{0}] = column(inputs[{0}], {1}, k);\n", i, rows);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      places += fmt::format("out.at[{0}] = column(outputs[{0}], {1}, k);\n", i,
                            outputs[i].values.numel());
    }
    text += fmt::format("{}for (int k = 0; k < count; k += simd_width) {{\n{}{}}}\n}}\n", once,
                        places, each);
  } else {
    text += fmt::format("in.at[0] = inputs;\nout.at[0] = outputs;\n{}}}\n", each);
  }
  functions_.push_back(std::move(text));
  tables_ += head + ";\n";
  return name;
}

std::string SourceWriter::kernel(const std::vector<KernelInput>& inputs,
                                 const std::vector<KernelOutput>& outputs) {
  return function(inputs, outputs, true);
}

std::string SourceWriter::point_kernel(const SX& inputs, const SX& outputs) {
  return function({{inputs}}, {{outputs}}, false);
}

std::string SourceWriter::array(const std::string& type, const std::vector<std::string>& elements) {
  if (elements.empty()) return "nullptr";
  std::string name = fresh_name();
  tables_ += fmt::format("constexpr {} {}[] = {{{}}};\n", type, name, fmt::join(elements, ", "));
  return name;
}

std::string SourceWriter::pattern(const std::vector<Entry>& entries) {
  return fmt::format("{{{}, {}}}", entries.size(), array("Entry", entry_texts(entries)));
}

GeneratedCode SourceWriter::finish(const std::string& type, const std::string& initialiser,
                                   bool with_riccati) const {
  const auto enclosed = [&](const char* header, const std::string& text) {
    return fmt::format("#include \"etude/solve/{}\"\nnamespace etude::{}_code {{\n{}}}\n", header,
                       symbol_, text);
  };
  GeneratedCode source;
  source.preamble = enclosed("vector_math.hpp",
                             "namespace m = etude::math;\n"
                             "struct Inputs { const double* at[5]; };\n"
                             "struct Outputs { double* at[4]; };\n");
  for (const std::string& text : functions_) source.formulas.push_back(enclosed("simd.hpp", text));
  source.tables =
      enclosed(with_riccati ? "riccati.hpp" : "model_table.hpp",
               fmt::format("{}extern \"C\" [[gnu::visibility(\"default\")]] const {} {} = {};\n",
                           tables_, type, symbol_, initialiser));
  return source;
}

}  // namespace etude
