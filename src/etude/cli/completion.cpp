#include "etude/cli/completion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <string_view>

#include "etude/cli/commands.hpp"
#include "etude/cli/output.hpp"

namespace etude::cli {
namespace {

using Summaries = std::vector<CommandSummary>;

/// `a b` for `a|b`, and nothing if any value will do.
std::string choices_of(const OptionSummary& option) {
  std::string words = option.value.find('|') == std::string::npos ? "" : option.value;
  std::ranges::replace(words, '|', ' ');
  return words;
}

bool is_named(const OptionSummary& option) { return option.name.starts_with('-'); }

/// One word to the shell, in which each of the `special` letters has a backslash before it.
std::string shell_word(std::string_view text, std::string_view special = "") {
  std::string word;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) word += '\\';
    word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return "'" + word + "'";
}

std::string bash_script(const Summaries& commands) {
  std::string names;
  std::string values;
  std::string options;
  for (const CommandSummary& command : commands) {
    names += command.name + " ";
    std::string listed;
    for (const OptionSummary& option : command.options) {
      if (is_named(option)) listed += option.name + " ";
      if (option.value.empty() || option.value == "FILE") continue;
      values += fmt::format("    '{} {}') words='{}' ;;\n", command.name,
                            is_named(option) ? option.name : command.name, choices_of(option));
    }
    options += fmt::format("    {}) words='{}' ;;\n", command.name, listed);
  }
  return fmt::format(R"sh(_etude() {{
  local words
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $2 == -* ]]; then case ${{COMP_WORDS[1]}} in
{}  esac; else case "${{COMP_WORDS[1]}} $3" in
{}    *) compopt -o default 2>/dev/null ;;
  esac; fi
  COMPREPLY=($(compgen -W "$words" -- "$2"))
}}
complete -F _etude etude)sh",
                     names, options, values);
}

std::string zsh_arguments(const CommandSummary& command) {
  std::string text;
  std::string positional = " '*: :_files'";
  for (const OptionSummary& option : command.options) {
    const std::string choices = choices_of(option);
    const std::string action = !choices.empty()         ? "(" + choices + ")"
                               : option.value == "FILE" ? "_files"
                                                        : " ";
    if (!is_named(option)) {
      if (!choices.empty()) positional = " " + shell_word(": :" + action);
      continue;
    }
    text += fmt::format(" \\\n      '*{}['{}']{}'", option.name, shell_word(option.help, "[]:"),
                        option.value.empty() ? "" : ":" + option.value + ":" + action);
  }
  return text + positional;
}

std::string zsh_script(const Summaries& commands) {
  std::string names;
  std::string cases;
  for (const CommandSummary& command : commands) {
    names += "\n    " + shell_word(command.name + ":" + command.help);
    cases += fmt::format("    {}) _arguments{} ;;\n", command.name, zsh_arguments(command));
  }
  return fmt::format(R"sh(_etude() {{
  local -a names=({})
  if ((CURRENT == 2)); then _describe command names; return; fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
compdef _etude etude)sh",
                     names, cases);
}

std::string fish_script(const Summaries& commands) {
  std::string text = "complete -c etude -e";
  for (const CommandSummary& command : commands) {
    text += fmt::format("\ncomplete -c etude -n __fish_use_subcommand -f -a {} -d {}", command.name,
                        shell_word(command.help));
    for (const OptionSummary& option : command.options) {
      if (!is_named(option) && option.value.empty()) continue;
      text += fmt::format("\ncomplete -c etude -n '__fish_seen_subcommand_from {}'", command.name);
      if (is_named(option)) text += " -l " + option.name.substr(2);
      if (option.value == "FILE") {
        text += " -r";
      } else if (!option.value.empty()) {
        text += " -x -a " + shell_word(choices_of(option));
      }
      text += " -d " + shell_word(option.help);
    }
  }
  return text;
}

class CompletionCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.choice("SHELL", shell_, {"bash", "zsh", "fish"}, "The shell that will read the script");
  }

  Exit run() override {
    const auto write = shell_ == "bash" ? bash_script : shell_ == "zsh" ? zsh_script : fish_script;
    const std::string script = write(summarise_commands());
    json ? print_fields(Fields().add("script", script), true) : print_line(script);
    return Exit::done;
  }

 private:
  std::string shell_ = "bash";
};

}  // namespace

std::unique_ptr<Command> completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace etude::cli
