#pragma once

// What the code must be able to do. An export sets to false each that its problem and its options
// never use, and the linker then leaves that code out.
namespace etude::features {

inline constexpr bool kinks = true;
inline constexpr bool implicit_flows = true;
inline constexpr bool outputs = true;
inline constexpr bool signals = true;
inline constexpr bool rules = true;  ///< constraints of any kind, or a bound's check points
inline constexpr bool path_rules = true;
inline constexpr bool terminal_rules = true;
inline constexpr bool state_limits = true;
inline constexpr bool foresight = true;
inline constexpr bool covariance = true;
inline constexpr bool rotations = true;  ///< angles or quaternions
inline constexpr bool slew = true;
inline constexpr bool free_states = true;
inline constexpr bool stops = true;
inline constexpr bool local_minima = true;  ///< the problem is not a linear-quadratic one
inline constexpr bool short_lookahead = true;
inline constexpr bool frozen_method = true;
inline constexpr bool default_method = true;
inline constexpr bool offline = true;  ///< anchors, detuned gains and culprits: no controller's

}  // namespace etude::features
