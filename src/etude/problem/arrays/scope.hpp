#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etude/problem/arrays/algebra.hpp"
#include "etude/problem/problem.hpp"

namespace etude::arrays {

/// Functions beside the grammar's, which a table of the same name hides. They throw InputError.
using Functions = std::map<std::string, std::function<Tensor(std::span<const Tensor>)>>;

/// The shape of each name, and what expressions of those names are element by element.
class Scope {
 public:
  struct Declared {
    std::string_view kind;  ///< such as "state"
    Tensor elements;
  };

  /// Throws InputError if an array would share its name.
  void declare(const std::string& name, std::string_view kind, const Shape& shape = {});

  [[nodiscard]] const Declared* find(std::string_view name) const;
  [[nodiscard]] bool is_array(std::string_view name) const;
  [[nodiscard]] const std::vector<Array>& arrays() const { return arrays_; }

  void provide(Functions functions) { functions_ = std::move(functions); }

  /// While the shapes of unknowns are sought, one number passes for any array.
  void set_lenient() { lenient_ = true; }

  /// Each of `roots` in elements. What they share stays shared, and a formula of plain numbers is
  /// kept as it is. Throws InputError.
  std::vector<Tensor> expand(std::span<const Expression> roots);
  Tensor expand(const Expression& root) { return expand({&root, 1})[0]; }

  /// The elements that a text such as `p`, `p[-1]` or `R[:, 0]` names, if it begins with an array's
  /// name. Throws InputError.
  std::optional<Tensor> select(const std::string& text);

 private:
  [[nodiscard]] bool is_provided(const Expression& node) const;
  [[nodiscard]] bool is_plain(const Expression& node) const;
  void check_known(const Expression& node) const;
  Tensor named(const Expression& node);
  Tensor subscripted(const Tensor& array, std::span<const Subscript> subscripts);
  Tensor product(const std::string& function, Tensor a, Tensor b);
  Tensor apply(const Expression& node, std::span<const Tensor> arguments);

  std::map<std::string, Declared, std::less<>> names_;
  std::vector<Array> arrays_;
  Functions functions_;
  bool lenient_ = false;
  Algebra algebra_;
};

}  // namespace etude::arrays
