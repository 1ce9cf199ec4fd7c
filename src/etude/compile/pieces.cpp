#include "etude/compile/pieces.hpp"

#include <algorithm>
#include <utility>

namespace etude::compile {
namespace {

/// A sum of n absolute values has 2^n pieces. Beyond four, smoothing them is the quicker.
constexpr std::size_t most_pieces = 16;

using Pieces = std::vector<Expression>;

/// A formula as the least of some pieces, and as the most of others. Empty stands for itself.
struct Envelopes {
  Pieces least;
  Pieces most;

  [[nodiscard]] const Pieces& side(bool is_least) const { return is_least ? least : most; }
};

class Splitter {
 public:
  explicit Splitter(Terms& terms) : terms_(&terms) {}

  void add(const Expression& node) {
    const auto is_split = [this](const Expression& part) { return split_.contains(part.id()); };
    const bool is_kink = node.op() == Op::abs || node.op() == Op::min || node.op() == Op::max;
    if (!(is_kink || std::ranges::any_of(node.arguments(), is_split)) || !terms_->varies(node)) {
      return;
    }
    Envelopes both{split(node, true), split(node, false)};
    for (Pieces* side : {&both.least, &both.most}) {
      if (side->size() == 1 || side->size() > most_pieces) side->clear();
    }
    if (!both.least.empty() || !both.most.empty()) split_.emplace(node.id(), std::move(both));
  }

  [[nodiscard]] Pieces pieces(const Expression& node, bool least) const {
    const auto found = split_.find(node.id());
    if (found == split_.end() || found->second.side(least).empty()) return {node};
    return found->second.side(least);
  }

 private:
  /// A factor's sign is known only when the formula is evaluated. If it is not as it looks now,
  /// each piece is the whole, with that sign spelt out so that its kink is seen to be concave.
  Pieces scaled(const Expression& node, int moving, bool least) {
    const Expression& factor = node.arguments()[1 - moving];
    const Expression& part = node.arguments()[moving];
    const bool negative = terms_->looks_negative(factor);
    const Expression as_expected(negative ? Op::less_equal : Op::greater_equal, {factor, 0.0});
    Pieces result = pieces(part, least != negative);
    const Expression size(Op::abs, {factor});
    const Expression whole(node.op(), {part, negative ? size : -size});
    for (Expression& piece : result) {
      piece = chosen(as_expected, {node.op(), {piece, factor}}, whole);
    }
    return result;
  }

  Pieces split(const Expression& node, bool least) {
    const Op op = node.op();
    const auto x = node.arguments();
    Pieces result;
    if (op == Op::add || op == Op::subtract) {
      for (const Expression& a : pieces(x[0], least)) {
        for (const Expression& b : pieces(x[1], least == (op == Op::add))) {
          result.emplace_back(op, std::vector{a, b});
        }
      }
    } else if (op == Op::negate || (op == Op::abs && !least)) {
      if (op == Op::abs) result = pieces(x[0], least);
      for (const Expression& a : pieces(x[0], !least)) result.push_back(-a);
    } else if (op == (least ? Op::min : Op::max)) {
      for (const Expression& argument : x) {
        std::ranges::copy(pieces(argument, least), std::back_inserter(result));
      }
    } else if (op == Op::multiply && !terms_->varies(x[0])) {
      result = scaled(node, 1, least);
    } else if ((op == Op::multiply || op == Op::divide) && !terms_->varies(x[1])) {
      result = scaled(node, 0, least);
    }
    return result;
  }

  Terms* terms_;
  std::unordered_map<const void*, Envelopes> split_;
};

/// The size of `formula`, without a kink where one of the slacks keeps it to one side of zero.
Expression size_given(const Expression& formula, std::span<const Expression> slacks, Terms& terms) {
  const std::vector<Term> own = terms.terms_of(formula);
  for (const Expression& slack : own.size() == 1 ? slacks : slacks.first(0)) {
    const std::vector<Term> other = terms.terms_of(slack);
    if (other.size() != 1 || other[0].part.id() != own[0].part.id()) continue;
    const Expression& sign = other[0].factor;
    return Expression(Op::abs, {own[0].factor}) *
           chosen({Op::equal, {sign, 0.0}}, {Op::abs, {own[0].part}},
                  Expression(Op::sign, {sign}) * own[0].part);
  }
  return {Op::abs, {formula}};
}

}  // namespace

std::vector<Expression> smooth_pieces(const Expression& slack, Terms& terms) {
  Splitter splitter(terms);
  // Only sums, products and kinks are opened, so a flow within the slack is never walked.
  std::unordered_map<const void*, bool> opened;
  for (std::vector<const Expression*> pending{&slack}; !pending.empty();) {
    const Expression& node = *pending.back();
    const Op op = node.op();
    const bool opens =
        (op >= Op::negate && op <= Op::divide) || op == Op::abs || op == Op::min || op == Op::max;
    const auto [entry, is_new] = opened.try_emplace(node.id(), false);
    if (is_new && opens) {
      for (const Expression& argument : node.arguments()) pending.push_back(&argument);
      continue;
    }
    if (opens && !std::exchange(entry->second, true)) splitter.add(node);
    pending.pop_back();
  }
  return splitter.pieces(slack, true);
}

std::optional<Expression> as_cone(const Expression& slack, std::span<const Expression> others,
                                  Terms& terms) {
  // A margin against a signal's uncertainty is in the units of the slack as it was written.
  if ((terms.dependence(slack) & on_signals) != 0) return std::nullopt;
  const auto squares = terms.squares_of(slack);
  if (!squares || squares->size() < 2) return std::nullopt;
  std::optional<Expression> height;
  Expression sum = 0.0;
  Expression as_expected = 1.0;
  for (const auto& [factor, part] : *squares) {
    const bool subtracts = terms.looks_negative(factor);
    if (!terms.varies(part) || (height && !subtracts)) return std::nullopt;
    const Expression size = subtracts ? -factor : factor;
    as_expected = {Op::logical_and, {as_expected, {Op::greater_equal, {size, 0.0}}}};
    if (subtracts) sum = sum + size * Expression(Op::power, {part, 2.0});
    if (!subtracts) height = Expression(Op::sqrt, {size}) * size_given(part, others, terms);
  }
  if (!height) return std::nullopt;
  return chosen(as_expected, *height - Expression(Op::sqrt, {sum}), slack);
}

}  // namespace etude::compile
