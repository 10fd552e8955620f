// Coefficient-wise programs on real numbers.
#include "src/cpu/piece.hpp"

namespace eigenlift::detail::cpu::EIGENLIFT_ISA {
namespace {
struct ThisInstructionSet;
}  // namespace

void evaluate(const Piece& piece) { PieceEvaluator<Lanes<TypeSet::reals, ThisInstructionSet>>(piece).run(); }

}  // namespace eigenlift::detail::cpu::EIGENLIFT_ISA
