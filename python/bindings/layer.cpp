#include "etude/plan/layer.hpp"

#include "common.hpp"

namespace etude::python {

void bind_layer(nb::module_& module) {
  nb::class_<Layer::Plans>(module, "LayerPlans")
      .def_prop_ro("states", [](const Layer::Plans& plans) { return plans.states; })
      .def_prop_ro("controls", [](const Layer::Plans& plans) { return plans.controls; })
      .def_ro("messages", &Layer::Plans::messages)
      .def_prop_ro("status", [](const Layer::Plans& plans) {
        Names names;
        for (const Validity validity : plans.validity) names.emplace_back(to_string(validity));
        return names;
      });
  nb::class_<Layer>(module, "Layer")
      .def(
          "__init__",
          [](Layer* place, const Problem& problem, const Names& names,
             std::optional<double> tolerance) {
            without_gil([&] {
              new (place) Layer(problem, names, tolerance.value_or(Layer::default_tolerance));
            });
          },
          nb::arg("problem"), nb::arg("names"), nb::arg("tolerance") = nb::none())
      .def(
          "forward",
          [](const Layer& layer, Matrix starts, Matrix values, Matrix signals,
             const Layer::Plans* earlier) {
            const Layer::Inputs inputs{std::move(starts), std::move(values), std::move(signals)};
            return released([&] { return layer.forward(inputs, earlier); });
          },
          nb::arg("starts"), nb::arg("values"), nb::arg("signals"), nb::arg("earlier") = nb::none(),
          nb::keep_alive<0, 1>())
      .def("backward", [](const Layer& layer, Layer::Plans& plans, const Matrix& by_states,
                          const Matrix& by_controls) {
        Layer::Inputs found =
            released([&] { return layer.backward(plans, by_states, by_controls); });
        return std::tuple(std::move(found.starts), std::move(found.values),
                          std::move(found.signals));
      });
}

}  // namespace etude::python
