#include "src/dense/qr.hpp"

#include <algorithm>
#include <utility>

#include "src/dense/backend.hpp"
#include "src/dense/probes.hpp"
#include "src/runtime/tiles.hpp"

namespace eigenlift::detail::dense {
namespace {

constexpr const char* qr_purpose = "QR's workspace";

View as_blocks(const View& stacked, Index blocks) { return stacked.unstacked(blocks, stacked.rows / blocks); }

using detail::rows_of;
Array rows_of(const Array& a, Index first, Index count) { return a.showing(detail::rows_of(a, first, count)); }

}  // namespace

Array checked_qr(const char* function, const Array& a, Index blocks, const std::function<void()>& reload) {
  Device& device = a.device();
  const View members = as_blocks(a, blocks);
  Array scales = allocate(device, a.type, std::min(members.rows, a.cols), 1, "the reflectors' scales", blocks);
  const auto succeeds = [&] {
    device.linalg().qr(members, scales);
    // Eigen skips a reflector whose squares would underflow, so only a GPU's need the test.
    for (Index k = 0; k < blocks && device.address_space != Device::host; ++k) {
      if (!has_unitary_reflectors(a.showing(members.member(k)), scales.member(k))) return false;
    }
    return true;
  };
  if (succeeds()) return scales;
  reload();
  device.linalg().probes().dither(a, Dither::relative);
  if (succeeds()) return scales;

  count_host_fallback(function, a.rows, a.cols);
  reload();
  const Array on_host = copy_across(a, device_in(Device::host));
  const Array host_scales = checked_qr(function, on_host, blocks, reload);
  const auto flat = [](const View& batch) { return View{batch.data, batch.type, batch.size(), 1}; };
  device.upload(on_host, a);
  device.upload(flat(host_scales), flat(scales));
  device.counters->add_upload(a.bytes() + scales.bytes());
  return scales;
}

TallQr::TallQr(const char* function, ScalarType type, const Array& a, const std::function<void()>& reload,
               const std::optional<Array>& sides)
    : r_(a), sides_(sides.value_or(Array())) {
  shorten(function, type, reload, !sides);
  while (r_.rows > r_.cols) shorten(function, type, nullptr, !sides);
}

void TallQr::shorten(const char* function, ScalarType type, const std::function<void()>& reload, bool keeps_q) {
  Device& device = r_.device();
  const Array a = r_;
  const Array b = sides_;
  const Index k = a.cols;
  const Index height = std::max(device.linalg().qr_leaf_rows(), 8 * k);
  const Index leaves = std::max<Index>(1, a.rows / height);  // The last takes the rows that are left over.
  const bool in_place = leaves == 1 && type == a.type && reload;
  if (leaves > 1) {
    r_ = allocate(device, type, leaves * k, k, qr_purpose);
    sides_ = allocate(device, type, leaves * k, b.cols, qr_purpose);
  }

  // A panel is copied, so it is a small part of the matrix.
  constexpr Index panel_coefficients = Index{1} << 20;
  const Index most = std::max<Index>(1, std::min(leaves / 8, panel_coefficients / (height * (k + b.cols))));
  std::vector<Panel>& panels = levels_.emplace_back();
  for (Index leaf = 0, count = 0; leaf < leaves; leaf += count) {
    count = std::clamp<Index>(leaves - 1 - leaf, 1, most);
    const Index first = leaf * height;
    const Index rows = leaf + 1 == leaves ? a.rows - first : count * height;
    const Array reflectors = in_place ? a : converted_copy(type, rows_of(a, first, rows));
    const auto load = [&] { in_place ? reload() : convert_into(rows_of(a, first, rows), reflectors); };
    const Array scales = checked_qr(function, reflectors, count, load);
    if (keeps_q) panels.push_back({first, leaf, reflectors, scales});

    const Array part = in_place || b.empty() ? b : converted_copy(type, rows_of(b, first, rows));
    if (!part.empty()) device.linalg().apply_q(as_blocks(reflectors, count), scales, true, as_blocks(part, count));
    if (leaves == 1) {
      r_ = rows_of(reflectors, 0, k);
      sides_ = rows_of(part, 0, k);
      return;
    }
    copy(device, rows_of(as_blocks(reflectors, count), 0, k), as_blocks(r_, leaves).members(leaf, count));
    copy(device, rows_of(as_blocks(part, count), 0, k), as_blocks(sides_, leaves).members(leaf, count));
  }
  device.elementwise().keep(as_blocks(r_, leaves), Part::upper);
}

Array TallQr::times_q(Array x) const {
  Device& device = r_.device();
  const Index k = r_.cols;
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
    Array taller =
        allocate(device, x.type, level->back().first_row + level->back().reflectors.rows, x.cols, qr_purpose);
    for (const Panel& panel : *level) {
      const Index count = panel.scales.count;
      const Array part = allocate(device, x.type, panel.reflectors.rows, x.cols, qr_purpose);
      fill(device, part, {});
      copy(device, as_blocks(rows_of(x, panel.first_leaf * k, count * k), count),
           rows_of(as_blocks(part, count), 0, k));
      device.linalg().apply_q(as_blocks(panel.reflectors, count), panel.scales, false, as_blocks(part, count));
      copy(device, part, rows_of(taller, panel.first_row, part.rows));
    }
    x = std::move(taller);
  }
  return x;
}

}  // namespace eigenlift::detail::dense
