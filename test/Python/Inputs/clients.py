"""Calls scikit-learn, SciPy and array-api-extra with tensors and with NumPy arrays.

It prints each call that fails or differs.
SciPy needs SCIPY_ARRAY_API=1 from its start, so this is a process of its own.
"""

import sys
import traceback
import warnings
from functools import partial

import array_api_extra as xpx
import numpy as np
import sklearn
from numpy.testing import assert_allclose
from scipy import cluster, differentiate, integrate, signal, special, stats
from scipy.optimize import elementwise as optimize
from sklearn import (
    calibration,
    linear_model,
    metrics,
    model_selection,
    naive_bayes,
    preprocessing,
)
from sklearn.metrics import pairwise

import mlir_fuse as mf

LIBRARIES = {
    "xpx": xpx,
    "cluster": cluster,
    "differentiate": differentiate,
    "integrate": integrate,
    "optimize": optimize,
    "signal": signal,
    "special": special,
    "stats": stats,
    "calibrated": partial(calibration.CalibratedClassifierCV, method="temperature"),
    "linear_model": linear_model,
    "metrics": metrics,
    "model_selection": model_selection,
    "naive_bayes": naive_bayes,
    "pairwise": pairwise,
    "preprocessing": preprocessing,
}
_random = np.random.default_rng(0)
DATA = {
    "X": _random.normal(size=(30, 5)),
    "u": _random.random(30) + 0.1,
    "v": _random.random(30) + 0.1,
    "a": _random.integers(0, 3, 30),
    "b": _random.integers(0, 3, 30),
    "P": _random.dirichlet([1, 1, 1], 30),
}
CALLS = """
preprocessing.StandardScaler().fit_transform(X)
preprocessing.MinMaxScaler(clip=True).fit_transform(X)
preprocessing.MaxAbsScaler().fit_transform(X)
preprocessing.Normalizer().fit_transform(X)
preprocessing.Binarizer().fit_transform(X)
preprocessing.KernelCenterer().fit_transform(X @ X.T)
preprocessing.PolynomialFeatures().fit_transform(X)
preprocessing.LabelEncoder().fit_transform(a)
preprocessing.LabelBinarizer().fit_transform(a)
naive_bayes.GaussianNB().fit(X, a).predict_proba(X)
model_selection.train_test_split(X, a, random_state=0)
model_selection.cross_val_predict(naive_bayes.GaussianNB(), X, a, cv=2)
linear_model.LogisticRegression(max_iter=5).fit(X, a).predict_proba(X)
calibrated(naive_bayes.GaussianNB(), cv=2).fit(X, a).predict_proba(X)
metrics.accuracy_score(a, b)
metrics.f1_score(P > 0.3, P > 0.4, average="samples")
metrics.f1_score(a, b, average="macro")
metrics.jaccard_score(a, b, average=None)
metrics.confusion_matrix(a, b)
metrics.multilabel_confusion_matrix(a, b)
metrics.hamming_loss(a, b)
metrics.log_loss(a, P)
metrics.brier_score_loss(a, P)
metrics.roc_curve(a % 2, u)[:2]
metrics.precision_recall_curve(a % 2, u)
metrics.average_precision_score(a % 2, u)
metrics.r2_score(u, v)
metrics.explained_variance_score(u, v)
metrics.mean_squared_error(u, v, sample_weight=u)
metrics.median_absolute_error(u, v)
metrics.mean_tweedie_deviance(u, v, power=1.5)
metrics.d2_pinball_score(u, v)
metrics.max_error(u, v)
metrics.calinski_harabasz_score(X, a)
pairwise.cosine_similarity(X)
pairwise.euclidean_distances(X, X[:7])
pairwise.manhattan_distances(X, X[:7])
pairwise.rbf_kernel(X, X[:7])
pairwise.rbf_kernel(X)
pairwise.chi2_kernel(P)
pairwise.polynomial_kernel(X)
special.logsumexp(X, axis=1)
special.softmax(X, axis=0)
special.log_softmax(X)
special.erf(X)
special.gammaln(u)
special.xlogy(u, v)
stats.describe(X)
stats.zscore(X)
stats.gmean(u)
stats.hmean(u)
stats.sem(X)
stats.moment(X, order=3)
stats.variation(u)
stats.entropy(u, v)
stats.differential_entropy(u)
stats.pearsonr(u, v)
stats.ttest_ind(u, v)
stats.chisquare(u)
stats.normaltest(u)
stats.bartlett(u, v)
stats.circmean(u)
stats.rankdata(a)
stats.quantile(X, 0.3)
stats.trim_mean(u, 0.1)
stats.tmean(u, (0.3, 0.9))
stats.mode(a)
stats.iqr(u)
stats.kruskal(u, v)
stats.f_oneway(u, v)
stats.boxcox_llf(0.5, u)
integrate.trapezoid(X, axis=0)
integrate.cumulative_trapezoid(u)
integrate.simpson(u)
integrate.tanhsinh(lambda x: x * x, u[:3], u[:3] + 1).integral
integrate.nsum(lambda k: 1 / k**2, u[:2], 20).sum
differentiate.derivative(lambda x: x * x * x, u).df
optimize.find_root(lambda x, c: x * x - c, (u * 0, u + 1), args=(u,)).x
cluster.vq.whiten(X)
signal.convolve(u, v, method="direct")
signal.windows.hann(9, xp=xp)
xpx.at(+u, u > 0.5).set(0.0)
xpx.at(+X, (slice(1, 3), 2)).add(1.0)
xpx.apply_where(u > 0.5, (u,), lambda x: x * x, fill_value=0.0)
xpx.atleast_nd(u, ndim=3)
xpx.cov(X.T)
xpx.create_diagonal(u, offset=1)
xpx.isclose(u, u + 1e-7)
xpx.isin(a, b[:1])
xpx.kron(X[:2], X[:3])
xpx.nan_to_num(X / 0.0)
xpx.nunique(a)
xpx.one_hot(a, 3)
xpx.pad(X, 2)
xpx.partition(u, 4)[4]
xpx.setdiff1d(a, b[:1])
xpx.union1d(a, b + 2)
xpx.sinc(X)
""".strip().splitlines()


def evaluate(call, xp):
    arrays = {name: xp.asarray(array.copy()) for name, array in DATA.items()}
    with sklearn.config_context(array_api_dispatch=True):
        return eval(call, LIBRARIES | arrays | {"xp": xp})


def compare(actual, expected):
    if isinstance(expected, tuple | list):
        for got, want in zip(actual, expected, strict=True):
            compare(got, want)
    else:
        assert np.shape(actual) == np.shape(expected)
        assert_allclose(np.asarray(actual), expected, rtol=1e-6, atol=1e-7)


def main():
    warnings.simplefilter("ignore")
    failures = 0
    for call in CALLS:
        expected = evaluate(call, np)
        try:
            compare(evaluate(call, mf), expected)
        except Exception:
            failures += 1
            print(call, traceback.format_exc(-4), sep="\n", file=sys.stderr)
    print(f"{len(CALLS) - failures} of {len(CALLS)} calls agree")
    return failures != 0


if __name__ == "__main__":
    sys.exit(main())
