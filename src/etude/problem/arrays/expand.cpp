#include "etude/problem/arrays/expand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <unordered_map>

#include "etude/problem/arrays/declarations.hpp"
#include "etude/problem/names.hpp"
#include "etude/problem/phases.hpp"

namespace etude::arrays {
namespace {

using document::Document;
using document::Field;
using document::Value;
using problem::WrittenEntry;

constexpr std::size_t most_scalar_entries = 500'000;

/// `p` for the key "p[1:]".
std::string key_name(const Field& field) { return field.key().substr(0, field.key().find('[')); }

Value name_value(const Value& within, const std::string& name) {
  return {.kind = Value::Kind::text, .line = within.line, .text = name};
}

/// Such as `p[1] <= inf`, from a list that leaves some elements open.
bool always_holds(const Value& rule) {
  const auto main = std::ranges::find(rule.items, "rule", &Value::key);
  const auto& formula = (main == rule.items.end() ? rule : *main).formula;
  if (!formula || formula->arguments().size() != 2) return false;
  const bool rising = formula->op() == Op::less || formula->op() == Op::less_equal;
  const bool falling = formula->op() == Op::greater || formula->op() == Op::greater_equal;
  return (rising || falling) && (formula->arguments()[rising ? 1 : 0].number() == HUGE_VAL ||
                                 formula->arguments()[rising ? 0 : 1].number() == -HUGE_VAL);
}

class Expander {
 public:
  Expander(const Document& file, const Functions& functions)
      : file_(&file), names_(file, functions) {
    result_.scalars = {.file = file.file, .files = file.files, .phases = file.phases};
    for (const auto& [section, entries] : file.sections) {
      if (!section.starts_with("phases[")) expand_section(section, section);
    }
    for (const auto& [section, entries] : file.sections) {
      if (!section.starts_with("phases[")) continue;
      expand_section(section, section.substr(std::min(section.find(']') + 2, section.size())));
    }
    result_.arrays = names_.scope.arrays();
    add_settable_arrays("delays", problem::delay_name);
    for (int i = 0; i < file.phases; ++i) {
      const std::string section = document::phase_section(i);
      const document::Entry* phase = file.find(section, "name");
      if (phase == nullptr) continue;
      add_settable_arrays(section + ".parameters", [&](const std::string& name) {
        return problem::name_in({.name = phase->value.text}, name);
      });
    }
  }

  Expansion take() { return std::move(result_); }

 private:
  /// An entry under a name, with the elements that it gives.
  struct Given {
    Field field;
    WrittenEntry written;
    std::vector<Value> values;
    bool uses_arrays;
  };

  /// A section's arrays, under the names that `--set` has for them.
  template <class Rename>
  void add_settable_arrays(const std::string& section, const Rename& rename) {
    std::set<std::string> named;
    for (const Field& field : fields_in(*file_, section)) named.insert(key_name(field));
    for (const Array& array : names_.scope.arrays()) {
      if (named.contains(array.name)) result_.arrays.push_back({rename(array.name), array.shape});
    }
  }

  void expand_section(const std::string& section, const std::string& table) {
    const document::Section& given = file_->sections.at(section);
    section_ = section;
    if (table.empty() || table == "tables" || table == "horizon") {
      result_.scalars.sections[section] = given;
      return;
    }
    result_.scalars.sections[section].place = given.place;
    std::vector<std::vector<Field>> groups;
    std::unordered_map<std::string, std::size_t> positions;
    for (const Field& field : fields_in(*file_, section)) {
      if (table == "model") {
        expand_model_entry(field);
      } else if (table.starts_with("constraints.")) {
        expand_rule(field, table);
      } else if (table.starts_with("cost.") || table == "stop") {
        expand_number(field, table == "stop" ? "take max() for any element, or min() for all"
                                             : "add the elements with sum() or sumsq()");
      } else if (table == "starts" && field.key() == "require") {
        expand_requirements(field);
      } else {
        const auto [position, is_new] = positions.emplace(key_name(field), groups.size());
        (is_new ? groups.emplace_back() : groups[position->second]).push_back(field);
      }
    }
    for (const std::vector<Field>& group : groups) expand_named(group, table);
  }

  void count(const Field& field, std::size_t elements) {
    elements_ += elements > 1 ? elements : 0;
    if (elements_ <= most_scalar_entries) return;
    field.fail(fmt::format("the arrays have over {} elements in all", most_scalar_entries));
  }

  void put(const Field& field, const std::string& key, Value value) {
    if (result_.scalars.find(section_, key) != nullptr) {
      field.fail(fmt::format("'{}' is given twice", key));
    }
    value.key = key;
    result_.scalars.sections[section_].put({field.file(), std::move(value)});
  }

  void remember(const Field& field, std::vector<std::string> keys) {
    result_.written.push_back({section_, {{field.value(), std::move(keys)}}});
  }

  /// The names of the elements that a key or a listed name stands for.
  Tensor selected(const Field& field, const std::string& text, bool is_declaration) {
    const std::string name = text.substr(0, text.find('['));
    return at_field(field, [&] {
      return names_.scope.select(is_declaration ? name : text)
          .value_or(Tensor(Expression::named(text)));
    });
  }

  Value listed_elements(const Field& list, bool are_declarations) {
    Value flat{.kind = Value::Kind::list, .line = list.value().line};
    for (const std::string& text : list.names()) {
      const Tensor names = selected(list, text, are_declarations);
      for (const Expression& name : names.elements())
        flat.items.push_back(name_value(flat, name.name()));
      count(list, names.elements().size());
    }
    return flat;
  }

  /// Each group of four is a list of names, or one name of four elements.
  Value quaternion_groups(const Field& field) {
    Value groups{.kind = Value::Kind::list, .line = field.value().line};
    for (const Field& item : field.items()) {
      groups.items.push_back(listed_elements(item, false));
      if (!item.is(Value::Kind::list) && groups.items.back().items.size() != 4) {
        return listed_elements(field, false);
      }
    }
    return groups;
  }

  void expand_model_entry(const Field& field) {
    const std::string& key = field.key();
    const bool declares = key == "states" || key == "controls";
    const bool lists =
        key == "angles" || key == "quaternions" || key == "free" || key == "smooth_inputs";
    if (names_.scope.arrays().empty() || (!declares && !lists))
      return put(field, key, field.value());
    put(field, key,
        key == "quaternions" ? quaternion_groups(field) : listed_elements(field, declares));
    if (lists) remember(field, {key});
  }

  void expand_number(const Field& field, std::string_view hint) {
    const Spread spread = names_.reader.record(field, names_.scope);
    const Shape shape = spread.shape();
    if (std::ranges::any_of(shape, [](int length) { return length > 1; })) {
      field.fail(fmt::format("must be one number, of the shape (), but has the shape {}; {}",
                             shape_text(shape), hint));
    }
    put(field, field.key(), spread.elements({})[0]);
    if (spread.uses_arrays) remember(field, {field.key()});
  }

  void expand_requirements(const Field& field) {
    Value flat{.kind = Value::Kind::list, .line = field.value().line};
    bool uses_arrays = false;
    for (const Field& item : field.items()) {
      const Spread spread = names_.reader.value(item, names_.scope);
      uses_arrays = uses_arrays || spread.uses_arrays;
      count(field, size_of(spread.shape()));
      std::ranges::move(spread.elements(spread.shape()), std::back_inserter(flat.items));
    }
    put(field, field.key(), std::move(flat));
    if (uses_arrays) remember(field, {field.key()});
  }

  void expand_rule(const Field& field, const std::string& table) {
    std::vector<std::string> keys;
    bool uses_arrays = false;
    for (const auto& [suffix, spread] : names_.reader.rules(field, names_.scope)) {
      uses_arrays = uses_arrays || spread.uses_arrays;
      const Shape shape = spread.shape();
      count(field, size_of(shape));
      std::vector<Value> values = spread.elements(shape);
      for (std::size_t i = 0; const std::string& name : element_names(field.key(), shape)) {
        Value& value = values[i++];
        if (spread.uses_arrays && always_holds(value)) continue;
        put(field, keys.emplace_back(name + suffix), std::move(value));
      }
    }
    if (section_ == "constraints.path") path_keys_[field.key()] = keys;
    // A phase's rule replaces all of the file's, whatever their shapes.
    if (section_ != table && table == "constraints.path") {
      for (const std::string& key : path_keys_[field.key()]) {
        if (result_.scalars.find(section_, key) != nullptr) continue;
        put(field, keys.emplace_back(key), name_value(field.value(), "1 >= 0"));
        uses_arrays = true;
      }
    }
    if (uses_arrays) remember(field, std::move(keys));
  }

  Spread spread_of(const Field& field, const std::string& table, const Shape& target) {
    const SpreadReader& reader = names_.reader;
    if (table == "units") return SpreadReader::label(field);
    if (table == "guess") return reader.guess(field, names_.scope, target);
    if (table == "bounds" || table == "starts") return reader.each_item(field, names_.scope);
    if (table == "parameters" || table == "signals" || table == "delays" ||
        table.starts_with("noise.")) {
      return reader.record(field, numbers_);
    }
    Spread spread = reader.value(field, names_.scope);
    if (table == "algebraic" && size_of(spread.shape()) < size_of(target)) {
      field.fail(fmt::format("the unknown has the shape {}, but its equation has the shape {}",
                             shape_text(target), shape_text(spread.shape())));
    }
    return spread;
  }

  Given given_by(const Field& field, const std::string& table) {
    const bool declares = table == "parameters" || table == "signals" || table == "define" ||
                          table == "outputs" || table == "algebraic";
    const Tensor names =
        selected(field, field.key(), declares && names_.sized_keys.contains(field.key()));
    const Spread spread = spread_of(field, table, names.shape());
    count(field, names.elements().size() * std::max<std::size_t>(spread.parts.size() / 2, 1));
    // GCC 12 destroys a nested aggregate twice if a later member throws, so this comes first.
    auto values = spread.elements(names.shape());
    Given given{field, {{}, {}, names.shape()}, std::move(values), spread.uses_arrays};
    for (const Expression& name : names.elements()) given.written.keys.push_back(name.name());
    given.uses_arrays |= given.written.keys[0].ends_with(']');
    if (given.uses_arrays) given.written.value = field.value();
    return given;
  }

  /// Which entry gives each element: that of the extending file, and within a file the narrowest.
  [[nodiscard]] std::map<std::vector<int>, std::pair<Given*, std::size_t>> owners_among(
      std::vector<Given>& entries) const {
    const auto precedence = [&](const Given& it) {
      return std::pair(std::ranges::find(file_->files, it.field.file()) - file_->files.begin(),
                       -std::ssize(it.values));
    };
    std::map<std::vector<int>, std::pair<Given*, std::size_t>> owners;
    for (Given& entry : entries) {
      for (std::size_t i = 0; const std::string& key : entry.written.keys) {
        auto& owner = owners[indices_of(key)];
        if (owner.first != nullptr && precedence(*owner.first) == precedence(entry)) {
          entry.field.fail(fmt::format("'{}' is given twice", key));
        }
        if (owner.first == nullptr || precedence(*owner.first) < precedence(entry))
          owner = {&entry, i};
        ++i;
      }
    }
    return owners;
  }

  /// The entries of one name, which may be an array's.
  void expand_named(const std::vector<Field>& fields, const std::string& table) {
    if (!names_.scope.is_array(key_name(fields[0]))) {
      for (const Field& field : fields) {
        Given given = given_by(field, table);
        put(field, field.key(), std::move(given.values[0]));
        if (given.uses_arrays) remember(field, {field.key()});
      }
      return;
    }
    std::vector<Given> entries;
    for (const Field& field : fields) entries.push_back(given_by(field, table));
    const auto owners = owners_among(entries);
    for (const auto& [indices, owner] : owners) {
      const auto [entry, i] = owner;
      put(entry->field, entry->written.keys[i], std::move(entry->values[i]));
    }
    problem::WrittenGroup group{section_, {}};
    for (const Given& entry : entries) {
      const auto overruled = std::ranges::count_if(entry.written.keys, [&](const std::string& key) {
        const Given* owner = owners.at(indices_of(key)).first;
        return owner != &entry && owner->values.size() >= entry.values.size();
      });
      if (overruled == 0) {
        group.entries.push_back(entry.written);
      } else if (overruled < std::ssize(entry.values) ||
                 names_.sized_keys.contains(entry.field.key())) {
        return;  // one file cannot say this but element by element
      }
    }
    result_.written.push_back(std::move(group));
  }

  const Document* file_;
  Declarations names_;
  Scope numbers_;  ///< for values that may use no name
  Expansion result_;
  std::string section_;
  std::size_t elements_ = 0;
  std::map<std::string, std::vector<std::string>> path_keys_;  ///< of each of the file's rules
};

}  // namespace

Expansion expand(const Document& file, const Functions& functions) {
  return Expander(file, functions).take();
}

}  // namespace etude::arrays
