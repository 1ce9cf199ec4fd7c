#include <atomic>
#include <exception>

#include "common.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/base/threads.hpp"
#include "etude/plant/plant.hpp"

namespace etude::python {
namespace {

/// Only Python's main thread runs signal handlers, so only it touches `raised`.
struct Signals {
  unsigned long main_thread = 0;  // NOLINT(google-runtime-int): CPython's type
  std::exception_ptr raised;

  [[nodiscard]] bool are_ours() const { return PyThread_get_thread_ident() == main_thread; }
};

Signals& signals() {
  static Signals state;
  return state;
}

bool handler_raised() {
  if (!signals().are_ours() || signals().raised) return false;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return false;
  signals().raised = std::make_exception_ptr(nb::python_error());
  return true;
}

}  // namespace

void without_gil(const std::function<void()>& work) {
  std::exception_ptr failure;
  try {
    const nb::gil_scoped_release release;
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  if (signals().are_ours() && signals().raised) {
    failure = std::exchange(signals().raised, nullptr);
    set_interrupted(false);
  }
  if (failure) std::rethrow_exception(failure);
}

void bind_errors(nb::module_& module) {
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<InputError> input(module, "InputError",
                                        nb::make_tuple(error, nb::handle(PyExc_ValueError)));
  const nb::exception<PlantError> plant(module, "PlantError", error);
  error.attr("__doc__") = "Etude ran, but could not do the job.";
  input.attr("__doc__") = "The input is at fault. The message names the place and the cause.";
  plant.attr("__doc__") = "The plant died, hung or reported nonsense.";
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted&) {
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    }
  });
  const nb::object main_thread = nb::module_::import_("threading").attr("main_thread")();
  signals().main_thread = nb::cast<decltype(Signals::main_thread)>(main_thread.attr("ident"));
  set_interrupt_hook(handler_raised);
}

}  // namespace etude::python

NB_MODULE(_core, module) {        // NOLINT
  using namespace etude::python;  // NOLINT(google-build-using-namespace)
  nb::set_leak_warnings(false);   // typing's caches outlive the module, and hold its classes
  module.attr("version") = ETUDE_VERSION;
  module.def("set_threads", etude::set_thread_limit, nb::arg("threads"),
             "Limits the threads of all later parallel work. 0 is one for each core.");
  bind_errors(module);
  bind_trajectory(module);
  bind_problem(module);
  bind_report(module);
  bind_plan(module);
  bind_plant(module);
  bind_practice(module);
  bind_imitate(module);
  bind_control(module);
}
