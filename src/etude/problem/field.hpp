#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etude/problem/document.hpp"
#include "etude/problem/problem.hpp"

namespace etude::document {

/// A value with its place, read as what it should be. Errors read `file:line: path: cause`.
class Field {
 public:
  Field(const Value& value, const std::string& file, std::string path)
      : value_(&value), file_(&file), path_(std::move(path)) {}

  [[noreturn]] void fail(std::string_view cause) const;

  [[nodiscard]] const Value& value() const { return *value_; }
  [[nodiscard]] const std::string& key() const { return value_->key; }
  [[nodiscard]] const std::string& file() const { return *file_; }
  [[nodiscard]] bool is(Value::Kind kind) const { return value_->kind == kind; }

  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;  ///< also from text without names, such as "pi / 2"
  [[nodiscard]] int whole_number(int least, int most) const;
  [[nodiscard]] Expression expression() const;
  [[nodiscard]] Range range() const;
  [[nodiscard]] Interval interval() const;
  [[nodiscard]] std::vector<Field> items() const;  ///< a lone value is a list of one
  [[nodiscard]] std::vector<std::string> names() const;

  /// Another value at the same place. It views that value.
  [[nodiscard]] Field holding(const Value& value) const { return {value, *file_, path_}; }

  /// Fails if this is a table with any other key.
  void allow(const std::vector<std::string>& keys) const;
  [[nodiscard]] std::optional<Field> find(std::string_view key) const;
  [[nodiscard]] Field at(std::string_view key) const;

  /// For an entry that is either a bare value, or a table that holds it under the first of `keys`.
  [[nodiscard]] Field main(const std::vector<std::string>& keys) const;

 private:
  [[noreturn]] void mismatch(std::string_view wanted) const;
  [[nodiscard]] std::vector<Field> ends() const;

  const Value* value_;
  const std::string* file_;
  std::string path_;
};

/// The entries of a section, which may be absent.
std::vector<Field> fields_in(const Document& file, const std::string& section);

}  // namespace etude::document
