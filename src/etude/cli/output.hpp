#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etude/base/error.hpp"
#include "etude/base/progress.hpp"

namespace etude::cli {

/// Named values in order: a JSON object, or a row of a table. NaN and infinity are null in JSON.
class Record {
 public:
  Record& add(std::string key, double value);
  Record& add(std::string key, bool value);
  Record& add(std::string key, std::string_view value);
  Record& add(std::string key, const char* value);
  Record& add(std::string key, const std::vector<double>& values);
  Record& add(std::string key, const std::vector<std::string>& values);
  Record& add(std::string key, const Record& value);
  Record& add(std::string key, const std::vector<Record>& values);

  template <std::integral T>
  Record& add(std::string key, T value) {
    return put(std::move(key), std::to_string(value), std::to_string(value), true);
  }

  struct Field {
    std::string key;
    std::string json;
    std::string text;  ///< for people, so numbers are short
    bool numeric;
  };
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] std::string json() const;

 private:
  Record& put(std::string key, std::string json, std::string text, bool numeric);

  std::vector<Field> fields_;
};

/// Whoever read standard output has left, as `head` does. That needs no message.
class OutputClosed : public Error {
 public:
  OutputClosed() : Error("standard output is closed") {}
};

// All of these flush, make way for a progress line, and throw Error if the output is lost.

/// A line on standard output. Under `--json`, only `Record::json` may go there.
void print_line(std::string_view text);

/// One result: a JSON line, or a `key  value` line for each field.
void print_record(const Record& record, bool json);

/// A JSON line for each, or an aligned table under their keys.
void print_table(const std::vector<Record>& rows, bool json);

/// The same for rows that must appear as they come.
class LiveTable {
 public:
  explicit LiveTable(bool json) : json_(json) {}
  void print(const Record& row);

 private:
  bool json_;
  std::vector<Record::Field> columns_;
};

/// A line on standard error.
void print_note(std::string_view text);

/// On a terminal, a line on standard error with the time remaining, once work has taken a while.
/// Otherwise it shows nothing.
Progress terminal_progress();

}  // namespace etude::cli
