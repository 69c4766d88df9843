// Copies to and from the host, and memory that is shared through DLPack.

#include "Casters.h"

#include <nanobind/ndarray.h>

#include <algorithm>

namespace mlir_fuse::python {

template <typename Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// nanobind has no names for DLPack's codes of 8-bit floats.
static int getDlpackCode(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  switch (dtype) {
  case DType::F8E4M3FN:
    return 10;
  case DType::F8E4M3FNUZ:
    return 11;
  case DType::F8E5M2:
    return 12;
  case DType::F8E5M2FNUZ:
    return 13;
  default:
    return static_cast<int>(dtype == DType::I1     ? Code::Bool
                            : dtype == DType::BF16 ? Code::Bfloat
                            : isFloat(dtype)       ? Code::Float
                            : isUnsigned(dtype)    ? Code::UInt
                                                   : Code::Int);
  }
}

static nb::dlpack::dtype toDlpack(DType dtype) {
  return {static_cast<uint8_t>(getDlpackCode(dtype)),
          static_cast<uint8_t>(getBitWidth(dtype)), 1};
}

static DType fromDlpack(nb::dlpack::dtype foreign) {
  for (int i = 0; i < kDTypeCount; ++i)
    if (auto dtype = static_cast<DType>(i); toDlpack(dtype) == foreign)
      return dtype;
  raise({ErrorCode::InvalidArgument,
         "no element type is DLPack's of code " + std::to_string(foreign.code) +
             " and " + std::to_string(foreign.bits) + " bits"});
}

static void checkLength(DType dtype, Integers shape, size_t length) {
  size_t bits = getBitWidth(dtype);
  for (int64_t extent : shape)
    bits *= extent;
  if ((bits + 7) / 8 != length)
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

namespace {
/// The start of DLManagedTensorVersioned, whose flags nanobind does not expose.
struct VersionedHeader {
  static constexpr uint64_t kReadOnly = 1, kIsCopied = 2, kIsPadded = 4;

  /// Null for a capsule from before version 1, which has no flags.
  static VersionedHeader *find(nb::handle capsule) {
    const char *name = "dltensor_versioned";
    return PyCapsule_IsValid(capsule.ptr(), name)
               ? static_cast<VersionedHeader *>(
                     PyCapsule_GetPointer(capsule.ptr(), name))
               : nullptr;
  }

  uint32_t major, minor;
  void *context, *deleter;
  uint64_t flags;
};
} // namespace

static Tensor borrow(const Device &device, nb::handle capsule) {
  // As in NumPy, memory is read-only unless its capsule can say that it is not.
  const VersionedHeader *header = VersionedHeader::find(capsule);
  bool readOnly = !header || header->flags & VersionedHeader::kReadOnly;
  if (header && header->flags & VersionedHeader::kIsPadded)
    throw nb::buffer_error("expected 4-bit elements to be packed");
  nb::ndarray<nb::ro> array;
  if (!nb::try_cast(capsule, array))
    throw nb::buffer_error("expected a DLPack capsule that has not been used");
  const int64_t *strides = array.stride_ptr();
  return checked(Tensor::borrow(device, fromDlpack(array.dtype()),
                                {array.shape_ptr(), array.ndim()},
                                {.data = const_cast<void *>(array.data()),
                                 .strides = {strides, strides + array.ndim()},
                                 .owner = holdArray(array),
                                 .readOnly = readOnly}));
}

/// Writing one element of a broadcast would change others.
static bool isWritable(const SharedMemory &memory, Integers shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (memory.strides[axis] == 0 && shape[axis] > 1 &&
        !std::ranges::count(shape, 0))
      return false;
  return !memory.readOnly;
}

/// A capsule. `isCopied` says that `x` was made for it.
static nb::object share(Tensor x, uintptr_t stream, int deviceType,
                        bool isVersioned, bool mayCopy, bool isCopied) {
  auto shareValue = [&](const Tensor &value) {
    return unwrap(withoutGil(
        [&] { return value.share(reinterpret_cast<void *>(stream)); }));
  };
  SharedMemory memory = shareValue(x);
  bool needsFlag = !isVersioned && !isWritable(memory, x.getShape());
  if (needsFlag && !mayCopy)
    throw nb::buffer_error(
        "DLPack before version 1 cannot say that memory is read-only");
  // PyTorch ends the process on a negative stride.
  bool isReversed = std::ranges::any_of(memory.strides,
                                        [](int64_t step) { return step < 0; });
  if (mayCopy && (needsFlag || isReversed)) {
    memory = shareValue(copy(x));
    isCopied = true;
  }
  using Owner = std::shared_ptr<void>;
  nb::capsule owner(
      new Owner(std::move(memory.owner)),
      [](void *held) noexcept { delete static_cast<Owner *>(held); });
  std::vector<size_t> shape(x.getShape().begin(), x.getShape().end());
  nb::ndarray<nb::array_api> array(
      memory.data, shape.size(), shape.data(), owner, memory.strides.data(),
      toDlpack(x.getDType()), deviceType, x.getDevice().getInfo().ordinal);
  nb::object capsule = nb::cast(array).attr("__dlpack__")(
      nb::arg("max_version") = nb::make_tuple(isVersioned ? 1 : 0, 0));
  if (VersionedHeader *header = VersionedHeader::find(capsule))
    header->flags =
        (isWritable(memory, x.getShape()) ? 0 : VersionedHeader::kReadOnly) |
        (isCopied ? VersionedHeader::kIsCopied : 0);
  return capsule;
}

void bindExchange(nb::module_ &module) {
  module.def("from_host", fromHost)
      .def("read", read)
      .def("borrow", borrow)
      .def("share", share);
}

} // namespace mlir_fuse::python
