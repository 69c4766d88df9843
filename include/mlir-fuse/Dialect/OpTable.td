// The table of named ops. NamedOps.td makes an op of each row, and OpTable.h
// offers the rows as plain C++. A new op is a row here, its decomposition in
// lib/Conversion, and a test.

#ifndef MLIR_FUSE_OP_TABLE_TD
#define MLIR_FUSE_OP_TABLE_TD

// OpTable.h explains the families, domains and results.
class NamedOp<string mnemonic_, string family_, int arity_, string domain_,
              string result_, string summary_> {
  string id = NAME;
  string mnemonic = mnemonic_;
  string family = family_;
  int arity = arity_;
  string domain = domain_;
  string result = result_;
  string summary = summary_;
}

class Pointwise<string mnemonic, int arity, string domain, string summary,
                string result = "Same">
    : NamedOp<mnemonic, "Elementwise", arity, domain, result, summary>;
class Math<string mnemonic, string summary>
    : Pointwise<mnemonic, 1, "Float", summary>;
class Test<string mnemonic, int arity, string summary>
    : Pointwise<mnemonic, arity, "Any", summary, "Bool">;
class Fold<string mnemonic, string domain, string summary,
           string result = "Same">
    : NamedOp<mnemonic, "Reduction", 1, domain, result, summary>;

defset list<NamedOp> NamedOps = {

def Add : Pointwise<"add", 2, "Number", "`x + y`; integers wrap">;
def Sub : Pointwise<"sub", 2, "Number", "`x - y`">;
def Mul : Pointwise<"mul", 2, "Number", "`x * y`">;
def Div : Pointwise<"div", 2, "Number", "`x / y`; integers round toward zero">;
def FloorDiv : Pointwise<"floor_div", 2, "Number", "Python's `x // y`">;
def Rem : Pointwise<"rem", 2, "Number", "The remainder with the sign of `x`">;
def Mod : Pointwise<"mod", 2, "Number", "The remainder with the sign of `y`">;
def Pow : Pointwise<"pow", 2, "Number", "`x` to the power `y`">;
def Neg : Pointwise<"neg", 1, "Number", "`-x`">;
def Abs : Pointwise<"abs", 1, "Number", "The magnitude">;
def Sign : Pointwise<"sign", 1, "Number", "-1, 0 or 1; NaN stays NaN">;
def Square : Pointwise<"square", 1, "Number", "`x * x`">;
def Reciprocal : Math<"reciprocal", "`1 / x`">;

def Floor : Pointwise<"floor", 1, "Number", "Rounds down">;
def Ceil : Pointwise<"ceil", 1, "Number", "Rounds up">;
def Trunc : Pointwise<"trunc", 1, "Number", "Rounds toward zero">;
def Round : Pointwise<"round", 1, "Number", "Rounds to nearest, ties to even">;

def Minimum : Pointwise<"minimum", 2, "Any", "The smaller; NaN wins">;
def Maximum : Pointwise<"maximum", 2, "Any", "The larger; NaN wins">;
def Fmin : Pointwise<"fmin", 2, "Float", "The smaller; NaN loses">;
def Fmax : Pointwise<"fmax", 2, "Float", "The larger; NaN loses">;
def ClampMin : Pointwise<"clamp_min", 2, "Any",
                         "`x`, raised to `low`; NaN in either gives NaN">;
def ClampMax : Pointwise<"clamp_max", 2, "Any",
                         "`x`, lowered to `high`; NaN in either gives NaN">;
def Clamp : Pointwise<"clamp", 3, "Any",
                      "`clamp_max(clamp_min(x, low), high)`">;
def Select : Pointwise<"select", 3, "Any",
                       "`condition ? x : y`, with an i1 condition">;

def Eq : Test<"eq", 2, "`x == y`">;
def Ne : Test<"ne", 2, "`x != y`, the one comparison that holds for NaN">;
def Lt : Test<"lt", 2, "`x < y`">;
def Le : Test<"le", 2, "`x <= y`">;
def Gt : Test<"gt", 2, "`x > y`">;
def Ge : Test<"ge", 2, "`x >= y`">;
def IsNan : Test<"isnan", 1, "Whether `x` is NaN">;
def IsInf : Test<"isinf", 1, "Whether `x` is infinite">;
def IsFinite : Test<"isfinite", 1, "Whether `x` is neither NaN nor infinite">;
def SignBit : Pointwise<"signbit", 1, "Float", "Whether the sign bit is set",
                        "Bool">;

def Not : Pointwise<"not", 1, "Bits", "Inverts each bit">;
def And : Pointwise<"and", 2, "Bits", "`x & y`">;
def Or : Pointwise<"or", 2, "Bits", "`x` or `y`, bit by bit">;
def Xor : Pointwise<"xor", 2, "Bits", "`x ^ y`">;
def ShiftLeft : Pointwise<"shift_left", 2, "Integer",
    "`x << y`; a count that is negative or too large shifts all bits out">;
def ShiftRight : Pointwise<"shift_right", 2, "Integer",
    "`x >> y`, keeping the sign if `x` has one; counts as for `shift_left`">;
def Clz : Pointwise<"clz", 1, "Integer", "The number of leading zero bits">;

def Cast : Pointwise<"cast", 1, "Any",
    "The value in another type. To i1 it is `x != 0`; a float that the "
    # "integer type cannot hold gives an unspecified value", "Chosen">;
def Bitcast : Pointwise<"bitcast", 1, "Any",
                        "The bits in another type of that width", "Chosen">;

def Exp : Math<"exp", "`e` to the power `x`">;
def Exp2 : Math<"exp2", "2 to the power `x`">;
def Expm1 : Math<"expm1", "`exp(x) - 1`, exact near 0">;
def Log : Math<"log", "The natural logarithm">;
def Log2 : Math<"log2", "The logarithm to base 2">;
def Log10 : Math<"log10", "The logarithm to base 10">;
def Log1p : Math<"log1p", "`log(1 + x)`, exact near 0">;
def Sqrt : Math<"sqrt", "The square root">;
def Rsqrt : Math<"rsqrt", "`1 / sqrt(x)`">;
def Cbrt : Math<"cbrt", "The cube root">;
def Sin : Math<"sin", "The sine">;
def Cos : Math<"cos", "The cosine">;
def Tan : Math<"tan", "The tangent">;
def Asin : Math<"asin", "The inverse sine">;
def Acos : Math<"acos", "The inverse cosine">;
def Atan : Math<"atan", "The inverse tangent">;
def Sinh : Math<"sinh", "The hyperbolic sine">;
def Cosh : Math<"cosh", "The hyperbolic cosine">;
def Tanh : Math<"tanh", "The hyperbolic tangent">;
def Asinh : Math<"asinh", "The inverse hyperbolic sine">;
def Acosh : Math<"acosh", "The inverse hyperbolic cosine">;
def Atanh : Math<"atanh", "The inverse hyperbolic tangent">;
def Erf : Math<"erf", "The error function">;
def Erfc : Math<"erfc", "`1 - erf(x)`, exact for large `x`">;
def Atan2 : Pointwise<"atan2", 2, "Float",
                      "The angle of the point with ordinate `x`, abscissa `y`">;
def Hypot : Pointwise<"hypot", 2, "Float",
                      "`sqrt(x * x + y * y)` without overflow">;
def CopySign : Pointwise<"copysign", 2, "Float", "`x` with the sign of `y`">;
def LogAddExp : Pointwise<"logaddexp", 2, "Float",
                          "`log(exp(x) + exp(y))` without overflow">;
def NextAfter : Pointwise<"nextafter", 2, "Float",
                          "The neighbour of `x` toward `y`">;

def Relu : Pointwise<"relu", 1, "Number", "`clamp_min(x, 0)`">;
def Sigmoid : Math<"sigmoid", "`1 / (1 + exp(-x))`">;
def Silu : Math<"silu", "`x * sigmoid(x)`">;
def Softplus : Math<"softplus", "`logaddexp(x, 0)`">;
def Gelu : Math<"gelu", "`x * (1 + erf(x / sqrt(2))) / 2`">;
def GeluTanh : Math<"gelu_tanh", "The tanh approximation of `gelu`">;

def Sum : Fold<"sum", "Number", "The sum; integers wrap">;
def Prod : Fold<"prod", "Number", "The product">;
def Mean : Fold<"mean", "Float", "The mean; of no elements, NaN">;
def Min : Fold<"min", "Any",
               "The smallest; NaN wins. Of no elements, the type's largest">;
def Max : Fold<"max", "Any",
               "The largest; NaN wins. Of no elements, the type's smallest">;
def Any : Fold<"any", "Any", "Whether some element is not zero", "Bool">;
def All : Fold<"all", "Any", "Whether no element is zero", "Bool">;
def ArgMin : Fold<"argmin", "Any",
    "The row-major position within `axes` of the first NaN, or else of the "
    # "first smallest element. No elements is an error", "Index">;
def ArgMax : Fold<"argmax", "Any", "Like `argmin`, for the largest", "Index">;
def LogSumExp : Fold<"logsumexp", "Float", "`log(sum(exp(x)))` without overflow">;

def Var : NamedOp<"var", "Moment", 1, "Float", "Same",
    "The squared deviations from the mean, summed, over `count - correction`">;
def Std : NamedOp<"std", "Moment", 1, "Float", "Same",
                  "The square root of `var`">;

def Softmax : NamedOp<"softmax", "Softmax", 1, "Float", "Same",
    "`exp(x) / sum(exp(x))`. One NaN makes its whole slice NaN">;
def LogSoftmax : NamedOp<"log_softmax", "Softmax", 1, "Float", "Same",
                         "`x - logsumexp(x)`">;

def LayerNorm : NamedOp<"layer_norm", "Norm", 3, "Float", "Same",
                        "`(x - mean(x)) / sqrt(var(x) + eps) * weight + bias`">;
def RmsNorm : NamedOp<"rms_norm", "Norm", 2, "Float", "Same",
                      "`x / sqrt(mean(x * x) + eps) * weight`">;

def Transpose : NamedOp<"transpose", "Permutation", 1, "Any", "Same",
                        "Axis `i` of the result is axis `axes[i]` of `x`">;
def Flip : NamedOp<"flip", "Permutation", 1, "Any", "Same",
                   "`x` reversed along `axes`">;

def Take : NamedOp<"take", "Take", 2, "Any", "Same",
                   "The axes of `indices` take the place of `axis`">;
def TakeAlongAxis : NamedOp<"take_along_axis", "Take", 2, "Any", "Same",
    "`indices` has the rank of `x`, and the other axes broadcast">;

def Matmul : NamedOp<"matmul", "Matmul", 2, "Number", "Chosen",
                     "NumPy's matrix product">;

def Broadcast : NamedOp<"broadcast", "Layout", 1, "Any", "Same",
                        "`x` repeated to fill a shape">;
def Slice : NamedOp<"slice", "Layout", 1, "Any", "Same",
                    "`result[p] = x[offsets + p * steps]`">;
def Pad : NamedOp<"pad", "Layout", 2, "Any", "Same",
                  "`x` with a scalar before and after it">;

def RandomUniform : NamedOp<"random_uniform", "Random", 2, "Float", "Chosen",
    "From 0 to below 1: as many leading bits as the type has digits">;
def RandomNormal : NamedOp<"random_normal", "Random", 2, "Float", "Chosen",
    "Mean 0 and variance 1: two neighbours are a Box-Muller pair">;
def RandomBernoulli : NamedOp<"random_bernoulli", "Random", 3, "Float", "Bool",
    "True with the probability `p`: whether `word / 2^32 < p`">;
def RandomIntegers : NamedOp<"random_integers", "Random", 4, "Integer", "Chosen",
    "From `low` to `high`, both included, which have the result's type">;

def CumSum : NamedOp<"cumsum", "Scan", 1, "Number", "Same",
                     "The running sum; integers wrap">;
def CumProd : NamedOp<"cumprod", "Scan", 1, "Number", "Same",
                      "The running product">;
def CumMin : NamedOp<"cummin", "Scan", 1, "Any", "Same",
                     "The smallest so far; NaN wins">;
def CumMax : NamedOp<"cummax", "Scan", 1, "Any", "Same",
                     "The largest so far; NaN wins">;
def LogCumSumExp : NamedOp<"logcumsumexp", "Scan", 1, "Float", "Same",
                           "`log(cumsum(exp(x)))` without overflow">;

def Sort : NamedOp<"sort", "Sort", 1, "Any", "Same",
                   "The elements in order. A NaN keeps only its sign">;
def ArgSort : NamedOp<"argsort", "Sort", 1, "Any", "Index",
                      "The positions from which `sort` takes its elements">;

def Scatter : NamedOp<"scatter", "Scatter", 3, "Any", "Same",
                      "The last update of an element replaces it">;
def ScatterAdd : NamedOp<"scatter_add", "Scatter", 3, "Number", "Same",
                         "The sum of an element and its updates">;
def ScatterMul : NamedOp<"scatter_mul", "Scatter", 3, "Number", "Same",
                         "Their product">;
def ScatterMin : NamedOp<"scatter_min", "Scatter", 3, "Any", "Same",
                         "The smallest of them; NaN wins">;
def ScatterMax : NamedOp<"scatter_max", "Scatter", 3, "Any", "Same",
                         "The largest of them; NaN wins">;

} // NamedOps

// The text of OpTable.inc.
def OpTable {
  string text = !interleave(
      !foreach(op, NamedOps,
               "MLIR_FUSE_OP(" # op.id # ", \"" # op.mnemonic # "\", "
               # op.family # ", " # op.arity # ", " # op.domain # ", "
               # op.result # ")\n"), "");
}

#endif // MLIR_FUSE_OP_TABLE_TD
