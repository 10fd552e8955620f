// Includes EIGENLIFT_HEADER, which defines one of Eigen's solver classes, and puts our `compute` in the place of its
// own.
//
// A specialization cannot do that. It would hide Eigen's code, which small matrices need, and each file would have to
// instantiate it for every scalar. So two macros hold while the header is read:
//
// - `compute(const …)`, a declaration or definition, becomes `compute_in_eigen(const …)`. Calls are left as they are.
// - `protected`, which the class says once, first declares EIGENLIFT_MEMBERS. Those write `T const&` to keep their
// name.
//
// The class keeps its name, its data and the signature of `compute`. So in a program of which only some files are
// hooked, objects pass between them, and each function is right whichever file's copy the linker keeps.

// NOLINTBEGIN(bugprone-macro-parentheses, clang-diagnostic-keyword-macro)
#include <Eigen/src/Core/util/DisableStupidWarnings.h>

#pragma push_macro("protected")
#pragma push_macro("compute")
#undef protected
#undef compute

#define EIGENLIFT_STARTS_WITH_const , compute_in_eigen,
#define EIGENLIFT_SECOND(first, second, ...) second
#define EIGENLIFT_EXPANDED(...) EIGENLIFT_SECOND(__VA_ARGS__)
#define EIGENLIFT_NAME(name, first, ...) EIGENLIFT_EXPANDED(EIGENLIFT_STARTS_WITH_##first, name, )

#ifdef EIGENLIFT_HOOKS_COMPUTE_IMPL  // Where all of a class's ways in lead to that instead.
#define compute_impl(...) EIGENLIFT_NAME(compute_impl, __VA_ARGS__, )(__VA_ARGS__)
#else
#define compute(...) EIGENLIFT_NAME(compute, __VA_ARGS__, )(__VA_ARGS__)
#endif

#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif
#define protected   \
 public:            \
  EIGENLIFT_MEMBERS \
 protected
#ifdef __clang__
#pragma clang diagnostic pop
#endif

#include EIGENLIFT_HEADER

#undef protected
#undef compute
#undef compute_impl
#pragma pop_macro("compute")
#pragma pop_macro("protected")
#undef EIGENLIFT_NAME
#undef EIGENLIFT_EXPANDED
#undef EIGENLIFT_SECOND
#undef EIGENLIFT_STARTS_WITH_const
#undef EIGENLIFT_MEMBERS
#undef EIGENLIFT_HEADER

#include <Eigen/src/Core/util/ReenableStupidWarnings.h>
// NOLINTEND(bugprone-macro-parentheses, clang-diagnostic-keyword-macro)
