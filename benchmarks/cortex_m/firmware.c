/* Answers samples from the emulator's standard input, by Arm's semihosting. Both ways, each number
   is a binary double. qemu loads the data and clears the rest of the memory itself. */
#include <stdint.h>

#include "controller.h"

enum { open_file = 1, write_file = 5, read_file = 6, exit_program = 0x18 };
enum { stack_words = 32768, paint = 0x5EEDFACE };

static volatile uint32_t* const coprocessor_access = (volatile uint32_t*)0xE000ED88;
static volatile uint32_t* const systick =
    (volatile uint32_t*)0xE000E010; /* control, reload, value */
extern uint32_t stack_top[];

static unsigned char memory[ETUDE_MEMORY_BYTES];

static int ask_host(int operation, const void* arguments) {
  register int result __asm__("r0") = operation;
  register const void* block __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xAB" : "+r"(result) : "r"(block) : "memory");
  return result;
}

static int call_host(int operation, uintptr_t first, uintptr_t second, uintptr_t third) {
  const uintptr_t arguments[] = {first, second, third};
  return ask_host(operation, arguments);
}

static uint32_t stack_used(void) {
  int unused = 0;
  while (stack_top[unused - stack_words] == paint) ++unused;
  return sizeof(uint32_t) * (stack_words - unused);
}

__attribute__((noinline)) static void serve(void) {
  static struct { double t, states[ETUDE_STATES + ETUDE_SIGNALS]; } sample;
  static struct { double controls[ETUDE_CONTROLS], status, ticks, stack; } reply;
  const int in = call_host(open_file, (uintptr_t) ":tt", 0, 3);
  const int out = call_host(open_file, (uintptr_t) ":tt", 4, 3);
  etude_controller* controller = etude_create(memory, sizeof memory, 0);
  while (controller && call_host(read_file, in, (uintptr_t)&sample, sizeof sample) == 0) {
    const etude_input input = {sample.t, sample.states, sample.states + ETUDE_STATES, 1, 0, 0};
    etude_output output;
    if (sample.t == 0.0) etude_reset(controller);
    const uint32_t before = systick[2];
    reply.status = etude_step(controller, &input, &output);
    reply.ticks = (before - systick[2]) & 0xFFFFFF;
    reply.stack = stack_used();
    for (int i = 0; i < ETUDE_CONTROLS; ++i) reply.controls[i] = output.controls[i];
    call_host(write_file, out, (uintptr_t)&reply, sizeof reply);
  }
}

static void stop(void) { ask_host(exit_program, (const void*)0x20026); }

void reset(void) {
  *coprocessor_access |= 0xF << 20;
  systick[1] = 0xFFFFFF;
  systick[0] = 5;
  for (int i = 64; i <= stack_words; ++i) ((volatile uint32_t*)stack_top)[-i] = paint;
  serve();
  stop();
}

__attribute__((section(".vectors"), used)) static const void* const vectors[] = {stack_top, reset,
                                                                                 stop, stop};
