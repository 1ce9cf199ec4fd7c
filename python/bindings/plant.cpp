#include "etude/plant/plant.hpp"

#include <fmt/format.h>

#include "etude/base/interrupt.hpp"
#include "etude/plan/accuracy.hpp"
#include "etude/plant/environments.hpp"
#include "etude/plant/origin.hpp"
#include "session.hpp"

namespace etude::python {
namespace {

/// Any object with `reset` and `step`. It is called with the GIL released.
class ObjectPlant final : public Plant {
 public:
  ObjectPlant(Problem problem, nb::object object)
      : problem_(std::move(problem)),
        object_(std::move(object)),
        waits_(nb::getattr(object_, "waits", nb::bool_(false)).is(nb::bool_(true))) {}
  ObjectPlant(const ObjectPlant&) = delete;
  ObjectPlant& operator=(const ObjectPlant&) = delete;
  ~ObjectPlant() override {
    const nb::gil_scoped_acquire gil;
    object_.reset();
  }

  [[nodiscard]] bool waits() const override { return waits_; }

  const Observation& reset(const Start& start, std::uint64_t /*episode*/) override {
    with_gil(true, [&] { observe("reset", nb::cast(named_start(problem_, start))); });
    return observation_;
  }

  const Observation& step(std::span<const double> controls) override {
    with_gil(true, [&] { observe("step", named(controls)); });
    return observation_;
  }

  void end(const std::string& outcome, std::span<const double> safe_controls) override {
    with_gil(false, [&] {
      if (!nb::hasattr(object_, "end")) return;
      call_user(object_.attr("end"), nb::make_tuple(outcome, named(safe_controls)));
    });
  }

 private:
  [[nodiscard]] nb::dict named(std::span<const double> controls) const {
    nb::dict result;
    for (std::size_t i = 0; i < controls.size(); ++i)
      result[problem_.controls[i].c_str()] = controls[i];
    return result;
  }

  nb::object call(const char* method, nb::handle argument) {
    try {
      return call_user(object_.attr(method), nb::make_tuple(argument));
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted();
      throw;
    }
  }

  void observe(const char* method, nb::handle argument) {
    const nb::object reply = call(method, argument);
    if (!nb::hasattr(reply, "keys")) {
      throw PlantError(fmt::format("the plant's {}() must give values by name, not {:.80}", method,
                                   nb::repr(reply).c_str()));
    }
    NamedValues values;
    std::string stop;
    for (const nb::handle key : reply.attr("keys")()) {
      const std::string name = nb::str(key).c_str();
      const nb::object value = reply[key];
      if (name == "stop" && nb::isinstance<nb::str>(value)) {
        stop = nb::str(value).c_str();
      } else if (!value.is_none() && !nb::try_cast(value, values[name])) {
        values[name] = std::numeric_limits<double>::quiet_NaN();  // a fault if the name is used
      }
    }
    observation_ = observation_of(problem_, values);
    observation_.stop = stop;
  }

  Problem problem_;
  nb::object object_;
  bool waits_;
  Observation observation_;
};

using SharedPlant = std::shared_ptr<Plant>;

void bind_environments(nb::module_& module) {
  nb::class_<Environments>(module, "Environments")
      .def("__init__",
           [](Environments* place, const Problem& problem, std::vector<SharedPlant> plants,
              int max_steps) {
             new (place) Environments(
                 released([&] { return Model(refined_for(problem), {.solver = false}); }),
                 std::move(plants), max_steps);
           })
      .def_prop_ro("names", &Environments::names)
      .def("reseed", &Environments::reseed)
      .def(
          "reset",
          [](Environments& all, const std::vector<std::size_t>& which,
             const std::optional<Start>& start) {
            without_gil([&] {
              for (const std::size_t index : which) all.reset_one(index, start);
            });
            return all.results().observations;
          },
          nb::arg("which"), nb::arg("start").none())
      .def("step",
           [](Environments& all, const Matrix& controls) {
             without_gil([&] { all.step(controls); });
             const auto& [observations, rewards, terminated, truncated] = all.results();
             return std::tuple(observations, rewards, terminated, truncated);
           })
      .def("outcome", &Environments::outcome)
      .def("close", [](Environments& all) { without_gil([&] { all.close(); }); });
}

}  // namespace

void bind_plant(nb::module_& module) {
  const nb::class_<Plant> plant_class(module, "Plant");
  module.def("simulated_plant",
             [](const Problem& problem, const Problem& plant, std::uint64_t seed, bool randomise) {
               const auto make = randomise ? randomised_plant : simulated_plant;
               return SharedPlant(released([&] { return make(problem, plant, seed); }));
             });
  module.def("process_plant",
             [](const Problem& problem, const std::string& command, double timeout) {
               return SharedPlant(process_plant(problem, command, {timeout}));
             });
  module.def("object_plant", [](const Problem& problem, const nb::object& object) -> SharedPlant {
    return std::make_shared<ObjectPlant>(problem, object);
  });
  module.def("plant_origin", plant::plant_origin);
  bind_environments(module);
}

}  // namespace etude::python
