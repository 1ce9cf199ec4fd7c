#include "etude/trajectory/labview.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "etude/base/error.hpp"
#include "etude/base/interrupt.hpp"
#include "etude/trajectory/cell_reader.hpp"
#include "etude/trajectory/cells.hpp"
#include "etude/trajectory/interleave.hpp"
#include "etude/trajectory/titles.hpp"

namespace etude::trajectory {
namespace {

constexpr std::string_view x_title = "X_Value";

/// Each channel is a table of its own, since it may have its own X values.
class LabviewReader {
 public:
  LabviewReader(std::string_view text, std::string origin)
      : origin_(std::move(origin)), rows_(text, after_label(text, x_title)[0]) {}

  LabviewTable read() {
    while (rows_.next()) {
      const std::string_view first = rows_.cells()[0];
      if (first == "***Start_Special***") {
        while (rows_.next() && rows_.cells()[0] != "***End_Special***") continue;
      } else if (first == x_title) {
        read_titles();
      } else if (!titles_.empty() && number_in(first, decimal_mark_)) {
        read_samples();
      } else {
        read_tag();
      }
    }
    if (tables_.empty()) throw InputError(origin_ + ": has no channels");
    for (Channel& channel : channels_) channel.reader.finish();
    LabviewTable result{interleaved(std::move(tables_))};
    result.timed = is_time_ && !counts_rows(result.table.columns[0].values);
    return result;
  }

 private:
  struct Channel {
    std::size_t cell;
    std::size_t x_cell;
    CellReader reader;
    double x0 = 0.0;
    double delta_x = 1.0;
  };

  /// Data without timing, such as an array, is written with a `Delta_X` of 1.
  static bool counts_rows(const std::vector<double>& x) {
    for (std::size_t k = 0; k < x.size(); ++k) {
      if (x[k] != static_cast<double>(k)) return false;
    }
    return true;
  }

  [[nodiscard]] std::string_view tag(std::string_view name, std::size_t cell) const {
    const auto found = tags_.find(name);
    return found != tags_.end() && cell < found->second.size() ? found->second[cell] : "";
  }

  [[nodiscard]] double number_tag(std::string_view name, std::size_t cell, double unset) const {
    const std::string_view text = tag(name, cell);
    const auto number = text.empty() ? unset : number_in(text, decimal_mark_);
    if (number && std::isfinite(*number)) return *number;
    throw InputError(
        fmt::format("{}:{}: the segment's {} is not a number", origin_, rows_.line(), name));
  }

  void read_tag() {
    tags_[rows_.cells()[0]] = rows_.cells();
    decimal_mark_ = tag("Decimal_Separator", 1) == "," ? ',' : '.';
    if (open_header_ == 0) open_header_ = rows_.line();
  }

  void find_channels() {
    std::vector<std::pair<std::size_t, std::size_t>> cells;
    for (std::size_t i = 0, x_cell = 0; i < titles_.size(); ++i) {
      if (titles_[i] == x_title) x_cell = i;
      if (titles_[i] == x_title || titles_[i] == "Comment" || titles_[i].empty()) continue;
      cells.emplace_back(i, x_cell);
      Column column{as_utf8(titles_[i])};
      column.unit = as_utf8(tag("Y_Unit_Label", i));
      // A title such as `Pressure (MPa)` may say its unit again.
      if (Column parts = column_titled(column.name); parts.unit == column.unit) column = parts;
      tables_.emplace_back(Columns{origin_}).columns = {{std::string(x_title)}, column};
      const std::string_view dimension = tag("X_Dimension", i);
      is_time_ = is_time_ && (dimension.empty() || dimension == "Time");
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      channels_.push_back({cells[i].first, cells[i].second, {tables_[i], decimal_mark_}});
    }
  }

  void read_titles() {
    if (titles_.empty()) {
      titles_ = rows_.cells();
      find_channels();
    } else if (titles_ != rows_.cells()) {
      throw InputError(fmt::format("{}:{}: this segment has other channels than the first", origin_,
                                   rows_.line()));
    }
    for (Channel& channel : channels_) {
      channel.x0 = number_tag("X0", channel.cell, 0.0);
      channel.delta_x = number_tag("Delta_X", channel.cell, 1.0);
    }
    open_header_ = 0;
    sample_ = 0;
  }

  void read_samples() {
    check_interrupt();
    if (open_header_ != 0) {
      throw InputError(fmt::format("{}:{}: is neither data nor part of a segment's header", origin_,
                                   open_header_));
    }
    const auto& cells = rows_.cells();
    const bool cut_off = !rows_.complete() && cells.size() + 1 < titles_.size();
    for (std::size_t i = 0; i < channels_.size(); ++i) {
      Channel& channel = channels_[i];
      if (channel.cell + (cut_off ? 1 : 0) >= cells.size() || cells[channel.cell].empty()) continue;
      if (cells[channel.x_cell].empty()) {
        tables_[i].columns[0].values.push_back(channel.x0 + sample_ * channel.delta_x);
      } else {
        channel.reader.append(cells[channel.x_cell], 0);
      }
      channel.reader.append(cells[channel.cell], 1);
      tables_[i].lines.push_back(rows_.line());
    }
    ++sample_;
  }

  std::string origin_;
  RowReader rows_;
  std::map<std::string_view, std::vector<std::string_view>> tags_;
  char decimal_mark_ = '.';
  bool is_time_ = true;
  int open_header_ = 0;  ///< the first line of the tags that no titles have followed yet
  std::vector<std::string_view> titles_;
  std::vector<Columns> tables_;
  std::vector<Channel> channels_;
  int sample_ = 0;  ///< in its segment
};

}  // namespace

bool is_labview(std::string_view text) {
  return text.starts_with("LabVIEW Measurement") && !after_label(text, x_title).empty();
}

LabviewTable parse_labview(std::string_view text, const std::string& origin) {
  return LabviewReader(text, origin).read();
}

}  // namespace etude::trajectory
