#include "etude/imitate/schur_complement.hpp"

#include "etude/base/dense.hpp"

namespace etude::imitation {

// For one demonstration, with v the values, e its ends and r its errors, [Jv Je r]' [Jv Je r] is
//
//     [ A   B'  a ]        response = -C^-1 [B c]
//     [ B   C   c ]        hessian  = A - B' C^-1 B
//     [ a'  c'  . ]        gradient = a - B' C^-1 c,    and the ends alone gain c' C^-1 c.
SchurComplement::SchurComplement(const Demonstrator& demonstrator, std::span<const Replay> replays,
                                 const Group& group, const Weighting& weighting,
                                 const Vector& values, double damping) {
  const Evidence& evidence = demonstrator.evidence();
  const auto shared = values.size();
  const auto own = demonstrator.end_scales().size();
  const auto size = shared + own + 1;
  const Vector noise_share =
      weighting.precision().cwiseProduct(evidence.spread.cwiseAbs2()).cwiseInverse();
  hessian = Matrix::Zero(shared, shared);
  gradient = curvature = Vector::Zero(shared);

  // A floor under each curvature.
  const Vector value_floor =
      floor_share * demonstrator.unknowns().scales(values).cwiseAbs2().cwiseInverse();
  const Vector end_floor = floor_share * demonstrator.end_scales().cwiseAbs2().cwiseInverse();

  Matrix all(size, size);
  for (const int index : group) {
    const Replay& replay = replays[index];
    Part& part = parts.emplace_back();
    if (!replay.solved) continue;
    const double weight = weighting.robust_weight(index, replay);
    const Vector& counts = evidence.demonstrations[index].counts;
    const double signal = weight * counts.sum() * counts.sum() / counts.dot(noise_share);
    Eigen::Map<Eigen::RowVectorXd>(all.data(), all.size()).noalias() =
        (weight * weighting.precision()).transpose() * replay.products;

    Matrix ends = all.block(shared, shared, own, own);
    ends.diagonal() += damping * (ends.diagonal() + signal * end_floor);
    Matrix coupling(own, shared + 1);
    coupling << all.block(shared, 0, own, shared), all.block(shared, size - 1, own, 1);
    part.response = -base::solve_symmetric(ends, coupling);
    const Matrix relief = coupling.transpose().lazyProduct(part.response);
    part.hessian = all.topLeftCorner(shared, shared) + relief.topLeftCorner(shared, shared);
    part.gradient = all.col(size - 1).head(shared) + relief.col(shared).head(shared);

    hessian += part.hessian;
    gradient += part.gradient;
    gain_of_ends -= relief(shared, shared);
    curvature += all.diagonal().head(shared) + signal * value_floor;
  }
}

}  // namespace etude::imitation
