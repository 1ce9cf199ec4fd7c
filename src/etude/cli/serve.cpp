#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "etude/base/blocking.hpp"
#include "etude/base/descriptor.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/cli/commands.hpp"
#include "etude/cli/control_flags.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/control/protocol.hpp"

namespace etude::cli {
namespace {

/// The lines of standard input.
class QueryLines {
 public:
  /// Keeps no more of a line than it takes to refuse it. False at the end, or on an interrupt.
  bool next(std::string& line) {
    line.clear();
    while (!interrupted()) {
      const std::size_t end = unread_.find('\n');
      line += unread_.substr(0, std::min(end, control::max_query_bytes + 1 - line.size()));
      if (end != std::string_view::npos) {
        unread_.remove_prefix(end + 1);
        return true;
      }
      if (!refill()) return !line.empty() && !interrupted();
    }
    return false;
  }

 private:
  bool refill() {
    const auto count = base::read_some(STDIN_FILENO, buffer_);
    if (count < 0 && errno != EINTR)
      throw Error("cannot read standard input: " + base::system_cause());
    unread_ = {buffer_.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
    return count > 0;
  }

  std::array<char, std::size_t{1} << 16> buffer_{};
  std::string_view unread_;
};

class ServeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags);
    control_.declare(flags);
    signals_.declare(flags);
  }

  Exit run() override {
    Source source = source_.open();
    Pilot pilot(source, control_.options(), signals_.load(source.problem()));
    Server server(pilot);
    print_note("ready");
    try {
      std::string line;
      for (QueryLines lines; lines.next(line);) print_line(control::answer_line(server, line));
      if (interrupted()) print_line(control::error_line(server, "interrupted"));
    } catch (const Error&) {  // the user's loop has gone, but its episode is still worth keeping
      server.finish("interrupted");
      throw;
    }
    server.finish(interrupted() ? "interrupted" : "finished");
    if (pilot.overruns() > 0)
      print_note(fmt::format("{} steps took longer than dt", pilot.overruns()));
    check_interrupt();
    return Exit::done;
  }

 private:
  SourceFlags source_;
  ControlFlags control_;
  SignalFlags signals_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace etude::cli
