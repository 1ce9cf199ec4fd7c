#pragma once

#include <stdexcept>

namespace etude {

/// Etude ran, but could not do the job: exit status 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The user's input is at fault: exit status 2. The message names the place, then the cause.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace etude
