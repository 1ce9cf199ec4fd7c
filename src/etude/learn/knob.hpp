#pragma once
#include <cstdlib>
#include <string>
namespace etude {
inline double knob(const char* name, double value) {
  const char* text = std::getenv((std::string("K_") + name).c_str());
  return text ? std::atof(text) : value;
}
}  // namespace etude
