#include "etude/problem/tangents.hpp"

#include "etude/problem/graph.hpp"

namespace etude::problem {
namespace {

constexpr const char* tangent_tag = "tangent";

}  // namespace

Expression with_tangent(const Expression& value, const Expression& tangent) {
  return {Op::select, {1.0, value, tangent}, tangent_tag};
}

Expression scaled_change(const Expression& factor, const Expression& change) {
  return {Op::multiply, {factor, change}, tangent_tag};
}

bool has_tangent(const Expression& node) {
  return node.op() == Op::select && node.name() == tangent_tag;
}

bool is_scaled_change(const Expression& node) {
  return node.op() == Op::multiply && node.name() == tangent_tag;
}

std::vector<Expression> without_tangents(std::span<const Expression> formulas) {
  return rewrite(formulas, [](const Expression& node) {
    return has_tangent(node) ? node.arguments()[1] : node;
  });
}

}  // namespace etude::problem
