#include "cuda/search/select/search.cuh"

namespace eigenlift::detail::gpu {

template SearchShape search_shape<double>(const Stream&, const NeighborJob&);
template void search<double>(const Stream&, const NeighborJob&, const SearchPlan&);

}  // namespace eigenlift::detail::gpu
