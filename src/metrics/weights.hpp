// The weights of a metric as back ends see them.
#pragma once

namespace eigenlift::detail {

/// A positive weight for each prepared coordinate, in device memory. The pointers are null if there are none.
struct Weights {
  const void* values = nullptr;  ///< In the points' scalar type.
  const double* logs = nullptr;  ///< To base 2.
  double least_log = 0;
  double greatest_log = 0;
  double sum = 0;        ///< Of the values.
  bool clamped = false;  ///< Some values stand in for weights beyond the scalar's normal numbers.
};

}  // namespace eigenlift::detail
