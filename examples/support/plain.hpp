// What one would write without eigenlift.
#pragma once

#include <Eigen/Core>

/// The squared euclidean distances between the rows of X and of Y, by a loop that Eigen vectorizes.
template <class Matrix>
Matrix plain_squared_distances(const Matrix& X, const Matrix& Y) {
  Matrix squares = Matrix::Zero(X.rows(), Y.rows());
  for (Eigen::Index j = 0; j < Y.rows(); ++j) {
    for (Eigen::Index k = 0; k < X.cols(); ++k) squares.col(j).array() += (X.col(k).array() - Y(j, k)).square();
  }
  return squares;
}
