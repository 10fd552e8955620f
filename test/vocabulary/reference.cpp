// A walk through Eigen's quick reference.
#include <vector>

#include "test/vocabulary/lines.hpp"

using namespace test;
using Eigen::Lower;
using Eigen::seq;
using Eigen::Upper;

namespace {

struct Moment {
  double sum = 0;
  void init(double value, Index i, Index j) { (*this)(value, i, j); }
  void operator()(double value, Index i, Index j) { sum += value * static_cast<double>(1 + i + 7 * j); }
};

}  // namespace

// clang-format off
TEST_CASE(making) {
  ON_DEVICE("Making", "Zero Ones Constant Identity Unit UnitX LinSpaced",
            SHOW(Matrix::Zero(2, 3), Vector::Ones(2), Matrix3::Constant(2), Matrix3::Identity(), Vector::Unit(4, 1),
                 Vector3::UnitX(), Vector3::UnitY(), Vector::LinSpaced(7, -2, 1), Vector::LinSpaced(1, 2, 3), Vector3::LinSpaced(1, 5),
                 Integers::LinSpaced(4, 0, 10), Integers::LinSpaced(7, 3, 1), Integers::LinSpaced(8, -1, 2)));
  ON_DEVICE("Making", "Random",
            SHOW(Matrix::Random(9, 9).cwiseAbs().maxCoeff() <= 1, Vector3::Random().size(), a.setRandom() != b.setRandom()));
  ON_DEVICE("Making", "setZero fill",
            a.setZero(2, 3); b.row(1).fill(3); u.setLinSpaced(5, 0, 1); v.tail(3).setLinSpaced(1, 2); s.setIdentity();
            x = 2; SHOW(a, b, u, v, s, x, tall.setOnes(), Vector().setUnit(3, 2)));
  ON_DEVICE("Making", "{{1,2},{3,4}} <<",
            Matrix c(4, 7); c << a, tall; Matrix3 d; d << 1, 2, 3, 4, 5, 6, 7, 8, 9; const double three[] = {7, 8, 9};
            SHOW(c, d, Matrix{{1, 2}, {3, 4}}, Vector3(1, 2, 3), Vector3{4, 5, 6}, Vector3(three)));
  ON_DEVICE("Making", "resize resizeLike conservativeResize conservativeResizeLike",
            a.resize(2, 8); b.conservativeResize(3, 2); s.conservativeResizeLike(Matrix::Ones(5, 3));
            u.resizeLike(tall.row(0)); SHOW(a, b, s, u.size()));
  ON_DEVICE("Making", "eval noalias swap cast",
            a.swap(b); tall.col(0).swap(tall.col(2)); u.swap(b.col(1));
            s.noalias() += a * b; SHOW(a, b, s, tall, u, (a + b).eval(), y.template cast<int>() / 2));
}

TEST_CASE(arithmetic) {
  ON_DEVICE("Arithmetic", "+ - * / == !=",
            a += b; b *= 2; s *= a; SHOW(a - b, -a / 2, a * u, u.transpose() * a, u * v.transpose(), s, a == a, a != b));
  ON_DEVICE("Arithmetic", "cwiseProduct cwiseQuotient cwiseMin cwiseMax cwiseEqual",
            SHOW(a.cwiseProduct(b), a.cwiseQuotient(b), a.cwiseMin(b), a.cwiseMax(0), a.cwiseEqual(a), a.cwiseNotEqual(b)));
  ON_DEVICE("Arithmetic", "cwiseAbs cwiseAbs2 cwiseSqrt cwiseInverse cwiseSign real imag conjugate",
            SHOW(a.cwiseAbs().cwiseSqrt(), a.cwiseAbs2(), a.cwiseInverse(), a.cwiseSign(), a.real(), a.conjugate()));
  ON_DEVICE("Arrays", "+ - * / < == && ! min max select",
            SHOW(x * y + 1, 2 / x - y, x.min(y).max(0.1), (x < y && !(y >= 2)).select(x, y), x == y));
  ON_DEVICE("Arrays", "abs abs2 square cube inverse sqrt rsqrt pow",
            SHOW(y.abs(), y.abs2(), y.square(), y.cube(), y.inverse(), x.sqrt(), x.rsqrt(), x.pow(y), x.pow(1.5)));
  ON_DEVICE("Arrays", "exp expm1 log log1p log2 log10 logistic",
            SHOW(y.exp(), y.expm1(), x.log(), x.log1p(), x.log2(), x.log10(), y.logistic()));
  ON_DEVICE("Arrays", "sin cos tan asin acos atan sinh cosh tanh",
            SHOW(y.sin(), y.cos(), y.tan(), x.asin(), x.acos(), y.atan(), y.sinh(), y.cosh(), y.tanh()));
  ON_DEVICE("Arrays", "floor ceil round sign isNaN isInf isFinite",
            y = (y < -2).select(y / 0.0, y.sqrt());
            SHOW(y.isNaN(), y.isInf(), y.isFinite(), y.floor(), y.ceil(), (5 * x).round(), (x - 0.5).sign()));
  ON_DEVICE("Arrays", "Eigen::exp(x)",
            SHOW(Eigen::exp(x).sum(), abs(y), Eigen::pow(x, 2.0), pow(x, y), pow(2.0, y), Eigen::inverse(x), isnan(x)));
  ON_HOST("Arrays", "unaryExpr binaryExpr",
          SHOW(x.unaryExpr([](double z) { return z + 1; }), x.binaryExpr(y, [](double p, double q) { return p * q; })));
  ON_HOST("Arrays", "asinh acosh atanh rint arg", SHOW(x.asinh(), (x + 1).acosh(), x.atanh(), y.rint(), y.arg()));
}

TEST_CASE(reductions) {
  ON_DEVICE("Reductions", "sum prod mean minCoeff maxCoeff trace dot",
            Index i = 0; Index j = 0; SHOW(a.sum(), tall.prod(), a.mean(), a.minCoeff(&i, &j), a.maxCoeff(), a.trace(), u.dot(v));
            SHOW(i, j, Integers::LinSpaced(5, 1, 5).prod(), Integers::LinSpaced(5, -9, -1).maxCoeff()));
  ON_DEVICE("Reductions", "norm squaredNorm lpNorm stableNorm",
            SHOW(a.norm(), a.squaredNorm(), a.template lpNorm<1>(), a.template lpNorm<3>(),
                 a.template lpNorm<Eigen::Infinity>(), (1e200 * u).stableNorm(), u.blueNorm()));
  ON_DEVICE("Reductions", "all any count allFinite hasNaN isApprox isZero",
            SHOW((y > 0).all(), (y > 0).any(), (y > 0).count(), a.allFinite(), a.hasNaN(), y.sqrt().hasNaN(),
                 a.isApprox(b), a.isApprox(a + 1e-14 * b), a.isApprox(b, 9), a.isZero(), (1e-14 * a).isZero()));
  ON_HOST("Reductions", "redux visit isIdentity isOnes isDiagonal isUnitary",
          Moment moment; a.visit(moment);
          SHOW(a.redux([](double p, double q) { return p + q; }), moment.sum, a.isIdentity(), a.isOnes(), a.isDiagonal(), a.isUnitary()));
  ON_DEVICE("`rowwise()`, `colwise()`", "sum prod mean minCoeff maxCoeff",
            SHOW(tall.rowwise().sum(), tall.rowwise().prod(), tall.colwise().prod(), tall.colwise().mean(),
                 tall.rowwise().minCoeff(), y.template cast<int>().colwise().maxCoeff(), y.template cast<int>().rowwise().sum()));
  ON_DEVICE("`rowwise()`, `colwise()`", "norm squaredNorm lpNorm all any count",
            SHOW(a.colwise().norm(), a.rowwise().squaredNorm(), a.colwise().template lpNorm<1>(), a.rowwise().template lpNorm<3>(),
                 a.rowwise().template lpNorm<Eigen::Infinity>(), (y > -3).rowwise().all(), (y > 2).colwise().any(),
                 (y > 0).colwise().count()));
  ON_DEVICE("`rowwise()`, `colwise()`", "+ - * / replicate reverse",
            a.colwise() -= u; b.rowwise().reverseInPlace();
            SHOW(a, b, x.colwise() / u.array(), u.rowwise().replicate(2), tall.colwise().reverse()));
  ON_DEVICE("`rowwise()`, `colwise()`", "normalize normalized cross homogeneous hnormalized",
            a.rowwise().normalize(); const auto points = tall.template leftCols<3>();
            SHOW(a, tall.colwise().normalized(), points.rowwise().cross(Vector3(1, 2, 3)), tall.colwise().homogeneous(),
                 tall.rowwise().homogeneous(), tall.colwise().hnormalized(), tall.rowwise().hnormalized()));
}

TEST_CASE(views) {
  ON_DEVICE("Views, to read and write", "block row col topRows leftCols topLeftCorner head segment tail",
            a.block(1, 1, 2, 2) = b.template topLeftCorner<2, 2>(); a.row(0) += b.col(1).transpose(); u.head(2) = v.tail(2);
            SHOW(a, u, b.topRows(1), b.leftCols(2), v.segment(1, 2)));
  ON_DEVICE("Views, to read and write", "diagonal transpose array matrix",
            a.diagonal(1).setOnes(); b.transpose() = s * a; x.matrix() += tall; SHOW(a, b, x, a.adjoint()));
  ON_DEVICE("Views, to read and write", "G(seq(i,j),all)",
            a(seq(1, last), all) = b(Eigen::seqN(0, 3), all); b(last, seq(0, 1)) *= 2; SHOW(a, b, u(seq(1, last - 1))));
  ON_DEVICE("Views, to read and write", "Ref Map",
            Eigen::Ref<Vector> column = a.col(1); column *= 2; double memory[4] = {1, 2, 3, 4};
            Eigen::Map<Matrix>(memory, 2, 2) += Eigen::Ref<const Matrix>(b.topLeftCorner(2, 2)); SHOW(a, Vector::Map(memory, 4)));
  ON_DEVICE("Copies", "G(indices,all) G(all,indices)",
            const std::vector<int> picks{3, 0, 3}; const Integers firsts = Integers::LinSpaced(2, 0, 1);
            SHOW(a(picks, all), a(all, picks), a(firsts, picks), a({2, 1}, 3), a(seq(last, 0, -2), seq(1, 2)), u(picks)));
  ON_DEVICE("Copies", "reshaped reverse replicate",
            b.reshaped(2, 8) = a.reshaped(8, 2).transpose(); v.reverse() += u;
            SHOW(b, v, tall.reshaped(), tall.template reshaped<Eigen::RowMajor>(2, Eigen::AutoSize), tall.reverse(), u.replicate(2, 2)));
  ON_DEVICE("Copies", "real imag",
            typename Types::template Of<std::complex<double>, Eigen::Dynamic, Eigen::Dynamic> z(4, 4);
            z.real() = a; z.imag() = b / 0.0; z.col(1).imag() = u; z.transpose().real() += s; SHOW(z.real(), z.imag()));
  ON_DEVICE("Copies", "transposeInPlace adjointInPlace reverseInPlace",
            tall.transposeInPlace(); a.topLeftCorner(2, 2).transposeInPlace(); b.adjointInPlace(); u.reverseInPlace();
            SHOW(tall, a, b, u));
}

TEST_CASE(structure) {
  ON_DEVICE("Triangles", "asDiagonal", SHOW(u.asDiagonal() * a, a * u.asDiagonal().inverse(), Matrix(u.asDiagonal())));
  ON_DEVICE("Triangles", "triangularView * = += solve",
            a.template triangularView<Upper>() = b; b.template triangularView<Eigen::StrictlyLower>() += s;
            s.template triangularView<Lower>() *= 2; s.template triangularView<Upper>().solveInPlace(v);
            SHOW(a, b, s, v, Vector(a.template triangularView<Lower>() * u), s.template triangularView<Lower>().solve(tall)));
  ON_DEVICE("Triangles", "selfadjointView rankUpdate",
            a.template selfadjointView<Lower>().rankUpdate(tall, 0.5).rankUpdate(wide.row(1)); b.template selfadjointView<Upper>().rankUpdate(u, v, 2);
            SHOW(a, b, a.template selfadjointView<Lower>() * tall));
  ON_DEVICE("Geometry", "normalize normalized cross homogeneous hnormalized",
            u.normalize(); const Vector3 p = v.head(3);
            SHOW(u, a.normalized(), Vector::Zero(2).normalized(), p.cross(Vector3(1, 2, 3)), v.homogeneous(),
                 v.transpose().hnormalized(), v.stableNormalized()));
  ON_DEVICE("Geometry", "Transform*G Quaternion*G",
            const Eigen::Quaterniond turn = Eigen::Quaterniond(1, 2, 3, 4).normalized();
            const Eigen::Affine3d move = Eigen::Translation3d(1, 2, 3) * turn; const Vector3 p = v.head(3);
            SHOW(turn * p, move * p, move * a.template topRows<3>(), move * a.template topRows<4>(),
                 Eigen::Projective3d(move) * a.template topRows<4>()));
  ON_DEVICE("Geometry", "PermutationMatrix*G",
            const Eigen::PermutationMatrix<Eigen::Dynamic> p(Eigen::Vector4i(2, 0, 3, 1));
            const Eigen::Transpositions<Eigen::Dynamic> swaps(Eigen::Vector4i(2, 2, 3, 3));
            SHOW(p * tall, a * p, p.transpose() * u, a * p.inverse(), swaps * tall, a * swaps));
  ON_DEVICE("Geometry", "applyOnTheLeft applyOnTheRight makeHouseholder applyHouseholderOnTheLeft",
            const Eigen::JacobiRotation<double> givens(0.6, 0.8); double room[4];
            double tau = 0; double beta = 0; v.makeHouseholderInPlace(tau, beta); SHOW(v, tau, beta);
            a.applyOnTheLeft(0, 2, givens); a.applyOnTheRight(3, 1, givens); tall.applyOnTheLeft(b); b.applyOnTheRight(tall);
            s.applyHouseholderOnTheLeft(u.tail(3), 0.3, room); s.applyHouseholderOnTheRight(v.tail(3), 0.7, room); SHOW(a, b, tall, s));
}
// clang-format on
