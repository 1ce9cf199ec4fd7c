#include "etude/compile/trace_riccati.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "etude/compile/schedule.hpp"
#include "etude/solve/riccati.hpp"

namespace etude::compile {
namespace {

/// Wider vectors would be mostly padding. Narrower ones have this layout too, so that an export
/// needs the same memory on any processor.
constexpr int widest = 4;

struct TracedPointer {
  int array = 0;
  int offset = 0;
  TracedPointer operator+(int numbers) const { return {array, offset + numbers}; }
};

/// The arrays of a traced step. Scratch never reaches memory: what was put there is simply used.
class TracedMemory {
 public:
  Graph graph;

  void assume(TracedPointer at, double value) { cell(at) = {graph.constant(value)}; }

  /// Both places hold the same number, which is then read once.
  void assume_equal(TracedPointer at, TracedPointer other) {
    const Value value = get(other);
    cell(at) = {value};
  }

  Value get(TracedPointer at) {
    Cell& known = cell(at);
    if (known.value.graph == nullptr) known = {read(at, false)};
    return known.lane < 0 ? known.value : graph.make(Opcode::lane, known.value, {}, known.lane);
  }

  Value load(TracedPointer at, int lanes) {
    if (lanes == 1) return get(at);
    const Cell first = cell(at);
    bool whole = true;
    bool written = false;
    for (int i = 0; i < lanes; ++i) {
      const Cell known = cell(at + i);
      whole = whole && known.value == first.value && known.lane == i;
      written = written || known.written;
    }
    if (whole) return first.value;
    if (!written) {
      const auto [found, is_new] = vectors_.try_emplace({at.array, at.offset});
      return is_new ? found->second = read(at, true) : found->second;
    }
    Values parts;
    for (int i = 0; i < lanes; ++i) parts.push_back(get(at + i));
    for (int distance = 1; distance < lanes; distance *= 2) {
      for (int i = 0; i < lanes; i += 2 * distance) {
        parts[i] = graph.make(Opcode::interleave, parts[i], parts[i + distance], 2 * distance);
      }
    }
    return parts[0];
  }

  /// Outside the scratch, each place is stored once.
  void store(TracedPointer at, Value value, int lanes) {
    for (int i = 0; i < lanes; ++i) cell(at + i) = {value, lanes == 1 ? -1 : i, true};
    if (at.array != riccati_scratch) stores_.push_back({value, {at.array, at.offset}, lanes > 1});
  }

  /// Rows of vectors were made in an order that hides latency. Single numbers are short of
  /// registers.
  [[nodiscard]] std::vector<Instruction> instructions(int lanes) const {
    return schedule(loads_, stores_, {.as_made = lanes > 1});
  }

 private:
  struct Cell {
    Value value;
    int lane = -1;  ///< of `value`, or -1 if that is the number itself
    bool written = false;
  };

  Cell& cell(TracedPointer at) {
    std::vector<Cell>& array = cells_.at(at.array);
    if (at.offset >= std::ssize(array)) array.resize(at.offset + 1);
    return array[at.offset];
  }

  Value read(TracedPointer at, bool wide) {
    const Value variable = graph.variable(wide);
    loads_[variable.id] = {at.array, at.offset};
    return variable;
  }

  std::array<std::vector<Cell>, riccati_arrays> cells_;
  std::map<std::pair<int, int>, Value> vectors_;
  Loads loads_;
  std::vector<Store> stores_;
};

/// The Machine of solve/riccati.hpp that records.
template <int Lanes>
struct Tracer {
  using Scalar = Value;
  using Vector = Value;
  using Pointer = TracedPointer;
  static constexpr int lanes = Lanes;

  [[nodiscard]] Value scalar(double value) const { return memory->graph.constant(value); }
  [[nodiscard]] Value vector(double value) const { return scalar(value); }
  [[nodiscard]] Value get(Pointer at) const { return memory->get(at); }
  [[nodiscard]] Value load(Pointer at) const { return memory->load(at, lanes); }
  void put(Pointer at, Value value) const { memory->store(at, value, 1); }
  void store(Pointer at, Value value) const { memory->store(at, value, lanes); }
  [[nodiscard]] Value exceeds(Value a, Value b) const { return truth(less(b, a)); }

  [[nodiscard]] std::array<Value, lanes> transpose(std::array<Value, lanes> rows) const {
    for (int distance = 1; distance < lanes; distance *= 2) {
      const auto before = rows;
      for (int i = 0; i < lanes; ++i) {
        rows[i] =
            memory->graph.make(Opcode::interleave, before[i & ~distance], before[i | distance],
                               2 * distance + ((i & distance) != 0 ? 1 : 0));
      }
    }
    return rows;
  }

  TracedMemory* memory;
};

RiccatiCode without_steps(const RiccatiStructure& structure, int lanes) {
  RiccatiCode code{
      {structure.states, structure.controls, (structure.states + lanes - 1) / lanes * lanes},
      std::vector<int>(structure.states + structure.controls + 1)};
  std::vector<int>& starts = code.column_starts;
  for (const Entry& entry : structure.jacobian) ++starts[entry.column + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return code;
}

template <int Lanes>
RiccatiCode traced(const RiccatiStructure& structure) {
  RiccatiCode code = without_steps(structure, Lanes == 1 ? 1 : widest);
  const solve::RiccatiShape shape{
      code.layout,
      {static_cast<int>(structure.jacobian.size()), structure.jacobian.data()},
      code.column_starts.data(),
      {static_cast<int>(structure.hessian.size()), structure.hessian.data()}};
  using Step = solve::RiccatiStep<Tracer<Lanes>>;
  std::array<TracedPointer, riccati_arrays> arrays;
  for (int i = 0; i < riccati_arrays; ++i) arrays.at(i).array = i;
  for (const auto part : {&Step::factorise, &Step::backward, &Step::forward}) {
    TracedMemory memory;
    for (int e = 0; e < std::ssize(structure.constants); ++e) {
      const std::optional<double> value = structure.constants[e];
      if (value) memory.assume({riccati_jacobian, e * block_steps}, *value);
    }
    const TracedPointer next_value{riccati_factors, code.layout.size()};
    for (int i = 0; Lanes == 1 && i < structure.states; ++i) {
      for (int j = 0; j < i; ++j) {
        memory.assume_equal(next_value + (j * code.layout.width + i),
                            next_value + (i * code.layout.width + j));
      }
    }
    (Step({&memory}, shape, arrays.data()).*part)();
    code.steps.push_back({memory.instructions(Lanes), Lanes});
  }
  return code;
}

}  // namespace

RiccatiCode blocked_riccati(const RiccatiStructure& structure, int lanes) {
  RiccatiCode code = without_steps(structure, lanes);
  code.scratch = solve::RiccatiShape{code.layout}.scratch(lanes);
  return code;
}

RiccatiCode trace_riccati(const RiccatiStructure& structure, int lanes) {
  // Measured by `./run bench solver`. Few products are quickest as single numbers in registers, and
  // straight-line code for many takes long to make, and is no quicker than loops.
  constexpr int most_single = 250;
  constexpr int most_traced = 30'000;
  const long variables = structure.states + structure.controls;
  const long products = std::ssize(structure.jacobian) * structure.states +
                        structure.controls * variables * variables / 4;
  constexpr int most_without_vectors = 1500;  // more would take over 32 kB of flash
  if (products > (lanes == 1 ? most_without_vectors : most_traced))
    return blocked_riccati(structure, lanes == 1 ? solve::scalar_lanes : block_steps);
  if (products <= most_single || lanes == 1) return traced<1>(structure);
  return lanes == 2 ? traced<2>(structure) : traced<widest>(structure);
}

}  // namespace etude::compile
