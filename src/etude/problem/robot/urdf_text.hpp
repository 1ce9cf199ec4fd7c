#pragma once

#include <string>
#include <string_view>

namespace etude::robot {

/// A URDF with only what dynamics need: its links' inertias, and its joints. So meshes, materials
/// and plug-ins can be at fault and do no harm. Throws InputError for a text that is no URDF, as
/// xacro's is not, and for links that close a loop.
std::string essential_urdf(std::string_view text);

}  // namespace etude::robot
