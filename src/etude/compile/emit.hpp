#pragma once

#include <string>
#include <vector>

#include "etude/compile/library.hpp"
#include "etude/compile/symbolic.hpp"

namespace etude {

struct KernelInput {
  SX symbols;
  bool uniform = false;  ///< plain numbers, the same for all steps
};

struct KernelOutput {
  SX values;
  bool adds = false;  ///< to what the array holds
};

/// Collects generated functions and tables, in a namespace named after the one symbol exported.
class SourceWriter {
 public:
  SourceWriter(std::string symbol, const SX& parameters);

  /// Each of these adds a definition, and returns C++ that refers to it.
  std::string kernel(const std::vector<KernelInput>& inputs,
                     const std::vector<KernelOutput>& outputs);
  std::string point_kernel(const SX& inputs, const SX& outputs);
  std::string pattern(const std::vector<Entry>& entries);
  std::string array(const std::string& type, const std::vector<std::string>& elements);
  void declare(const std::string& text) { tables_ += text; }

  /// How many operations the last kernel does at each step.
  [[nodiscard]] std::size_t last_size() const { return last_size_; }

  /// The source, which ends by exporting `initialiser` as a `type`.
  [[nodiscard]] GeneratedCode finish(const std::string& type, const std::string& initialiser,
                                     bool with_riccati = false) const;

 private:
  std::string function(const std::vector<KernelInput>& inputs,
                       const std::vector<KernelOutput>& outputs, bool vectorised);
  std::string fresh_name();

  std::string symbol_;
  SX parameters_;
  std::vector<std::string> functions_;
  std::string tables_;
  int names_ = 0;
  std::size_t last_size_ = 0;
};

std::vector<std::string> entry_texts(const std::vector<Entry>& entries);

}  // namespace etude
