#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "etude/base/files.hpp"
#include "etude/cli/command.hpp"
#include "etude/commands/starts.hpp"
#include "etude/plant/plant.hpp"
#include "etude/practice/source.hpp"
#include "etude/problem/logs.hpp"
#include "etude/problem/logs/signal_files.hpp"

// Flags that several commands take. A command holds those that it needs, and declares each.

namespace etude::cli {

/// The parts of the texts between the commas that are outside all brackets.
std::vector<std::string> listed_items(const std::vector<std::string>& texts);

/// Reads `x=1,y=pi/2,p=[0,1]`, with a value for each element of the problem's arrays. Errors name
/// `flag`.
Settings parse_assignments(const std::string& flag, const std::vector<std::string>& texts,
                           const Problem& problem = {});

/// The first argument, and `--set name=value`
struct SourceFlags {
  void declare(Flags& flags, const std::string& name = "SOURCE",
               const std::string& help = "A problem file, or experience");
  [[nodiscard]] Source open() const;
  [[nodiscard]] Problem applied_to(const Problem& problem) const;

  std::filesystem::path file;
  std::vector<std::string> texts;
};

/// `--start x=1,y=2` or `--starts F`
struct StartFlags {
  void declare(Flags& flags);
  [[nodiscard]] bool given() const { return !texts.empty() || !file.empty(); }

  /// With neither flag, the one start of `make_start`. Prints the file's notes too.
  [[nodiscard]] commands::GivenStarts load(const Problem& problem) const;

  std::vector<std::string> texts;
  std::filesystem::path file;
};

/// `--signals F`
struct SignalFlags {
  void declare(Flags& flags);
  [[nodiscard]] SignalSeries load(const Problem& problem) const;  ///< empty without the flag

  std::filesystem::path file;
};

/// `--column`, `--window`, `--join`, `--header` and `--names`
struct LogFlags {
  void declare(Flags& flags);
  [[nodiscard]] LogOptions options(Needs needs) const;

  [[nodiscard]] std::vector<Columns> read(const std::vector<std::filesystem::path>& files) const;

  /// Prints the logs' notes too.
  [[nodiscard]] std::vector<Log> load(const Problem& problem,
                                      const std::vector<std::filesystem::path>& files,
                                      Needs needs = Needs::measured) const;

  std::vector<std::string> columns;
  std::string window;
  bool join = false;
  std::vector<std::string> headers;  ///< one for all files or one for each, and so are `names`
  std::vector<std::string> names;
};

/// The first few, on standard error.
void print_notes(const std::vector<std::string>& notes);

/// `--plant FILE` or `--plant-command COMMAND`, and `--plant-timeout`
struct PlantFlags {
  void declare(Flags& flags);
  [[nodiscard]] bool given() const { return !file.empty() || !command.empty(); }
  [[nodiscard]] std::unique_ptr<Plant> open(const Problem& problem, std::uint64_t seed) const;

  std::filesystem::path file;
  std::string command;
  ProcessOptions options;
};

/// `--out F`, or another file to write. The frame refuses one that cannot be written before the
/// command runs.
struct OutputFlag {
  void declare(Flags& flags, const std::string& help, const std::string& name = "--out") {
    flags.output(name, file, help);
  }
  [[nodiscard]] bool given() const { return !file.empty(); }
  void write(std::string_view bytes) const { base::write_file(file, bytes); }

  std::filesystem::path file;
};

}  // namespace etude::cli
