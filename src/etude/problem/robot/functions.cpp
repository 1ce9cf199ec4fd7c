#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "etude/base/error.hpp"
#include "etude/problem/grammar.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/robot/clearance.hpp"
#include "etude/problem/robot/contacts.hpp"
#include "etude/problem/robot/declaration.hpp"
#include "etude/problem/robot/dynamics.hpp"
#include "etude/problem/robot/entries.hpp"
#include "etude/problem/tangents.hpp"

namespace etude::robot {
namespace {

using arrays::Tensor;
using Arguments = std::span<const Tensor>;

/// In all calls of `clearance`. Each takes some hundred operations.
constexpr std::size_t most_distances = 20'000;

Scalar named(const std::string& name) { return Scalar(Expression::named(name)); }

/// Marked as their own tangents, which Gauss-Newton then takes to be linear.
Tensor tensor_of(arrays::Shape shape, std::span<const Scalar> elements) {
  std::vector<Expression> formulas;
  for (const Scalar& each : elements) {
    const Expression value = each.value();
    formulas.push_back(value.arguments().empty() ? value : problem::with_tangent(value, value));
  }
  return {std::move(shape), std::move(formulas)};
}

Tensor tensor_of(std::span<const Scalar> elements) {
  return tensor_of({static_cast<int>(elements.size())}, elements);
}

/// The same mass, made `exp(change[0])` times as dense, moved by `change[1:4]` of its radius of
/// gyration, and stretched about its centre by one plus a triangular matrix of `change[4:]`. So any
/// change leaves it physical.
Inertia changed(const Inertia& inertia, const std::string& name) {
  if (inertia.mass.is(0.0)) return inertia;
  const auto change = [&](int i) { return named(element(name, i)); };
  const auto trace = [](const Matrix3& a) { return a[0][0] + a[1][1] + a[2][2]; };
  const Matrix3 central = about_centre(inertia);
  const Matrix3 spread = (0.5 * trace(central)) * identity() + -1.0 * central;
  const double radius = std::sqrt(std::max((trace(spread) / inertia.mass).number(), 0.0));
  const Matrix3 stretch =
      identity() + Matrix3{Vector3{change(4), change(7), change(9)},
                           Vector3{0.0, change(5), change(8)}, Vector3{0.0, 0.0, change(6)}};
  const Scalar density = apply(Op::exp, change(0));
  const Matrix3 stretched = density * congruent(stretch, spread);
  const Vector3 centre =
      (1.0 / inertia.mass) * inertia.moment + radius * Vector3{change(1), change(2), change(3)};
  const Matrix3 rotational = trace(stretched) * identity() + -1.0 * stretched;
  return Placement{.origin = centre} * Inertia{density * inertia.mass, {}, rotational};
}

/// A robot's quantities as formulas of the problem's names.
class RobotFormulas {
 public:
  explicit RobotFormulas(std::shared_ptr<const Declaration> declaration)
      : declaration_(std::move(declaration)), kinematics_(robot(), named) {
    const Robot& all = robot();
    for (int b = 0; b < std::ssize(all.bodies); ++b) {
      const int row = b - all.first_moving_body();
      const Inertia& given = all.bodies[b].inertia;
      loading_.inertias.push_back(
          row >= 0 && has("inertia") ? changed(given, element("inertia", row)) : given);
    }
    if (has("payload")) {
      const auto& [body, placement] = all.frame(declaration_->payload_frame);
      const Vector3 at{part("payload_at", 0), part("payload_at", 1), part("payload_at", 2)};
      loading_.inertias[body] =
          loading_.inertias[body] + Placement{.origin = placement * at} * Inertia{named("payload")};
    }
    const bool is_defined = declaration_->gives("define", torque_key(all));
    for (std::size_t j = 0; j < all.joints.size(); ++j) {
      const Scalar speed = named(element("v", j));
      const Scalar friction =
          part("viscous", j) * speed + part("dry", j) * apply(Op::tanh, speed / named("dry_speed"));
      loading_.armature.push_back(part("armature", j));
      loading_.torques.push_back(named(element(is_defined ? torque_name : "tau", j)) - friction);
    }
    for (std::size_t c = 0; c < all.contacts.size(); ++c)
      loading_.touching.push_back(apply(Op::greater, named(element("in_contact", c)), 0.5));
    loading_.stopping_time = named("dt");
  }

  Tensor position(const std::string& name) {
    const Frame& frame = robot().frame(name);
    return tensor_of(kinematics_.position(frame.body, frame.placement.origin));
  }

  Tensor rotation(const std::string& name) {
    Scalars entries;
    for (const Vector3& row : kinematics_.rotation(robot().frame(name)))
      entries.insert(entries.end(), row.begin(), row.end());
    return tensor_of({3, 3}, entries);
  }

  Tensor velocity(const std::string& name) {
    return tensor_of(kinematics_.velocity(robot().frame(name)));
  }

  Tensor angular_velocity(const std::string& name) {
    return tensor_of(kinematics_.angular_velocity(robot().frame(name)));
  }

  Tensor force(const std::string& name) { return tensor_of(response().forces[contact(name)]); }

  // The pyramid within the cone that touches it along x and y. A contact that is open has no force,
  // and is given the room of one that bears the whole robot, to stay clear of the tip.
  Tensor friction_cone(const std::string& name) {
    if (!has("friction")) throw InputError("the robot's contacts have no cone");
    const auto& [x, y, z] = response().forces[contact(name)];
    const Scalar open = 1.0 - loading_.touching[contact(name)];
    const Scalar most = named("friction") * z + weight_of(robot()) * open;
    return tensor_of(std::array{most - x - y, most - x + y, most + x - y, most + x + y});
  }

  Tensor com() { return tensor_of(kinematics_.centre_of_mass(loading_.inertias)); }
  Tensor acceleration() { return tensor_of(response().accelerations); }

  Tensor gravity_torque() {
    return tensor_of(gravity_torques(Kinematics(robot(), named, false), loading_.inertias));
  }

  Tensor clearance(Arguments arguments) {
    if (robot().shapes.empty()) throw InputError("[robot] has no spheres or capsules");
    if (arguments.empty()) return self_clearance();
    const std::optional<std::string> name = grammar::text_of(arguments[0][0]);
    const Arguments other = arguments.subspan(name ? 1 : 0);
    const auto is_name = [](const Tensor& it) { return grammar::text_of(it[0]).has_value(); };
    if (name && other.size() == 1 && is_name(other[0])) {
      const Scalar gap = gap_between(shape(*name), shape(*grammar::text_of(other[0][0])));
      return tensor_of({}, {&gap, 1});
    }
    if (other.empty() || other.size() > 2 || std::ranges::any_of(other, is_name)) {
      throw InputError(
          "clearance() takes two shapes; or a point or a segment's two ends, after one shape or "
          "none");
    }
    arrays::Shape size = arrays::broadcast_shape(other.front().shape(), other.back().shape());
    if (size.empty() || size.back() != 3)
      throw InputError("a point has the shape (3,), not " + arrays::shape_text(size));
    const Tensor from = other.front().broadcast_to(size);
    const Tensor to = other.back().broadcast_to(size);
    const auto point = [](const Tensor& points, std::size_t at) {
      return Vector3{Scalar(points[at]), Scalar(points[at + 1]), Scalar(points[at + 2])};
    };
    Scalars gaps;
    for (const Capsule& each : name ? std::span(&shape(*name), 1) : std::span(robot().shapes)) {
      for (std::size_t at = 0; at < from.elements().size(); at += 3) {
        const Vector3 along = other.size() == 2 ? point(to, at) - point(from, at) : Vector3();
        gaps.push_back(gap_to(each, {point(from, at), along}));
      }
    }
    size.pop_back();
    if (!name) size.insert(size.begin(), static_cast<int>(robot().shapes.size()));
    return tensor_of(size, gaps);
  }

  /// What the other functions have given, by their calls.
  std::map<std::pair<std::string, std::string>, Tensor> known;

 private:
  [[nodiscard]] const Robot& robot() const { return declaration_->robot; }
  [[nodiscard]] bool has(const char* parameter) const {
    return declaration_->parameters.contains(parameter);
  }

  /// Zero if the robot lacks that parameter.
  [[nodiscard]] Scalar part(const char* parameter, std::size_t index) const {
    return has(parameter) ? named(element(parameter, index)) : Scalar();
  }

  const Response& response() {
    if (!response_) response_ = forward_dynamics(kinematics_, loading_);
    return *response_;
  }

  [[nodiscard]] std::size_t contact(const std::string& name) const {
    const std::vector<std::string>& all = robot().contacts;
    const auto found = std::ranges::find(all, name);
    if (found == all.end()) throw InputError(problem::unknown_name("contact", name, all));
    return found - all.begin();
  }

  [[nodiscard]] const Capsule& shape(const std::string& name) const {
    const std::vector<Capsule>& all = robot().shapes;
    const auto found = std::ranges::find(all, name, &Capsule::name);
    if (found != all.end()) return *found;
    throw InputError(problem::unknown_name("sphere or capsule", name, problem::names_of(all)));
  }

  const Segment& axis_of(const Capsule& shape) {
    const auto [axis, is_new] = axes_.try_emplace(shape.name);
    if (!is_new) return axis->second;
    const auto& [from, to] = shape.ends;
    const Vector3 along = kinematics_.base_rotation() * kinematics_.to_base(shape.body, to - from);
    return axis->second = {kinematics_.position(shape.body, from), along};
  }

  Scalar gap_to(const Capsule& shape, const Segment& segment) {
    if (++distances_ > most_distances)
      throw InputError(fmt::format("over {} distances to shapes", most_distances));
    return distance(axis_of(shape), segment) - shape.radius;
  }

  Scalar gap_between(const Capsule& a, const Capsule& b) {
    return gap_to(a, axis_of(b)) - b.radius;
  }

  /// Shapes on the two sides of a joint overlap by design.
  Tensor self_clearance() {
    const auto& [shapes, bodies] = std::tie(robot().shapes, robot().bodies);
    Scalars gaps;
    for (auto a = shapes.begin(); a != shapes.end(); ++a) {
      for (auto b = a + 1; b != shapes.end(); ++b) {
        if (a->body != b->body && bodies[a->body].parent != b->body &&
            bodies[b->body].parent != a->body) {
          gaps.push_back(gap_between(*a, *b));
        }
      }
    }
    if (gaps.empty()) throw InputError("no two shapes have more than one joint between them");
    return tensor_of(gaps);
  }

  std::shared_ptr<const Declaration> declaration_;
  Kinematics kinematics_;
  Loading loading_;
  std::optional<Response> response_;
  std::map<std::string, Segment> axes_;
  std::size_t distances_ = 0;
};

}  // namespace

arrays::Functions functions_of(const std::shared_ptr<const Declaration>& declaration) {
  const auto formulas = std::make_shared<RobotFormulas>(declaration);
  arrays::Functions functions;
  const auto add = [&]<class... Name>(const std::string& name,
                                      Tensor (RobotFormulas::*make)(const Name&...)) {
    functions[name] = [formulas, name, make](Arguments arguments) {
      const std::optional<std::string> frame =
          arguments.empty() ? std::optional(std::string()) : grammar::text_of(arguments[0][0]);
      if (arguments.size() != sizeof...(Name) || !frame) {
        throw InputError(fmt::format(
            "{}() takes {}", name, sizeof...(Name) == 0 ? "nothing" : "a frame's name, in quotes"));
      }
      auto& known = formulas->known;
      const std::pair call(name, *frame);
      if (!known.contains(call)) known.emplace(call, std::invoke(make, *formulas, Name(*frame)...));
      return known.at(call);
    };
  };
  add("position", &RobotFormulas::position);
  add("rotation", &RobotFormulas::rotation);
  add("velocity", &RobotFormulas::velocity);
  add("angular_velocity", &RobotFormulas::angular_velocity);
  add("force", &RobotFormulas::force);
  add("friction_cone", &RobotFormulas::friction_cone);
  add("com", &RobotFormulas::com);
  add("acceleration", &RobotFormulas::acceleration);
  add("gravity_torque", &RobotFormulas::gravity_torque);
  functions["clearance"] = [formulas](Arguments given) { return formulas->clearance(given); };
  return functions;
}

}  // namespace etude::robot
