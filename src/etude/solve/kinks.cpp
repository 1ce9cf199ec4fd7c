#include "etude/solve/kinks.hpp"

#include <array>
#include <cmath>

#include "etude/solve/constraint_rows.hpp"

namespace etude::solve {
namespace {

/// Arguments are measured over this share of each scale: enough to leave a flat point, and little
/// enough to stay where formulas are finite.
constexpr double size_nudge = 0.1;

/// A plan this near to a kink, over the argument's size, touches it.
constexpr double touching_share = 1e-3;

/// A width beside which any argument is flat. As a power of two, it cancels its offset exactly.
constexpr double flat_width = 0x1p100;

/// An offset of one width keeps a cone's tip, and a second leaves some room around it.
constexpr double offset_widths = 2.0;
constexpr double far_widths = 100.0;  ///< the smoothing's own error is under 1% of a width there

/// A dual keeps this share of its distance from the unit sphere, as a slack does of its own.
constexpr double kept_room = 0.01;

/// Below this level a kink's curvature is far above any of the problem's own.
constexpr double sharp_level = 1e-2;

}  // namespace

Kinks::Kinks(const Stage& stage, const KinkTable* table, int max_steps,
             std::pmr::memory_resource* memory)
    : stage_(stage),
      table_(table),
      inputs_(table != nullptr ? table->inputs : 0, max_steps, memory),
      arguments_(table != nullptr ? table->arguments : 0, max_steps, memory),
      duals_(arguments_.rows(), max_steps, memory),
      moved_(table != nullptr ? stage.table.variables : 0, max_steps, memory),
      moved_arguments_(arguments_.rows(), max_steps, memory),
      sizes_(table != nullptr ? table->size : 0, memory) {}

template <class Body>
void Kinks::each_kink(const Body& body) const {
  for (int i = 0; i < table_->size; ++i) {
    const KinkInfo& kink = table_->kinks[i];
    if (stage_.is_end() ? kink.in_end : kink.in_path) body(kink, sizes_[i]);
  }
}

void Kinks::begin() {
  inputs_.zero(stage_.count);
  duals_.zero(stage_.count);
  step_ = motion_ = 0.0;
  suspended = smoothed_ = smooths_dynamics_ = sharp_ = touches_unexpected_ = false;
}

Kernels Kinks::kernels() const {
  if (is_smoothed()) return stage_.is_end() ? table_->end : table_->path;
  return {stage_.table.values, stage_.table.derivatives, stage_.table.curvature};
}

Kernels Kinks::kernels(const DynamicsTable& exact) const {
  if (is_smoothed() && smooths_dynamics_) return table_->dynamics;
  return {exact.values, exact.derivatives, exact.curvature};
}

void Kinks::read_arguments(const Blocks& at, const Blocks& arguments) const {
  straighten();
  const std::array<const Lanes*, 3> inputs{at.data(), stage_.context.data(), inputs_.data()};
  Lanes* const output = arguments.data();
  const Kernel& kernel = stage_.is_end() ? table_->end_arguments : table_->path_arguments;
  kernel(stage_.parameters(), stage_.count, inputs.data(), &output);
}

Simd Kinks::length(const KinkInfo& kink, int k) const {
  Simd sum{};
  for (int i = kink.first_argument; i < kink.first_argument + kink.size; ++i) {
    sum += arguments_[k][i] * arguments_[k][i];
  }
  return sqrt(sum);
}

// A number that changes its sign has passed the kink within a step.
bool Kinks::touches(const KinkInfo& kink, double size) const {
  Simd least = splat(infinity);
  Simd most = -least;
  for (int k = 0; k < stage_.count; k += simd_width) {
    const Simd d = kink.size == 1 ? arguments_[k][kink.first_argument] : length(kink, k);
    least = before(stage_.count, k) ? min(d, least) : least;
    most = before(stage_.count, k) ? max(d, most) : most;
  }
  return size > 0.0 && std::min(max_of(-least), max_of(most)) >= -touching_share * size;
}

// The nudges add up, so that a product of variables that are all zero moves too.
void Kinks::measure(const Blocks& at, const double* scales) {
  std::ranges::fill(sizes_.span(), 0.0);
  moved_.copy(at, stage_.count);
  read_arguments(moved_, arguments_);
  for (int j = 0; j < moved_.rows(); ++j) {
    for (int k = 0; k < stage_.count; k += simd_width) moved_[k][j] += size_nudge * scales[j];
    arguments_.swap(moved_arguments_);
    read_arguments(moved_, arguments_);
    each_kink([&](const KinkInfo& kink, double& size) {
      Simd most{};
      for (int k = 0; k < stage_.count; k += simd_width) {
        for (int i = kink.first_argument; i < kink.first_argument + kink.size; ++i) {
          const Simd change = abs(arguments_[k][i] - moved_arguments_[k][i]);
          most = max(most, keep(before(stage_.count, k) & (change < remote_bound), change));
        }
      }
      size = std::max(size, max_of(most) / size_nudge);
    });
  }
  read_arguments(at, arguments_);
  touches_unexpected_ = false;
  each_kink([&](const KinkInfo& kink, double size) {
    touches_unexpected_ = touches_unexpected_ || (!kink.expected && touches(kink, size));
  });
}

void Kinks::smooth_roughly(const Blocks& at) {
  read_arguments(at, arguments_);
  each_kink([&](const KinkInfo& kink, double) {
    if (!kink.expected) return;
    Simd most{};
    for (int k = 0; k < stage_.count; k += simd_width) {
      const Simd size = length(kink, k);
      most = max(most, keep(before(stage_.count, k) & (size < remote_bound), size));
    }
    const Simd width = splat(max_of(most) > 0.0 ? max_of(most) : flat_width);
    for (int k = 0; k < stage_.count; k += simd_width) {
      inputs_[k][kink.width()] = inputs_[k][kink.offset()] = width;
    }
    smoothed_ = true;
    smooths_dynamics_ = smooths_dynamics_ || kink.in_dynamics;
  });
}

void Kinks::smooth(double level, bool all, bool last) {
  sharp_ = level < sharp_level;
  each_kink([&](const KinkInfo& kink, double size) {
    if (!kink.expected && !all) return;
    const double width = level * size;
    const Simd offset = splat(kink.relaxes ? offset_widths * width : 0.0);
    for (int k = 0; k < stage_.count; k += simd_width) {
      const Mask near = length(kink, k) < far_widths * inputs_[k][kink.width()];
      inputs_[k][kink.offset()] = last ? keep(near, offset) : offset;
      inputs_[k][kink.width()] = splat(width);
    }
    smoothed_ = true;
    smooths_dynamics_ = smooths_dynamics_ || kink.in_dynamics;
  });
}

void Kinks::straighten() const {
  if (!smoothed_) return;
  each_kink([&](const KinkInfo& kink, double) {
    for (int i = 0; kink.has_duals && i < kink.size; ++i) {
      for (int k = 0; k < stage_.count; k += simd_width) inputs_[k][kink.lean(i)] = Simd{};
    }
  });
}

// Newton's equation for  r w = d  gives  w + dw = (d + dd - w (d . dd) / r) / r. Each dual takes
// that whole step, however short the variables' was, and is then drawn back within the sphere.
void Kinks::follow(const KinkInfo& kink, int k) {
  const Slice inputs = inputs_[k];
  const Slice w = duals_[k];
  const int first = kink.first_argument;
  const auto change = [&](int i) {
    return (arguments_[k][first + i] - inputs[kink.centre(i)]) / step_;
  };
  Simd square = inputs[kink.width()] * inputs[kink.width()];
  Simd along{};
  Simd moved{};
  Simd old_square{};
  for (int i = 0; i < kink.size; ++i) {
    square += inputs[kink.centre(i)] * inputs[kink.centre(i)];
    along += inputs[kink.centre(i)] * change(i);
    moved += change(i) * change(i);
    old_square += w[first + i] * w[first + i];
  }
  const Simd inverse = 1.0 / sqrt(square);
  const Simd motion = keep(before(stage_.count, k), sqrt(moved) * inverse);
  motion_ = std::max(motion_, max_of(max(motion, Simd{})));
  Simd new_square{};
  for (int i = 0; i < kink.size; ++i) {
    w[first + i] = (inputs[kink.centre(i)] + change(i) - w[first + i] * along * inverse) * inverse;
    new_square += w[first + i] * w[first + i];
  }
  const Simd size = sqrt(new_square);
  const Simd limit = 1.0 - kept_room * (1.0 - sqrt(old_square));
  for (int i = first; i < first + kink.size; ++i) {
    w[i] = keep(size<infinity, size> limit ? w[i] * limit / size : w[i]);
  }
}

// The lean (d / r - w) / r^2 turns the smoothed kink's Hessian into (I - w d' / r) / r.
void Kinks::centre(const KinkInfo& kink, int k) const {
  const Slice inputs = inputs_[k];
  const Simd size = length(kink, k);
  const Simd inverse = 1.0 / sqrt(size * size + inputs[kink.width()] * inputs[kink.width()]);
  for (int i = 0; i < kink.size; ++i) {
    const Simd d = arguments_[k][kink.first_argument + i];
    inputs[kink.centre(i)] = d;
    inputs[kink.lean(i)] = (d * inverse - duals_[k][kink.first_argument + i]) * inverse * inverse;
  }
}

void Kinks::linearise() {
  if (!is_smoothed()) return;
  read_arguments(stage_.z, arguments_);
  if (step_ > 0.0) motion_ = 0.0;
  each_kink([&](const KinkInfo& kink, double) {
    if (!kink.has_duals || inputs_(0, kink.width()) == 0.0) return;
    for (int k = 0; k < stage_.count; k += simd_width) {
      if (step_ > 0.0) follow(kink, k);
      centre(kink, k);
    }
  });
  step_ = 0.0;
}

void Kinks::reset_duals() const {
  if (!smoothed_) return;
  each_kink([&](const KinkInfo& kink, double) {
    for (int k = 0; k < stage_.count; k += simd_width) {
      const Simd size = length(kink, k);
      const Simd width = inputs_[k][kink.width()];
      const Simd radius = sqrt(size * size + width * width);
      for (int i = kink.first_argument; i < kink.first_argument + kink.size; ++i) {
        duals_[k][i] =
            keep((radius > 0.0) & (radius < infinity), arguments_[k][i] / (width + radius));
      }
    }
  });
}

}  // namespace etude::solve
