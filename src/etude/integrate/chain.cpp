#include "etude/integrate/chain.hpp"

#include <algorithm>

#include "etude/integrate/flow_block.hpp"
#include "etude/integrate/radau_flow.hpp"
#include "etude/math/features.hpp"

namespace etude::integrate {
namespace {

class ExplicitFlow : FlowBlock {
 public:
  ExplicitFlow(const Chain& chain, double* scratch, const double* parameters)
      : FlowBlock(chain, scratch, parameters, chain.shape.lanes) {}

  /// Sets out from the arguments that `inputs` give.
  void begin(int count, const Lanes* const* inputs) {
    count_ = count;
    Lanes* const output = rows_at(point());
    chain_.arguments(parameters_, count, inputs, &output);
    copy_states(point(), row(layout_.start));
  }

  /// x(1). With `record`, the tape gets the states at each stage.
  void move(bool record) const {
    integrate(first_state_, [&](int stage) {
      if (record) copy_states(point(), tape(stage));
      call(chain_.rates, nullptr, {rows_at(row(layout_.slope + first_state_))});
    });
  }

  /// x(1) and its Jacobian; at order 2 also the Hessian, from the weights on the tape.
  void differentiate() const {
    clear_derivatives();
    integrate(0, [&](int stage) {
      call(chain_.derivatives, shape_.order == 2 ? tape(stage) : nullptr,
           {rows_at(row(layout_.slope + first_state_)), rows_at(row(layout_.gradients)),
            rows_at(row(layout_.hessian))});
      for (int lane = 0; lane < (shape_.linear ? 1 : count_); lane += math::simd_width) {
        multiply(chain_.gradients, layout_.gradients, shape_.states, layout_.slope, lane);
        if (shape_.order == 2) add_hessian(lane);
      }
    });
    for (int i = 0; shape_.linear && i < first_state_; ++i)
      std::fill_n(row(i), block_steps, *row(i));
  }

  /// Replaces the states on the tape by mu, the derivative of `weights' x(1)` by each stage's
  /// slope:
  ///
  ///   mu[i] = h (weight[i] lambda / total + advance[i+1] nu[i+1])      nu[i] = mu[i]' df/dx
  ///
  /// Over a substep, lambda gains the sum of nu.
  void weigh_stages(const Lanes* const* inputs) const {
    const int size = shape_.states * block_steps;
    double* const lambda = row(layout_.adjoints);
    double* const earlier = lambda + size;
    double* const nu = earlier + size;
    Lanes* const output = rows_at(earlier);
    chain_.weights(parameters_, count_, inputs, &output);
    const Method& method = shape_.scheme.method();
    const double h = 1.0 / shape_.scheme.substeps;
    for (int stage = shape_.scheme.stages() - 1; stage >= 0; --stage) {
      const int i = stage % method.stages;
      const bool last = i + 1 == method.stages;
      if (last) copy_states(earlier, lambda);
      if (last) std::fill_n(nu, size, 0.0);
      double* const mu = tape(stage);
      copy_states(mu, point());
      const double direct = h * method.weight[i] / method.total;
      const double onward = last ? 0.0 : h * method.advance[i + 1];
      for (int j = 0; j < size; ++j) mu[j] = direct * lambda[j] + onward * nu[j];
      set_clock(stage);
      call(chain_.adjoint, mu, {rows_at(nu)});
      for (int j = 0; j < size; ++j) earlier[j] += nu[j];
    }
  }

 private:
  /// Integrates the rows of (S, x) from `first` on.
  template <class Evaluate>
  void integrate(int first, const Evaluate& evaluate) const {
    copy_states(row(layout_.start), row(first_state_));
    const auto rows = [&](std::size_t array) {
      return std::span(row(array + first), row(array + first_state_ + shape_.states));
    };
    runge_kutta(shape_.scheme, 1.0 / shape_.scheme.substeps,
                {rows(0), rows(layout_.stage), rows(layout_.slope), rows(layout_.sum)},
                [&](int stage) {
                  set_clock(stage);
                  evaluate(stage);
                });
  }
};

template <class Flow>
void run_blocks(const Chain& chain, double* scratch, const double* parameters, int count,
                const Lanes* const* in, Lanes* const* out) {
  const FlowShape& shape = chain.shape;
  Flow flow(chain, scratch, parameters);
  std::array<const Lanes*, most_arrays> block_inputs{};
  std::array<Lanes*, most_arrays> block_outputs{};
  block_inputs[chain.inputs] = rows_at(scratch);
  for (int first = 0; first < count; first += block_steps) {
    const std::ptrdiff_t block = first / block_steps;
    const int steps = std::min(block_steps, count - first);
    for (int i = 0; i < chain.inputs; ++i) block_inputs[i] = in[i] + block * chain.input_rows[i];
    for (int i = 0; i < chain.outputs; ++i)
      block_outputs[i] = out[i] + block * chain.output_rows[i];

    flow.begin(steps, block_inputs.data());
    const bool has_jacobian = shape.order == 0 || (shape.linear && first > 0);
    if (has_jacobian || shape.order == 2) flow.move(shape.order == 2);
    if (shape.order == 2) flow.weigh_stages(block_inputs.data());
    if (!has_jacobian) flow.differentiate();
    chain.results(parameters, steps, block_inputs.data(), block_outputs.data());
  }
}

}  // namespace

std::size_t Chain::scratch() const {
  return shape.scheme.is_implicit() ? RadauLayout(*this).size * block_steps
                                    : FlowLayout(*this).size * shape.lanes;
}

void Chain::run(double* scratch, const double* parameters, int count, const Lanes* const* in,
                Lanes* const* out) const {
  const auto runner = features::implicit_flows && shape.scheme.is_implicit()
                          ? run_blocks<RadauFlow>
                          : run_blocks<ExplicitFlow>;
  runner(*this, scratch, parameters, count, in, out);
}

}  // namespace etude::integrate
