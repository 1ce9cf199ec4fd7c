#include <exception>

#include "common.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/base/threads.hpp"
#include "etude/plant/plant.hpp"

namespace etude::python {

// NOLINTBEGIN(misc-no-recursion): as deep as the fields that a command nests
Dict to_dict(const commands::Fields& fields) {
  const auto to_object = []<class T>(const T& value) -> nb::object {
    if constexpr (std::is_same_v<T, commands::Fields>) {
      return to_dict(value);
    } else if constexpr (std::is_same_v<T, std::vector<commands::Fields>>) {
      nb::list items;
      for (const commands::Fields& item : value) items.append(to_dict(item));
      return items;
    } else {
      return nb::cast(value);
    }
  };
  nb::dict result;
  for (const auto& [key, value] : fields) result[key.c_str()] = std::visit(to_object, value);
  return result;
}
// NOLINTEND(misc-no-recursion)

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
}

}  // namespace etude::python

NB_MODULE(_core, module) {        // NOLINT
  using namespace etude::python;  // NOLINT(google-build-using-namespace)
  nb::set_leak_warnings(false);   // typing's caches outlive the module, and hold its classes
  module.attr("version") = ETUDE_VERSION;
  module.def("set_threads", etude::set_thread_limit, nb::arg("threads"),
             "Limits the threads of all later parallel work. 0 is one for each core.");
  bind_errors(module);
  bind_signals(module);
  bind_trajectory(module);
  bind_files(module);
  bind_problem(module);
  bind_report(module);
  bind_plan(module);
  bind_plant(module);
  bind_practice(module);
  bind_imitate(module);
  bind_layer(module);
  bind_control(module);
}
