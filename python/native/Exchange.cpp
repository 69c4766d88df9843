// Copies to and from the host, and memory that is shared through DLPack.

#include "Casters.h"

#include <nanobind/ndarray.h>

#include <algorithm>

namespace mlir_fuse::python {

template <typename Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

static nb::dlpack::dtype toDlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = dtype == DType::I1     ? Code::Bool
              : dtype == DType::BF16 ? Code::Bfloat
              : isFloat(dtype)       ? Code::Float
              : dtype >= DType::U8   ? Code::UInt
                                     : Code::Int;
  return {static_cast<uint8_t>(code),
          static_cast<uint8_t>(8 * getByteWidth(dtype)), 1};
}

static DType fromDlpack(nb::dlpack::dtype foreign) {
  for (int i = 0; i <= static_cast<int>(DType::F64); ++i)
    if (auto dtype = static_cast<DType>(i); toDlpack(dtype) == foreign)
      return dtype;
  raise({ErrorCode::InvalidArgument,
         "no element type is DLPack's of code " + std::to_string(foreign.code) +
             " and " + std::to_string(foreign.bits) + " bits"});
}

static void checkLength(DType dtype, Integers shape, size_t length) {
  size_t bytes = getByteWidth(dtype);
  for (int64_t extent : shape)
    bytes *= extent;
  if (bytes != length)
    throw nb::value_error("the buffer is not as long as the tensor");
}

static Tensor fromHost(const Device &device, DType dtype, Integers shape,
                       const Bytes<const uint8_t> &bytes) {
  checkLength(dtype, shape, bytes.size());
  return checked(withoutGil(
      [&] { return Tensor::fromHost(device, dtype, shape, bytes.data()); }));
}

static void read(Tensor x, const Bytes<uint8_t> &bytes) {
  checkLength(x.getDType(), x.getShape(), bytes.size());
  check(withoutGil([&] { return x.read(bytes.data()); }));
}

static Tensor borrow(const Device &device, const nb::ndarray<nb::ro> &array) {
  const int64_t *strides = array.stride_ptr();
  return checked(Tensor::borrow(
      device, fromDlpack(array.dtype()), {array.shape_ptr(), array.ndim()},
      {const_cast<void *>(array.data()),
       {strides, strides + array.ndim()},
       std::make_shared<nb::ndarray<nb::ro>>(array)}));
}

static nb::ndarray<nb::array_api> share(Tensor x, uintptr_t stream,
                                        int deviceType, bool mayCopy) {
  auto shareValue = [&](const Tensor &value) {
    return unwrap(withoutGil(
        [&] { return value.share(reinterpret_cast<void *>(stream)); }));
  };
  SharedMemory memory = shareValue(x);
  // PyTorch ends the process on a negative stride.
  if (mayCopy && std::ranges::any_of(memory.strides,
                                     [](int64_t step) { return step < 0; }))
    memory = shareValue(copy(x));
  using Owner = std::shared_ptr<void>;
  nb::capsule owner(
      new Owner(std::move(memory.owner)),
      [](void *held) noexcept { delete static_cast<Owner *>(held); });
  std::vector<size_t> shape(x.getShape().begin(), x.getShape().end());
  return {memory.data,
          shape.size(),
          shape.data(),
          owner,
          memory.strides.data(),
          toDlpack(x.getDType()),
          deviceType,
          x.getDevice().getInfo().ordinal};
}

void bindExchange(nb::module_ &module) {
  module.def("from_host", fromHost)
      .def("read", read)
      .def("borrow", borrow)
      .def("share", share);
}

} // namespace mlir_fuse::python
