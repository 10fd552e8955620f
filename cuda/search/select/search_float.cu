#include "cuda/search/select/search.cuh"

namespace eigenlift::detail::gpu {

template SearchShape search_shape<float>(const Stream&, const NeighborJob&);
template void search<float>(const Stream&, const NeighborJob&, const SearchPlan&);

}  // namespace eigenlift::detail::gpu
