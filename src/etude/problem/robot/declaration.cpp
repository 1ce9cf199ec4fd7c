#include "etude/problem/robot/declaration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "etude/base/files.hpp"
#include "etude/problem/arrays/spread.hpp"
#include "etude/problem/limits.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/robot/entries.hpp"
#include "etude/problem/robot/plausibility.hpp"
#include "etude/problem/robot/urdf.hpp"
#include "etude/problem/robot/urdf_text.hpp"
#include "etude/problem/robot/values.hpp"

namespace etude::robot {
namespace {

using document::Field;
using document::Value;

/// The formulas of a chain grow with the cube of its joints.
constexpr std::size_t most_bodies = 128;
constexpr std::size_t most_contacts = 32;

/// Below this speed, in rad/s or m/s, dry friction fades. Less is truer, and makes stiff dynamics.
constexpr double usual_dry_speed = 0.05;
constexpr double usual_friction = 0.7;

Vector3 vector_in(const Field& field) {
  if (field.is(Value::Kind::number)) field.fail("must be [x, y, z], not one number");
  const std::vector<double> numbers = numbers_in(field, {3});
  return {numbers[0], numbers[1], numbers[2]};
}

/// The entries of an inline table.
std::vector<Field> members_of(const Field& field, std::string_view example) {
  if (!field.is(Value::Kind::table)) field.fail(fmt::format("must be a table, as in {}", example));
  std::vector<Field> members;
  for (const Value& item : field.value().items) members.push_back(field.at(item.key));
  return members;
}

class TableReader {
 public:
  explicit TableReader(const document::Document& file) : file_(&file) {
    const std::vector<std::string> keys{"urdf",      "locked",  "floating", "gravity",
                                        "armature",  "viscous", "dry",      "inertia",
                                        "dry_speed", "payload", "torque",   "contacts",
                                        "friction",  "spheres", "capsules", "check_inertias"};
    for (const Field& field : fields_in(file, "robot")) {
      if (std::ranges::count(keys, field.key()) == 0)
        field.fail(problem::unknown_name("key", field.key(), keys));
      fields_.emplace(field.key(), field);
    }
    if (!fields_.contains("urdf"))
      throw InputError(fmt::format("{}: robot: 'urdf' is missing", file.place("robot", "urdf")));
  }

  Declaration read() {
    result_.standalone = file_->sections.at("robot");
    read_urdf();
    if (const Field* gravity = find("gravity")) robot().gravity = vector_in(*gravity);
    read_shapes("spheres", {"frame", "radius", "at"});
    read_shapes("capsules", {"frame", "radius", "from", "to"});
    add_motion(result_);
    read_joints();
    read_payload();
    read_contacts();
    if (const Field* check = find("check_inertias"); check == nullptr || check->flag())
      in_urdf([&] { check_inertias(robot()); });
    std::vector<double> rotors(robot().joints.size());
    if (const Field* given = find("armature")) rotors = numbers_in(value_in(*given), joint_shape());
    in_urdf([&] { check_masses(robot(), rotors); });
    return std::move(result_);
  }

 private:
  Robot& robot() { return result_.robot; }
  arrays::Shape joint_shape() { return {static_cast<int>(robot().joints.size())}; }

  [[nodiscard]] const Field* find(const std::string& key) const {
    return fields_.contains(key) ? &fields_.at(key) : nullptr;
  }

  /// Gives an InputError of `work` the place of the URDF.
  template <class Work>
  std::invoke_result_t<Work> in_urdf(const Work& work) const {
    try {
      return work();
    } catch (const InputError& error) {
      fields_.at("urdf").fail(fmt::format("{}: {}", result_.origin, error.what()));
    }
  }

  const Frame& frame_in(const Field& field, const std::string& name) {
    return *arrays::at_field(field, [&] { return &robot().frame(name); });
  }

  std::string urdf_text() {
    const Field& field = fields_.at("urdf");
    const std::string& given = field.text();
    const std::size_t first = given.find_first_not_of(" \t\r\n");
    result_.origin = "the URDF";
    if (first != std::string::npos && given[first] == '<') return given;
    if (given.starts_with("package://")) field.fail("give the file's path, and not its package");
    const auto path = std::filesystem::path(field.file()).parent_path() / given;
    result_.origin = path.string();
    return arrays::at_field(field, [&] { return base::read_text(path, limits::file_bytes); });
  }

  [[nodiscard]] std::map<std::string, std::optional<double>> locked_in(const Urdf& urdf) const {
    std::map<std::string, std::optional<double>> locked;
    const Field* field = find("locked");
    if (field == nullptr) return locked;
    if (field->is(Value::Kind::table)) {
      for (const Field& joint : members_of(*field, ""))
        locked[joint.key()] = numbers_in(joint, {})[0];
    } else {
      for (const std::string& name : field->names()) locked[name];
    }
    const std::vector<std::string> known = urdf.joint_names();
    for (const auto& [name, position] : locked) {
      if (std::ranges::count(known, name) == 0)
        field->fail(problem::unknown_name("joint", name, known));
    }
    return locked;
  }

  void read_urdf() {
    const std::string whole = urdf_text();
    const std::string text = in_urdf([&] { return essential_urdf(whole); });
    const Urdf urdf = in_urdf([&] { return Urdf(text); });
    const auto locked = locked_in(urdf);
    robot() = in_urdf([&] { return urdf.robot(locked); });
    robot().floating = find("floating") != nullptr ? find("floating")->flag() : urdf.floats();
    in_urdf([&] {
      if (robot().joints.empty()) throw InputError("no joint of it moves");
      if (robot().bodies.size() > most_bodies)
        throw InputError(fmt::format("{} joints or more move; lock some", most_bodies));
    });
    result_.standalone.entries[result_.standalone.positions.at("urdf")].value.text = text;
  }

  /// A capsule's end is a point of its frame, or the origin of another frame on the same body.
  Vector3 point_in(const std::optional<Field>& field, const Frame& frame) {
    if (!field) return frame.placement.origin;
    if (!field->is(Value::Kind::text) || field->text().starts_with('['))
      return frame.placement * vector_in(*field);
    const Frame& other = frame_in(*field, field->text());
    if (other.body == frame.body) return other.placement.origin;
    // A link that turns about its own origin leaves that in place on its parent.
    const Body& child = robot().bodies[other.body];
    const Vector3& origin = other.placement.origin;
    if (child.parent != frame.body || child.slides || !origin[0].is(0.0) || !origin[1].is(0.0))
      field->fail("that frame's origin does not move with this frame");
    return child.placement * origin;
  }

  void read_shapes(const std::string& key, const std::vector<std::string>& keys) {
    if (find(key) == nullptr) return;
    for (const Field& field : members_of(*find(key), "{ name = { frame = ..., radius = ... } }")) {
      field.allow(keys);
      const Frame frame = frame_in(field.at("frame"), field.at("frame").text());
      const bool is_sphere = key == "spheres";
      Capsule shape{field.key(), frame.body};
      shape.ends[0] = point_in(field.find(is_sphere ? "at" : "from"), frame);
      shape.ends[1] = is_sphere ? shape.ends[0] : point_in(field.at("to"), frame);
      shape.radius = numbers_in(field.at("radius"), {})[0];
      if (shape.radius < 0) field.at("radius").fail("cannot be negative");
      if (std::ranges::count(robot().shapes, shape.name, &Capsule::name) > 0)
        field.fail("a sphere has this name already");
      // A shape may take the name of a frame, which then stays what it was.
      const Placement centre{frame.placement.rotation, 0.5 * (shape.ends[0] + shape.ends[1])};
      robot().frames.emplace(shape.name, Frame{frame.body, centre});
      robot().shapes.push_back(std::move(shape));
    }
  }

  void add_parameter(const std::string& name, const Field& field, const arrays::Shape& shape) {
    result_.parameters[name] = shape;
    put(result_, "parameters", name, parameter_value(field, shape), field.file());
  }

  void add_amount(const std::string& name, const Field& field, const arrays::Shape& shape) {
    add_parameter(name, field, shape);
    const auto is_negative = [](double number) { return number < 0; };
    if (std::ranges::any_of(numbers_in(value_in(field), shape), is_negative))
      field.fail("cannot be negative");
  }

  /// A parameter that has a usual value.
  void add_setting(const std::string& name, double usual) {
    if (const Field* field = find(name)) {
      if (!(field->main({"value", "range"}).number() > 0)) field->fail("must be above 0");
      return add_parameter(name, *field, {});
    }
    result_.parameters[name] = {};
    put(result_, "parameters", name, {.number = usual});
  }

  void read_joints() {
    using Listed = std::pair<const char*, double Joint::*>;
    for (const auto& [key, in_file] :
         {Listed{"armature", nullptr}, {"viscous", &Joint::damping}, {"dry", &Joint::friction}}) {
      const Field* field = find(key);
      if (field == nullptr) continue;
      field->allow({"value", "range"});
      Value value = field->value();
      const auto main = std::ranges::find(value.items, "value", &Value::key);
      Value& number = main == value.items.end() ? value : *main;
      if (in_file != nullptr && number.text == "urdf") {
        number.kind = Value::Kind::list;
        for (const Joint& joint : robot().joints)
          number.items.push_back({.number = joint.*in_file});
      }
      add_amount(key, field->holding(value), joint_shape());
    }
    if (find("dry") != nullptr || find("dry_speed") != nullptr)
      add_setting("dry_speed", usual_dry_speed);
    if (const Field* field = find("inertia")) {
      field->allow({"value", "range"});
      const int bodies = static_cast<int>(robot().bodies.size()) - robot().first_moving_body();
      add_parameter("inertia", *field, {bodies, inertia_changes});
    }
    if (const Field* field = find("torque"))
      put(result_, "define", torque_key(robot()), field->value(), field->file());
  }

  void read_payload() {
    const Field* field = find("payload");
    if (field == nullptr) return;
    field->allow({"value", "range", "frame", "at"});
    const auto frame = field->find("frame");
    result_.payload_frame = frame ? frame->text() : robot().tool();
    if (frame_in(frame.value_or(*field), result_.payload_frame).body < robot().first_moving_body())
      field->fail(fmt::format("the frame '{}' does not move", result_.payload_frame));
    add_amount("payload", *field, {});
    if (const auto at = field->find("at")) {
      at->allow({"value", "range"});
      add_parameter("payload_at", *at, {3});
    }
  }

  void read_contacts() {
    const Field* field = find("contacts");
    const Field* friction = find("friction");
    if (field == nullptr && friction != nullptr)
      friction->fail("is that of contacts, and there are none; a joint's is 'viscous' or 'dry'");
    if (field == nullptr) return;
    Value schedule = list_value({});
    for (const Field& contact : members_of(*field, "{ left_foot = \"signal\" }")) {
      if (frame_in(contact, contact.key()).body < robot().first_moving_body())
        contact.fail("this frame does not move");
      if (contact.is(Value::Kind::text)) add_signal(result_, *file_, contact.text());
      robot().contacts.push_back(contact.key());
      schedule.items.push_back(contact.value());
    }
    if (schedule.items.empty()) return;
    if (schedule.items.size() > most_contacts)
      field->fail(fmt::format("over {} contacts", most_contacts));
    schedule.line = field->value().line;
    put(result_, "define", "in_contact", std::move(schedule), field->file());
    if (friction != nullptr && friction->main({"value", "range"}).number() == HUGE_VAL) return;
    add_setting("friction", usual_friction);
    add_friction_cones(result_);
  }

  const document::Document* file_;
  std::map<std::string, Field> fields_;
  Declaration result_;
};

}  // namespace

std::shared_ptr<const Declaration> read_declaration(const document::Document& file) {
  if (!file.sections.contains("robot")) return nullptr;
  return std::make_shared<const Declaration>(TableReader(file).read());
}

}  // namespace etude::robot
