#include "etude/compile/module.hpp"

#include <algorithm>
#include <atomic>

#include "etude/base/interrupt.hpp"
#include "etude/solve/riccati.hpp"

namespace etude::compile {
namespace {

/// Calls `use` with room for `size` numbers. A little comes from the stack. More comes from the
/// heap, where each thread keeps it for each `Owner`, so that only its first call allocates.
template <class Owner, class Use>
void with_scratch(std::size_t size, const Use& use) {
  constexpr std::size_t on_stack = 8192;
  if (size <= on_stack) {
    alignas(Lanes) std::array<double, on_stack> numbers;
    return use(numbers.data());
  }
  thread_local std::vector<Lanes> rows;
  if (rows.size() * block_steps < size) rows.resize(size / block_steps + 1);
  use(rows.front().at);
}

template <class Runner>
Kernel kernel_of(const Runner& runner) {
  return {[](const void* self, const double* parameters, int count, const Lanes* const* inputs,
             Lanes* const* outputs) {
            static_cast<const Runner*>(self)->run(parameters, count, inputs, outputs);
          },
          &runner};
}

struct ProgramRunner {
  void run(const double* parameters, int count, const Lanes* const* in, Lanes* const* out) const {
    if (count <= 0) return;
    with_scratch<ProgramRunner>(scratch + shared, [&](double* numbers) {
      std::array<double*, first_input_array + 2 * integrate::most_arrays> arrays;
      arrays[scratch_array] = numbers;
      arrays[parameter_array] = const_cast<double*>(parameters);  // NOLINT: it is only read
      arrays[shared_array] = numbers + scratch;
      double** array = &arrays[first_input_array];
      for (int i = 0; i < inputs; ++i)
        *array++ = reinterpret_cast<double*>(const_cast<Lanes*>(in[i]));  // NOLINT
      for (int i = 0; i < outputs; ++i) *array++ = reinterpret_cast<double*>(out[i]);
      if (once.code) once.code(arrays.data(), 1);
      if (steps.code) steps.code(arrays.data(), count);
    });
  }

  Executable once;
  Executable steps;
  std::size_t scratch;
  int shared;
  int inputs;
  int outputs;
};

struct ChainRunner {
  void run(const double* parameters, int count, const Lanes* const* in, Lanes* const* out) const {
    with_scratch<ChainRunner>(
        scratch, [&](double* numbers) { chain.run(numbers, parameters, count, in, out); });
  }

  integrate::Chain chain;
  std::size_t scratch;
};

/// A traced step of the Riccati recursion has the solver's scratch.
Callback<double**, int> kept_code(Module& module, const Executable& executable, int& scratch) {
  scratch = std::max(scratch, static_cast<int>(executable.scratch));
  return module.keep(executable).code;
}

/// It takes no lock, so a fork cannot leave one held. Threads that meet it at once each compile it,
/// in the time that they would otherwise wait.
class DeferredRunner {
 public:
  DeferredRunner(Backend backend, std::function<Routine()> generate)
      : backend_(backend), generate_(std::move(generate)) {}
  DeferredRunner(const DeferredRunner&) = delete;
  DeferredRunner& operator=(const DeferredRunner&) = delete;
  ~DeferredRunner() { delete made_.load(); }

  const Kernel& make() const {
    if (made_.load() == nullptr) {
      auto made = std::make_unique<Made>(Made{Module(backend_), {}});
      try {
        made->kernel = made->module.kernel(generate_());
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): Gauss-Newton needs none of it
      }
      Made* none = nullptr;
      if (made_.compare_exchange_strong(none, made.get())) std::ignore = made.release();
    }
    return made_.load()->kernel;
  }

  // The solver is built without exceptions. Its caller sees Ctrl-C for itself.
  static void call(const void* self, const double* parameters, int count, const Lanes* const* in,
                   Lanes* const* out) {
    try {
      const Kernel& kernel = static_cast<const DeferredRunner*>(self)->make();
      if (kernel) kernel(parameters, count, in, out);
    } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch)
    }
  }

 private:
  struct Made {
    Module module;
    Kernel kernel;
  };

  Backend backend_;
  std::function<Routine()> generate_;
  mutable std::atomic<Made*> made_ = nullptr;
};

}  // namespace

Pattern Module::pattern(const std::vector<Entry>& entries) {
  return {static_cast<int>(entries.size()), keep(entries).data()};
}

Kernel Module::kernel(const KernelCode& code) {
  const Executable once = make_executable(code.once, backend_);
  const Executable steps = make_executable(code.steps, backend_);
  return kernel_of(keep(ProgramRunner{once, steps, std::max(once.scratch, steps.scratch),
                                      code.shared, code.inputs, code.outputs}));
}

Kernel Module::kernel(const Routine& routine) {
  if (!routine.chain) return kernel(routine.results);
  const ChainCode& code = *routine.chain;
  integrate::Chain chain{.shape = code.shape,
                         .inputs = static_cast<int>(code.input_rows.size()),
                         .outputs = static_cast<int>(code.output_rows.size()),
                         .gradients = pattern(code.gradients),
                         .hessian = pattern(code.hessian),
                         .factors = pattern(code.factors.entries),
                         .factor_rows = pattern(code.factors.rows),
                         .arguments = kernel(code.arguments),
                         .rates = kernel(code.rates),
                         .derivatives = kernel(code.derivatives),
                         .weights = kernel(code.weights),
                         .adjoint = kernel(code.adjoint),
                         .jacobian = kernel(code.jacobian),
                         .results = kernel(routine.results)};
  std::ranges::copy(code.input_rows, chain.input_rows.begin());
  std::ranges::copy(code.output_rows, chain.output_rows.begin());
  return kernel_of(keep(ChainRunner{chain, chain.scratch()}));
}

RiccatiTable Module::riccati(const RiccatiStructure& structure) {
  // The blocked steps are machine code on any processor.
  const RiccatiCode code = backend_ == Backend::interpreter
                               ? blocked_riccati(structure)
                               : trace_riccati(structure, lanes_of(backend_));
  RiccatiTable table{code.layout, static_cast<int>(structure.hessian.size()), code.scratch};
  if (code.steps.empty()) {
    const solve::RiccatiShape& shape =
        keep(solve::RiccatiShape{code.layout, pattern(structure.jacobian),
                                 keep(code.column_starts).data(), pattern(structure.hessian)});
    table.factorise_step = {solve::blocked_factorise_step, &shape};
    table.backward_step = {solve::blocked_backward_step, &shape};
    table.forward_step = {solve::blocked_forward_step, &shape};
  } else {
    table.factorise_step =
        kept_code(*this, make_executable(code.steps[0], backend_), table.scratch);
    table.backward_step = kept_code(*this, make_executable(code.steps[1], backend_), table.scratch);
    table.forward_step = kept_code(*this, make_executable(code.steps[2], backend_), table.scratch);
  }
  return table;
}

Kernel Module::deferred(std::function<Routine()> generate) {
  auto runner = std::make_shared<const DeferredRunner>(backend_, std::move(generate));
  owned_.push_back(runner);
  return {DeferredRunner::call, runner.get()};
}

void make_deferred(const Kernel& kernel) {
  if (kernel.function == DeferredRunner::call)
    static_cast<const DeferredRunner*>(kernel.context)->make();
}

}  // namespace etude::compile
