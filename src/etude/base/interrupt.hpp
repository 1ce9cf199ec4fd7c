#pragma once

#include "etude/base/error.hpp"

// Ctrl-C is a flag that long loops poll, so that they end at a point where nothing is lost.

namespace etude {

class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

/// Cheap enough for every step, from any thread.
bool interrupted();

/// Throws Interrupted if the flag is set.
void check_interrupt();

/// Sets or clears the flag. It is safe in a signal handler.
void set_interrupted(bool value);

/// While one lives, SIGINT, SIGTERM and SIGHUP set the flag, and break a blocking read with EINTR.
/// Afterwards the former handlers are back and the flag is clear. They nest, across threads too.
class InterruptScope {
 public:
  InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();
};

/// For a host that owns the signals, such as Python: `interrupted` asks `hook`, on the thread that
/// polls and at most every 50 ms, and a true answer sets the flag. Null removes it.
void set_interrupt_hook(bool (*hook)());

}  // namespace etude
