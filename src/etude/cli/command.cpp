// The only file that includes CLI11.

#include "etude/cli/command.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "etude/base/error.hpp"
#include "etude/base/outputs.hpp"
#include "etude/base/threads.hpp"
#include "etude/cli/commands.hpp"
#include "etude/cli/completion.hpp"
#include "etude/cli/output.hpp"
#include "etude/problem/names.hpp"

namespace etude::cli {
namespace {

namespace fs = std::filesystem;

template <class T>
constexpr bool is_list =
    std::is_same_v<T, std::vector<std::string>> || std::is_same_v<T, std::vector<fs::path>>;

template <class T>
void read_value(const std::string& name, const std::string& text, T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    const char* const end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value);
    if (result.ec == std::errc() && result.ptr == end && static_cast<double>(value) >= 0) return;
    throw InputError(fmt::format("{}: '{}' is not a {}number of 0 or more", name, text,
                                 std::is_integral_v<T> ? "whole " : ""));
  } else if constexpr (is_list<T>) {
    read_value(name, text, value.emplace_back());
  } else if constexpr (requires { value.has_value(); }) {
    read_value(name, text, value.emplace());
  } else {
    if (text.empty()) throw InputError(name + ": its value is empty");
    value = text;
  }
}

template <class T>
const char* value_word() {
  if (std::is_same_v<T, fs::path> || std::is_same_v<T, std::vector<fs::path>>) return "FILE";
  if (std::is_same_v<T, std::string> || is_list<T>) return "TEXT";
  return std::is_integral_v<T> || std::is_same_v<T, std::optional<int>> ? "N" : "NUMBER";
}

template <class T>
CLI::Option* add_value(CLI::App& app, const std::string& name, T& value, const std::string& help) {
  const auto read = [name, &value](const CLI::results_t& texts) {
    for (const std::string& text : texts) read_value(name, text, value);
    return true;
  };
  const bool positional = !name.starts_with('-');
  CLI::Option* const option = app.add_option(name, CLI::callback_t(read), help);
  option->type_name(positional ? "" : value_word<T>());
  if constexpr (is_list<T>) {
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (positional) option->expected(1, -1)->allow_extra_args();
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (value > 0 && std::isfinite(static_cast<double>(value)))
      option->default_str(fmt::format("{}", value));
  }
  return option;
}

/// The parts of a shell command that may name a file.
std::vector<std::string> words_of(const std::string& command) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char letter : command) {
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote == 0 && std::string_view(" \t\n=<>;&|()").find(letter) != std::string::npos) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  return words;
}

void declare_all(Flags& flags, Command& command, int& threads) {
  command.declare(flags);
  flags.flag("--json", command.json, "Print JSON lines, and nothing else");
  flags.option("--seed", command.seed, "Seed of all that is drawn at random (default: 0)");
  flags.option("--threads", threads, "Most threads to use (default: one for each core)");
}

}  // namespace

template <class T>
void Flags::required(const std::string& name, T& value, const std::string& help) {
  add_value(*app_, name, value, help)->required()->default_str("");
}

template <class T>
void Flags::option(const std::string& name, T& value, const std::string& help) {
  add_value(*app_, name, value, help);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define ETUDE_FLAG_TYPE(T)                                                   \
  template void Flags::required(const std::string&, T&, const std::string&); \
  template void Flags::option(const std::string&, T&, const std::string&)
// NOLINTEND(bugprone-macro-parentheses)
ETUDE_FLAG_TYPE(std::string);
ETUDE_FLAG_TYPE(fs::path);
ETUDE_FLAG_TYPE(int);
ETUDE_FLAG_TYPE(std::uint64_t);
ETUDE_FLAG_TYPE(double);
ETUDE_FLAG_TYPE(std::optional<int>);
ETUDE_FLAG_TYPE(std::optional<double>);
ETUDE_FLAG_TYPE(std::vector<std::string>);
ETUDE_FLAG_TYPE(std::vector<fs::path>);

void Flags::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag_callback(
      name, [&value] { value = true; }, help);
}

void Flags::choice(const std::string& name, std::string& value,
                   const std::vector<std::string>& choices, const std::string& help) {
  std::string list;
  for (const std::string& choice : choices) list += (list.empty() ? "" : "|") + choice;
  add_value(*app_, name, value, help)
      ->type_name(list)
      ->default_str(value)
      ->each([=](const std::string& text) {
        if (std::ranges::find(choices, text) != choices.end()) return;
        throw InputError(fmt::format("{}: '{}' is not one of {}", name, text, list));
      });
}

void Flags::output(const std::string& name, fs::path& value, const std::string& help) {
  add_value(*app_, name, value, help)->each([](const std::string& text) {
    base::reserve_output(text);
  });
  outputs_.push_back(app_->get_option(name));
}

void Flags::exclusive(const std::string& first, const std::string& second) {
  app_->get_option(first)->excludes(second);
}

void Flags::check_outputs() const {
  for (const CLI::Option* option : app_->get_options()) {
    if (std::ranges::count(outputs_, option) > 0) continue;
    for (const std::string& text : option->results()) {
      if (option->get_positional() || option->get_type_name() == "FILE")
        base::check_not_output(text);
      if (!option->check_name("--plant-command")) continue;
      // What another program reads cannot be seen, but the files that its command names can.
      for (const std::string& word : words_of(text)) {
        if (std::error_code unknown; fs::exists(word, unknown)) base::check_not_output(word);
      }
    }
  }
}

std::vector<CommandSummary> summarise_commands() {
  std::vector<CommandSummary> summaries;
  for (const Listing& listing : listings) {
    const std::unique_ptr<Command> command = listing.make();
    int threads = 0;
    CLI::App app;
    Flags flags(app);
    declare_all(flags, *command, threads);
    CommandSummary& summary = summaries.emplace_back(CommandSummary{listing.name, listing.summary});
    for (const CLI::Option* option : app.get_options()) {
      summary.options.push_back(
          {option->get_name(), option->get_items_expected_max() > 0 ? option->get_type_name() : "",
           option->get_description()});
    }
  }
  return summaries;
}

Exit run_command_line(int count, const char* const* arguments) {
  CLI::App app("Etude: optimal control that learns", "etude");
  app.set_version_flag("--version", "etude " ETUDE_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(32);
  app.footer("`etude COMMAND --help` lists a command's options.");

  const std::string chosen = count > 1 ? arguments[1] : "--help";
  std::unique_ptr<Command> command;
  std::optional<Flags> flags;
  std::vector<std::string> names;
  int threads = 0;
  for (const Listing& listing : listings) {
    CLI::App& sub = *app.add_subcommand(listing.name, listing.summary)->footer("");
    if (names.emplace_back(listing.name) != chosen) continue;
    command = listing.make();
    declare_all(flags.emplace(sub), *command, threads);
  }
  if (count < 2) throw InputError("a command is needed\n\n" + app.help());
  if (!flags && !chosen.starts_with('-'))
    throw InputError(problem::unknown_name("command", chosen, names));
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::done;
  } catch (const CLI::ParseError& error) {
    throw InputError(
        fmt::format("{}; see `etude {}--help`", error.what(), flags ? chosen + " " : ""));
  }
  if (!flags) throw InputError("the command must come first");
  flags->check_outputs();
  if (threads > 0) set_thread_limit(threads);
  return command->run();
}

}  // namespace etude::cli
