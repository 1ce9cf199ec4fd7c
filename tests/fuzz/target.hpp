#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "etude/problem/file.hpp"

/// Each program defines it. It may not crash, hang or throw.
void fuzz(std::string_view input);

inline void require(bool condition) {
  if (!condition) std::abort();
}

inline const etude::Problem& fuzzed_problem() {
  static const etude::Problem problem = etude::parse_problem(R"(
    model = { states = ["x", "a", "b", "c", "d"], controls = ["u"], angles = ["x"], quaternions = [["a", "b", "c", "d"]] }
    signals = { r = 0.0 }
    dynamics = { x = "u", a = "0", b = "0", c = "0", d = "0" }
    horizon = { steps = 10, duration = 10.0 }
    cost.running = { miss = "(x - r)^2" }
    noise.measurement = { a = inf, b = inf, c = inf, d = inf }
  )");
  return problem;
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this once
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
