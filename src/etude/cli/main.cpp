#include <malloc.h>

#include <csignal>
#include <exception>
#include <new>

#include "etude/base/interrupt.hpp"
#include "etude/cli/command.hpp"
#include "etude/cli/output.hpp"

int main(int count, char** arguments) {
  using etude::cli::Exit;
  const auto fail = [](Exit status, const char* message) {
    etude::cli::print_note(std::string("etude: ") + message);
    return static_cast<int>(status);
  };
  // As errors, a closed pipe and a file size limit still let a plant get its safe controls.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  // A fit takes and frees megabytes at every step. Handing them back costs a tenth of its time.
  constexpr int kept_bytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kept_bytes);  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  mallopt(M_TRIM_THRESHOLD, kept_bytes);  // NOLINT(concurrency-mt-unsafe)
  const etude::InterruptScope scope;
  try {
    return static_cast<int>(etude::cli::run_command_line(count, arguments));
  } catch (const etude::InputError& error) {
    return fail(Exit::bad_input, error.what());
  } catch (const etude::Interrupted& error) {
    return fail(Exit::interrupted, error.what());
  } catch (const etude::cli::OutputClosed&) {
    return static_cast<int>(Exit::unusable);
  } catch (const std::bad_alloc&) {
    return fail(Exit::unusable, "out of memory");
  } catch (const std::exception& error) {
    return fail(Exit::unusable, error.what());
  }
}
