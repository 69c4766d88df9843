// Reads and writes structs as JSON from one description of their fields.
//
// A struct has `template <typename IO> void mapFields(IO &, Struct &)`, which
// calls `io.field(key, member)`, and an enum has `getJsonNames(Enum)`. In
// reading, an absent key keeps the member's default and an unknown key is an
// error.

#ifndef MLIR_FUSE_LIB_EXECUTABLE_JSON_H
#define MLIR_FUSE_LIB_EXECUTABLE_JSON_H

#include "mlir-fuse/Executable/Signature.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace mlir_fuse {

std::span<const std::string_view> getJsonNames(DType);

/// Bytes that are stored after the JSON, which holds their offset and size.
struct Blob {
  std::string &bytes;
};
struct Blobs {
  std::vector<std::string> &list;
};

template <typename T>
concept JsonList = std::same_as<T, std::vector<typename T::value_type>>;

/// Names from a user's IR need not be valid UTF-8.
inline std::string dumpJson(const nlohmann::json &json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class JsonWriter {
public:
  template <typename T>
  std::string write(const T &value) {
    // The description serves both directions, so it cannot be const.
    return dumpJson(toJson(const_cast<T &>(value)));
  }

  template <typename T>
  void field(const char *key, T &&value) {
    (*object)[key] = toJson(value);
  }
  template <typename T>
  void field(const char *key, std::optional<T> &value) {
    if (value)
      field(key, *value);
  }

  static constexpr bool kReads = false;
  std::string blobs;

private:
  template <typename T>
  nlohmann::json toJson(T &value) {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      return getJsonNames(value)[static_cast<size_t>(value)];
    } else if constexpr (std::same_as<T, Blob>) {
      size_t offset = blobs.size();
      blobs += value.bytes;
      return {{"offset", offset}, {"size", value.bytes.size()}};
    } else if constexpr (std::same_as<T, Blobs>) {
      std::vector<Blob> list;
      for (std::string &bytes : value.list)
        list.push_back({bytes});
      return toJson(list);
    } else if constexpr (JsonList<T>) {
      nlohmann::json list = nlohmann::json::array();
      for (auto &element : value)
        list.push_back(toJson(element));
      return list;
    } else {
      nlohmann::json fields = nlohmann::json::object();
      nlohmann::json *outer = std::exchange(object, &fields);
      mapFields(*this, value);
      object = outer;
      return fields;
    }
  }

  nlohmann::json *object = nullptr;
};

class JsonReader {
public:
  explicit JsonReader(std::string_view blobs = {}) : blobs(blobs) {}

  /// An error has `code`, and its message begins with `what`.
  template <typename T>
  Expected<T> read(std::string_view text, ErrorCode code,
                   const std::string &what) {
    T value;
    try {
      nlohmann::json json = nlohmann::json::parse(text);
      fromJson(json, value);
    } catch (const nlohmann::json::exception &error) {
      return Error{code, what + ": not valid JSON: " + error.what()};
    } catch (const Mismatch &mismatch) {
      return Error{code, what + mismatch.path + ": " + mismatch.message};
    }
    return value;
  }

  template <typename T>
  void field(const char *key, T &&value) {
    auto found = object->find(key);
    if (found == object->end())
      return;
    try {
      fromJson(*found, value);
    } catch (Mismatch &mismatch) {
      mismatch.path = std::string(".") + key + mismatch.path;
      throw;
    }
    object->erase(found);
  }

  static constexpr bool kReads = true;

private:
  struct Mismatch {
    std::string message, path;
  };
  struct BlobRange {
    uint64_t offset = 0, size = 0;

    friend void mapFields(JsonReader &io, BlobRange &range) {
      io.field("offset", range.offset);
      io.field("size", range.size);
    }
  };

  static void expect(bool holds, const char *what) {
    if (!holds)
      throw Mismatch{std::string("expected ") + what};
  }

  template <typename T>
  void fromJson(nlohmann::json &json, std::optional<T> &value) {
    if (!json.is_null())
      fromJson(json, value.emplace());
  }

  /// Blobs follow each other, so a small file cannot ask for much memory.
  void fromJson(nlohmann::json &json, Blob &blob) {
    BlobRange range;
    fromJson(json, range);
    expect(range.offset == blobsRead && range.size <= blobs.size() - blobsRead,
           "the next range of the file's data");
    blob.bytes = blobs.substr(range.offset, range.size);
    blobsRead += range.size;
  }

  void fromJson(nlohmann::json &json, Blobs &value) {
    expect(json.is_array(), "a list");
    for (nlohmann::json &element : json) {
      Blob blob{value.list.emplace_back()};
      fromJson(element, blob);
    }
  }

  template <typename T>
  void fromJson(nlohmann::json &json, T &value) {
    if constexpr (std::same_as<T, bool>) {
      expect(json.is_boolean(), "true or false");
      value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      expect(json.is_number_integer(), "an integer");
      expect(json.is_number_unsigned() ? std::in_range<T>(json.get<uint64_t>())
                                       : std::in_range<T>(json.get<int64_t>()),
             "an integer in range");
      value = json.get<T>();
    } else if constexpr (std::same_as<T, std::string>) {
      expect(json.is_string(), "a string");
      value = std::move(json.get_ref<std::string &>());
    } else if constexpr (std::is_enum_v<T>) {
      std::string name;
      fromJson(json, name);
      std::span<const std::string_view> names = getJsonNames(value);
      auto found = std::ranges::find(names, name);
      if (found == names.end())
        throw Mismatch{"unknown name '" + name + "'"};
      value = static_cast<T>(found - names.begin());
    } else if constexpr (JsonList<T>) {
      expect(json.is_array(), "a list");
      for (nlohmann::json &element : json)
        fromJson(element, value.emplace_back());
    } else {
      expect(json.is_object(), "an object");
      nlohmann::json *outer = std::exchange(object, &json);
      mapFields(*this, value);
      object = outer;
      if (!json.empty())
        throw Mismatch{"unknown key '" + json.begin().key() + "'"};
    }
  }

  nlohmann::json *object = nullptr;
  std::string_view blobs;
  uint64_t blobsRead = 0;
};

template <typename IO>
void mapFields(IO &io, TensorType &type) {
  io.field("dtype", type.dtype);
  io.field("shape", type.shape);
}

template <typename IO>
void mapFields(IO &io, Parameter &parameter) {
  mapFields(io, parameter.type);
  io.field("scalar", parameter.scalar);
  io.field("strided", parameter.strided);
  io.field("donated", parameter.donated);
  io.field("written", parameter.written);
}

template <typename IO>
void mapFields(IO &io, Signature &signature) {
  io.field("name", signature.name);
  io.field("arguments", signature.arguments);
  io.field("results", signature.results);
}

} // namespace mlir_fuse

#endif // MLIR_FUSE_LIB_EXECUTABLE_JSON_H
