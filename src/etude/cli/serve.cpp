#include <cstdio>

#include "etude/base/interrupt.hpp"
#include "etude/cli/commands.hpp"
#include "etude/cli/control_flags.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/control/protocol.hpp"

namespace etude::cli {
namespace {

/// Keeps no more of a line than it takes to refuse it. False at the end of the input.
bool read_query_line(std::string& line) {
  line.clear();
  for (int byte = std::getchar(); byte != '\n'; byte = std::getchar()) {
    if (byte == EOF) return !line.empty() && !interrupted();
    if (line.size() <= max_query_bytes) line.push_back(static_cast<char>(byte));
  }
  return true;
}

class ServeCommand : public Command {
 public:
  void declare(Flags& flags) override {
    flags.required("SOURCE", source_, "A problem file, or experience");
    control_.declare(flags);
    set_.declare(flags);
    signals_.declare(flags);
  }

  Exit run() override {
    Source source(source_, set_.values());
    Pilot pilot(source, control_.options(), signals_.load(source.problem()));
    Server server(pilot);
    print_note("ready");
    try {
      std::string line;
      while (!interrupted() && read_query_line(line)) print_line(answer_line(server, line));
      if (interrupted()) print_line(error_line(server, "interrupted"));
    } catch (const Error&) {  // the user's loop has gone, but its episode is still worth keeping
      server.finish();
      throw;
    }
    server.finish();
    check_interrupt();
    return Exit::done;
  }

 private:
  std::filesystem::path source_;
  ControlFlags control_;
  SetFlags set_;
  SignalFlags signals_;
};

}  // namespace

std::unique_ptr<Command> serve_command() { return std::make_unique<ServeCommand>(); }

}  // namespace etude::cli
