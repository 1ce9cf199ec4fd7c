#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "etude/problem/logs.hpp"
#include "etude/trajectory/streams.hpp"

// Which of a file's columns are which of a problem's variables.

namespace etude::problem {

/// The states, outputs, controls and signals, in that order.
std::vector<std::string> variables_of(const Layout& layout);

/// Whether `[noise.measurement]` leaves the state, output or signal measured.
bool is_measured(const Problem& problem, const std::string& name);

/// Whether a log or an observation must have the output: `[noise.measurement]` gives it a noise.
bool is_needed_output(const Problem& problem, const std::string& name);

/// The file's column for one of those variables, as numbers in the problem's unit, or null.
/// Another letter case will do, unless that spelling means something else.
const Column* column_for(const Problem& problem, Columns& file, const std::string& name);

/// How far a title may be from a name, and still be taken for it.
enum class Likeness : std::uint8_t {
  slip,   ///< a typing error or an appended unit; for files that are full of other columns
  alike,  ///< also `rr` for `r`, or `wind_speed` for `wind`
};

/// For a name that the file lacks, and may lack. Throws InputError if a spare column's title is so
/// like it that the user most likely meant to give it.
void check_not_misspelt(const Problem& problem, const Columns& file, const std::string& name,
                        Likeness likeness = Likeness::slip);

/// One stream for each file of one log. Throws InputError if they lack what is needed.
std::vector<trajectory::Stream> streams_of(const Problem& problem, std::span<Columns> files,
                                           Needs needs, std::vector<std::string>& notes);

}  // namespace etude::problem
