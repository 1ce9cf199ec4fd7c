#pragma once

#include <nanobind/eigen/dense.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <optional>

#include "etude/commands/fields.hpp"

// `etude._core`. The package beside it gives these their documented form.

namespace etude::python {

namespace nb = nanobind;

using Dict = nb::typed<nb::dict, nb::str, nb::any>;
using Names = std::vector<std::string>;

Dict to_dict(const commands::Fields& fields);

void bind_errors(nb::module_& module);
void bind_signals(nb::module_& module);
void bind_problem(nb::module_& module);
void bind_trajectory(nb::module_& module);
void bind_files(nb::module_& module);
void bind_report(nb::module_& module);
void bind_plant(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_practice(nb::module_& module);
void bind_imitate(nb::module_& module);
void bind_layer(nb::module_& module);
void bind_control(nb::module_& module);

/// Runs `work` without the GIL. Python's signal handlers still run, and what one of them raises
/// ends the work at a safe point and is raised here.
void without_gil(const std::function<void()>& work);

/// Runs Python code from such work. If it is `interruptible`, a signal that is to end the process
/// raises KeyboardInterrupt in it. If not, it runs even when a handler was about to raise.
void with_gil(bool interruptible, const std::function<void()>& work);

/// Calls the user's code, inside `with_gil`.
nb::object call_user(nb::handle function, const nb::tuple& arguments);

/// `without_gil` that gives the work's result.
template <class Work>
auto released(const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    without_gil(work);
  } else {
    std::optional<decltype(work())> result;
    without_gil([&] { result.emplace(work()); });
    return std::move(*result);
  }
}

/// Sets `field` from the key, unless that is missing or None.
template <class Field>
void read_option(const nb::dict& options, const char* key, Field& field) {
  const nb::object value = options.get(key, nb::none());
  if (!value.is_none() && !nb::try_cast(value, field)) {
    throw nb::type_error((std::string(key) + " cannot be " + nb::repr(value).c_str()).c_str());
  }
}

}  // namespace etude::python
