// The .fuse format, compile options, and the expressions of a manifest.

#include "Runtime/Evaluate.h"
#include "Support/Testing.h"

#include <bit>
#include <cmath>

namespace mlir_fuse::testing {
namespace {

TEST(Executable, SurvivesARoundTrip) {
  std::string bytes = Builder("cpu").returnMore().write();
  Executable executable = must(readExecutable(bytes));
  EXPECT_EQ(executable.targets[0].kernels[0].code, getKernelCode("cpu"));
  EXPECT_EQ(executable.targets[0].entries[0].faults.at(kNanFault), "met a NaN");
  EXPECT_EQ(executable.constants[0].size(), 12u);
  EXPECT_EQ(writeExecutable(executable), bytes);
}

TEST(Executable, RefusesEveryCutAndEveryFlippedByte) {
  std::string bytes = Builder("sm_90").returnMore().write();
  for (size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_TRUE(fails(readExecutable(bytes.substr(0, i)),
                      ErrorCode::InvalidFile, "truncated"));
    std::string flipped = bytes;
    flipped[i] ^= 1;
    ASSERT_TRUE(
        fails(readExecutable(flipped), ErrorCode::InvalidFile, ".fuse"));
  }
}

TEST(Executable, NamesAnotherVersion) {
  std::string bytes = Builder("sm_90").write();
  bytes[8] = 9;
  EXPECT_TRUE(
      fails(readExecutable(bytes), ErrorCode::InvalidFile,
            "has format version 9, and this build reads versions 1 to 2"));
}

TEST(Executable, ListsHopperCodeOfVersion1UnderItsOwnTarget) {
  Builder builder("sm_90");
  for (std::string target : {"sm_90", "sm_90a"}) {
    builder.program.kernels[0].code = ".version 8.0\n.target " + target + "\n";
    std::string bytes = builder.write();
    ASSERT_EQ(std::exchange(bytes[8], 1), 2);
    EXPECT_EQ(must(readExecutable(bytes)).targets[0].target, target);
  }
}

TEST(Executable, RefusesAManifestThatPointsNowhere) {
  const std::pair<void (*)(Entry &), const char *> flaws[] = {
      {[](Entry &e) { e.expressions[0].value = 1; }, "no such axis"},
      {[](Entry &e) { e.expressions[0].argument = 1; }, "no such argument"},
      {[](Entry &e) { e.expressions[0].bits = 0; }, "width"},
      {[](Entry &e) { e.expressions[0].op = ExprOp::Add; }, "not before it"},
      {[](Entry &e) { e.assertions = {{999}}; }, "no such expression"},
      {[](Entry &e) { e.steps[1].kernel = 1; }, "no such kernel"},
      {[](Entry &e) { e.steps[1].arguments[2].bytes = 3; }, "1, 2, 4 or 8"},
      {[](Entry &e) { e.steps[1].arguments.resize(513, {{}, Builder::x}); },
       "4096"},
      {[](Entry &e) { std::swap(e.steps[0], e.steps[1]); },
       "before it is made"},
      {[](Entry &e) { e.steps[1] = e.steps[0]; }, "made twice"},
      {[](Entry &e) { e.results[0].shape.clear(); }, "rank"},
      {[](Entry &e) { e.results[0].buffer.kind = BufferRef::Kind::Constant; },
       "no such constant"},
      {[](Entry &e) { e.signature.results[0].shape.resize(17); }, "at most 16"},
      {[](Entry &e) { e.steps.push_back({Step::Kind::Loop}); }, "no condition"},
      {[](Entry &e) {
         e.steps.push_back(
             {.kind = Step::Kind::Loop, .condition = 0, .length = 1});
       },
       "reaches past"},
      {[](Entry &e) { e.steps.push_back({Step::Kind::Call}); },
       "no such function"},
      {[](Entry &e) { e.steps.push_back({Step::Kind::Read}); },
       "from one tensor"},
      {[](Entry &e) {
         e.steps.push_back({.kind = Step::Kind::Assign, .sources = e.results});
       },
       "do not fit the targets"},
      {[](Entry &e) {
         e.steps.push_back(
             {.kind = Step::Kind::Assign, .targets = {{.scalar = 0}}});
       },
       "no variable"},
      {[](Entry &e) { e.external = true; }, "an entry is external"},
      {[](Entry &e) { e.wholeProgram = 0; }, "one CPU kernel"}};
  for (auto [damage, text] : flaws) {
    Builder builder("sm_90");
    damage(builder.returnScaled().entry);
    EXPECT_TRUE(
        fails(readExecutable(builder.write()), ErrorCode::InvalidFile, text));
  }
}

TEST(CompileOptions, KeepDefaultsAndNameMistakes) {
  CompileOptions options =
      must(readCompileOptions("\xEF\xBB\xBF{\"fast_math\": "
                              "true,\r\n\"results\": [{}, {\"into\": 2}]}"));
  options = must(readCompileOptions(writeCompileOptions(options)));
  EXPECT_TRUE(options.fusion && options.fastMath);
  EXPECT_EQ(options.results.at(0).into, std::nullopt);
  EXPECT_EQ(options.results.at(1).into, 2);
  for (auto [json, text] :
       {std::pair{R"({"fuson": false})", "options: unknown key 'fuson'"},
        {R"({"arguments": [{"donated": 1}]})",
         "options.arguments.donated: expected true or false"},
        {R"({"results": [{"into": 9223372036854775808}]})", "in range"},
        {"{", "not valid JSON"}})
    EXPECT_TRUE(
        fails(readCompileOptions(json), ErrorCode::InvalidArgument, text));
}

int64_t compute(ExprOp op, int64_t a, int64_t b, uint8_t bits = 64,
                uint8_t resultBits = 0) {
  Entry entry;
  entry.expressions = {{.bits = bits, .value = a},
                       {.bits = bits, .value = b},
                       {op, resultBits ? resultBits : bits, {0, 1}}};
  int64_t values[3];
  evaluate(entry, {}, values);
  return values[2];
}

TEST(Expressions, MatchWideArithmeticOnEveryPairOfBytes) {
  using enum ExprOp;
  for (int a = -128; a < 128; ++a) {
    for (int b = -128; b < 128; ++b) {
      int x = a & 255, y = b & 255;
      double ratio = b ? double(a) / b : 0,
             unsignedRatio = y ? double(x) / y : 0;
      const std::pair<ExprOp, double> cases[] = {
          {Add, a + b},
          {Sub, a - b},
          {Mul, a * b},
          {MulHighS, std::floor(a * b / 256.0)},
          {MulHighU, x * y >> 8},
          {DivS, std::trunc(ratio)},
          {DivU, std::trunc(unsignedRatio)},
          {CeilDivS, std::ceil(ratio)},
          {CeilDivU, std::ceil(unsignedRatio)},
          {FloorDivS, std::floor(ratio)},
          {RemS, b ? a % b : 0},
          {RemU, y ? x % y : 0},
          {MinS, std::min(a, b)},
          {MinU, std::min(x, y)},
          {MaxS, std::max(a, b)},
          {MaxU, std::max(x, y)},
          {And, a & b},
          {Or, a | b},
          {Xor, a ^ b},
          {Shl, x << std::min(y, 8)},
          {ShrS, a >> std::min(y, 8)},
          {ShrU, x >> std::min(y, 8)},
          {Eq, a == b},
          {Ne, a != b},
          {LtS, a < b},
          {LeS, a <= b},
          {LtU, x < y},
          {LeU, x <= y},
          {CountLeadingZeros, std::countl_zero(uint8_t(x))}};
      for (auto [op, expected] : cases)
        ASSERT_EQ(compute(op, a, b, 8), int8_t(int(expected)))
            << "op " << int(op) << " of " << a << " and " << b;
    }
  }
}

TEST(Expressions, NeverTrapAtTheEdgesOf64Bits) {
  EXPECT_EQ(compute(ExprOp::DivS, INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(compute(ExprOp::RemS, INT64_MIN, -1), 0);
  EXPECT_EQ(compute(ExprOp::Mul, INT64_MAX, 2), -2);
  EXPECT_EQ(compute(ExprOp::MulHighU, -1, -1), -2);
  EXPECT_EQ(compute(ExprOp::Shl, 1, 64), 0);
  EXPECT_EQ(compute(ExprOp::UnsignedCast, -1, 0, 32, 64), UINT32_MAX);
  EXPECT_EQ(compute(ExprOp::SignedCast, 1, 0, 1, 64), -1);
}

} // namespace
} // namespace mlir_fuse::testing
