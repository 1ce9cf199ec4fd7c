#pragma once

#include <vector>

#include "etude/compile/model.hpp"
#include "etude/estimate/part_stepper.hpp"
#include "etude/plan/sensing.hpp"

// What a controller's design finds out by trying the compiled model, which may be a learned one.

namespace etude::design {

/// Whether the states that `part` takes to be integrated stand still as `dt` goes to zero.
bool follows_dt(const Model& model, const plan::Sensing& sensing, const estimate::PartStep& part);

/// The states on which the sensors can tell a steady push from the other pushes and from a wrong
/// estimate. With a position measured and its speed not, a push on the position looks the same as
/// a wrong speed, and whatever went into it would stay for good.
std::vector<int> observable_pushes(const Model& model, const plan::Sensing& sensing);

/// An unstable machine must move some states to catch an error in another, as a cart moves under a
/// pole. This has a row for each visible state: how far feedback takes it, at most, for a unit
/// error in each. It is empty for a machine that is stable at its usual start.
Matrix recovery_motions(const Model& model, const plan::Sensing& sensing);

}  // namespace etude::design
