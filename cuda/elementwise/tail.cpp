// A tail keeps the program's steps, their order and their roundings: a shift that is merged with a scale no longer
// cancels, and a scale that is moved past a sum no longer keeps it in range. Only the scalings just before an
// exponential are merged, and no shift follows that.
#include "cuda/elementwise/tail.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "src/ops/exponential.hpp"

namespace eigenlift::detail::gpu {
namespace {

/// A step's operand if it suits a Tail, or null.
template <class T>
const T* vector_of(const Step& step) {
  const bool suits = step.source == Source::memory && step.stored == scalar_type<T> && step.strides.row == 1 &&
                     step.strides.col == 0 && reinterpret_cast<std::uintptr_t>(step.data) % 16 == 0;
  return suits ? static_cast<const T*>(step.data) : nullptr;
}

/// A program's step, which is a change of sign, a tail's step, or the one and then the other.
template <class T>
struct Translation {
  bool negates;
  std::optional<TailStep<T>> step;
};

template <class T>
std::optional<Translation<T>> translate(const Step& step) {
  using Own = TailStep<T>;
  if (step.type != scalar_type<T>) return std::nullopt;
  if (step.op == Op::negate) return Translation<T>{true, std::nullopt};
  if (step.op == Op::exp) return Translation<T>{false, Own{Own::exponential, 1}};

  const bool shifts = step.op == Op::add || step.op == Op::subtract;
  const bool negates = step.op == Op::subtract && step.swapped;
  const T sign = step.op == Op::subtract && !step.swapped ? -1 : 1;
  if (shifts && vector_of<T>(step) != nullptr)
    return Translation<T>{negates, Own{Own::addition, sign, 0, vector_of<T>(step)}};
  if (step.source != Source::constant) return std::nullopt;

  T c = 0;
  std::memcpy(&c, step.constant, sizeof(c));
  if (shifts) return Translation<T>{negates, Own{Own::affine, 1, sign * c}};
  if (step.op == Op::multiply) return Translation<T>{false, Own{Own::affine, c}};
  if (step.op == Op::divide && !step.swapped && division_by(c)) return Translation<T>{false, division_by(c)};
  return std::nullopt;
}

template <class T>
bool is_scaling(const TailStep<T>& step) {
  return step.kind == TailStep<T>::quotient || (step.kind == TailStep<T>::affine && step.b == 0);
}

/// The first of the steps before `end` that a tail can take.
template <class T>
int first_to_take(const Pass& pass, int end) {
  bool takes_exponential = pass.reduction == Reduction::sum;
  int first = end;
  for (int room = Tail<T>::most_steps - 1; first > 1 && room > 0; --first) {  // One is kept for a last change of sign.
    const auto translation = translate<T>(pass.steps[first - 1]);
    if (!translation) break;
    const auto& step = translation->step;
    if (!step) continue;
    if (step->kind == TailStep<T>::exponential && !takes_exponential) break;
    takes_exponential = takes_exponential && is_scaling(*step);
    --room;
  }
  return first;
}

/// Removes the scalings at the end of a tail, and returns their product. Within these bounds, a value that would have
/// left the range between two of them has the same exponential either way.
template <class T>
double merge_scalings(Tail<T>& tail) {
  double product = 1;
  for (; tail.size > 0 && is_scaling(tail.steps[tail.size - 1]); --tail.size) {
    const TailStep<T>& step = tail.steps[tail.size - 1];
    const double merged = product * (double{step.a} + step.b);
    if (!(std::abs(merged) >= 0x1p-40 && std::abs(merged) <= 0x1p40)) break;
    product = merged;
  }
  return product;
}

/// Appends a step, whose operand is `sign` times the tail's value so far. Returns the sign that its result needs.
template <class T>
T append(Tail<T>& tail, TailStep<T> step, T sign) {
  if (step.kind == TailStep<T>::exponential) {
    constexpr double per_unit = std::is_same_v<T, float> ? elementary::log4_of_e : 1;
    step.a = static_cast<T>(merge_scalings(tail) * per_unit);
  }
  step.a *= sign;
  if (step.kind == TailStep<T>::quotient) step.b *= sign;
  tail.steps[tail.size++] = step;
  return step.kind == TailStep<T>::addition ? sign : 1;
}

}  // namespace

/// The two parts have one sign, so that an infinity stays one.
template <class T>
std::optional<TailStep<T>> division_by(T divisor) {
  T high = 1 / divisor;
  if (std::fma(-high, divisor, T(1)) < 0) high = std::nextafter(high, T(0));
  const T low = std::fma(-high, divisor, T(1)) / divisor;
  if (!std::isnormal(high) || !std::isnormal(low)) return std::nullopt;
  return TailStep<T>{TailStep<T>::quotient, high, low};
}

template <class T>
Tail<T>::Tail(const Pass& pass) : first(pass.size) {
  if (pass.type != scalar_type<T> || (pass.reduction != Reduction::sum && pass.reduction != Reduction::logsumexp))
    return;
  sums = pass.reduction == Reduction::sum;
  const Step& last = pass.steps[pass.size - 1];
  if (sums && last.op == Op::multiply && last.type == pass.type) weights = vector_of<T>(last);
  const int end = pass.size - (weights != nullptr ? 1 : 0);
  first = first_to_take<T>(pass, end);

  T sign = 1;
  for (int s = first; s < end; ++s) {
    const auto [negates, step] = translate<T>(pass.steps[s]).value_or(Translation<T>{});
    if (negates) sign = -sign;
    if (step) sign = append(*this, *step, sign);
  }
  if (sign < 0) append(*this, {TailStep<T>::affine, 1}, sign);
  exponential = size > 0 && steps[size - 1].kind == TailStep<T>::exponential;
  if (exponential) factor = steps[--size].a;
}

template <class T>
bool Tail<T>::adds_vectors() const {
  return std::any_of(steps, steps + size, [](const TailStep<T>& step) { return step.vector != nullptr; });
}

template std::optional<TailStep<float>> division_by(float);
template std::optional<TailStep<double>> division_by(double);
template struct Tail<float>;
template struct Tail<double>;

}  // namespace eigenlift::detail::gpu
