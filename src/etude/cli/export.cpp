#include "etude/control/export.hpp"

#include "etude/cli/commands.hpp"
#include "etude/cli/control_flags.hpp"
#include "etude/cli/output.hpp"
#include "etude/cli/shared_flags.hpp"
#include "etude/control/constants.hpp"
#include "etude/control/pilot.hpp"

namespace etude::cli {
namespace {

class ExportCommand : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags);
    flags.required("DIR", folder_, "A new or empty folder, or an earlier export");
    flags.option("--name", name_, "The prefix of all that it declares (default: etude)");
    flags.choice("--precision", precision_, {"double", "single"},
                 "The arithmetic that it computes in");
    flags.option("--constant", constants_,
                 "A parameter or an array to build in, which can then not be set");
    control_.declare(flags);
  }

  Exit run() override {
    Source source = source_.open();
    const ControllerDesign design(with_constants(problem_to_control(source), constants_),
                                  control_.options());
    const Exported exported =
        export_controller(design, folder_, name_, precision_named(precision_));
    for (const std::string& file : exported.kept) print_note("kept your edits to " + file);
    print_fields(Fields()
                     .add("folder", folder_.string())
                     .add("files", exported.files)
                     .add("memory_bytes", exported.memory_bytes)
                     .add("microcontroller_bytes", exported.microcontroller_bytes)
                     .add("stack_bytes", exported.stack_bytes)
                     .add("stopping_time", exported.stopping_time),
                 json);
    return Exit::done;
  }

 private:
  SourceFlags source_;
  std::filesystem::path folder_;
  std::string name_ = "etude";
  std::string precision_ = "double";
  std::vector<std::string> constants_;
  ControlFlags control_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace etude::cli
