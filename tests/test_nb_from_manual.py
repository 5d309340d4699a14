"""Rebuilds `nb` for two equal groups from "The model" in docs/nb.md, in that page's symbols."""

from types import SimpleNamespace as Values

import numpy as np
import pytest
from scipy import optimize, special, stats
from studies import draw, frame, two_groups

EPS, PHI0 = 0.01, 0.05


def spread(a, N):
    n = min(N, len(a))
    return np.argsort(a, kind="stable")[(2 * np.arange(n) + 1) * len(a) // (2 * n)]


def calls(pvalue):
    return int(np.sum(stats.false_discovery_control(pvalue) <= 0.05))


def means(y, s, phi, X):
    """Each column of X marks a group, so Newton's steps are taken one group at a time."""
    beta = np.log((y @ X + 1e-12) / (s @ X))
    for _ in range(12):
        mu = s * np.exp(beta @ X.T)
        p = 1 / (1 + phi * mu)
        beta += np.clip(((y + 1e-12 - mu) * p) @ X / ((mu * p**2 * (1 + phi * y)) @ X), -1, 1)
    return s * np.exp(beta @ X.T)


def deviance(y, mu, phi):
    D = special.xlogy(y, y / mu) - (y + 1 / phi) * np.log((1 + phi * y) / (1 + phi * mu))
    return np.maximum(2 * D, 0)


def step1_fit(y, s, phi, X):
    mu = means(y, s, phi, X)
    D, p, worth = deviance(y, mu, phi), 1 / (1 + phi * mu), mu / (mu + 0.5)
    h = mu * p / ((mu * p) @ X @ X.T)
    r2 = worth * ((y - mu) ** 2 * p**2 / mu + (1 - p) * D * (6 + 0.8 * phi) / (6 + 1.8 * phi))
    f, r = worth * (1 - h), np.sign(y - mu) * np.sqrt(r2)
    return Values(r=r, D=D.sum(1), S=r2.sum(1), d=f.sum(1), p=(f * p).sum(1) / f.sum(1))


def step2_trend(pilot, at, a):
    S, d, p, at = (v[pilot.d >= 0.25] for v in (pilot.S, pilot.d, pilot.p, at))
    g = (1 - 2 * (1 - p) / (9 * np.maximum(d, 0.5))) ** 3
    own = PHI0 * (np.maximum(S / (d * g), 1.05 * p) - p) / (1 - p)
    n = np.clip(len(own) // 128, 1, 12)
    edges = np.arange(n + 1) * len(own) // n
    medians = np.minimum([np.median(part) for part in np.split(own, edges[1:-1])], 5)
    return np.exp(np.interp(a, at[(edges[:-1] + edges[1:]) // 2], np.log(medians)))


def step3_evidence(y, s, phi, X, fit):
    x = (X[:, 1] - 0.5) / np.linalg.norm(X[:, 1] - 0.5)
    mu = means(y, s, phi, np.ones((len(s), 1)))
    L, w = np.maximum(deviance(y, mu, phi).sum(1) - fit.D, 0), mu / (1 + phi * mu)
    V = 1 / (w @ x**2 - (w @ x) ** 2 / w.sum(1))
    b = np.log(means(y + 0.125 * s, s, phi, X) / s) @ x
    u = np.sign(b) * np.sqrt(L / (1 + 1.4 * fit.p * V * np.sum(x**4)))
    return u, b, np.sqrt((b**2 + 0.1 * V) / (u**2 + 0.1)), np.ptp(x) / np.log(2)


def part(S, d, s02, d0):
    """ln density of S under one part of the prior, and its slopes in ln s02 and ln d0."""
    share, rest = S / (S + d0 * s02), -np.log1p(S / (d0 * s02))
    ln = d0 / 2 * rest - d / 2 * np.log(S + d0 * s02) - special.betaln(d / 2, d0 / 2)
    by_scale = (d0 + d) / 2 * share - d / 2
    by_d0 = by_scale + d0 / 2 * (rest + special.psi((d0 + d) / 2) - special.psi(d0 / 2))
    return ln, by_scale, by_d0


def step4_prior(S, fit, a, scores):
    i = spread(a, 4096)
    knots = a[i][spread(a[i], np.clip(len(i) // 100, 1, 8))]
    trend = [np.interp(a, knots, unit) for unit in np.eye(len(knots))]
    A = np.column_stack([*trend, (1 - fit.p[:, None]) * scores])

    def loss(theta):
        s02 = np.exp(A[i] @ theta[1:])
        one, two = part(S[i], fit.d[i], s02, np.exp(theta[0])), part(S[i], fit.d[i], 3 * s02, 2)
        ln = np.logaddexp(np.log(1 - EPS) + one[0], np.log(EPS) + two[0])
        w = EPS * np.exp(two[0] - ln)
        return -ln.sum(), -np.r_[(1 - w) @ one[2], ((1 - w) * one[1] + w * two[1]) @ A[i]]

    bounds = [(0, np.log(min(256, fit.d[i].sum() / 4)))] + [(-9, 9)] * A.shape[1]
    start = np.r_[2, np.zeros(A.shape[1])]
    theta = optimize.minimize(loss, start, jac=True, bounds=bounds, tol=1e-13).x
    return np.exp(A @ theta[1:]), np.exp(theta[0])


def step5_test(S, fit, a, scores):
    (s02, d0), d = step4_prior(S, fit, a, scores), fit.d
    w = special.expit(special.logit(EPS) + part(S, d, 3 * s02, 2)[0] - part(S, d, s02, d0)[0])
    raw = np.array([(d0 * s02 + S) / (d0 + d), (6 * s02 + S) / (2 + d)])
    s2, var = 1 / ((1 - w) / raw[0] + w / raw[1]), np.maximum(raw, fit.p)
    return Values(s02=s02, d0=d0, w=w, raw=raw, var=var, s2=s2, df=np.array([d0 + d, 2 + d]))


def step5_pvalues(u, var, df, w, a, retune=True):
    tails = 2 * special.stdtr(df, -np.abs(u) / np.sqrt(var))
    n, rho, wi = calls((1 - w) * tails[0] + w * tails[1]), 1, w[spread(a, 4096)]
    if retune and n > 100:
        rho = optimize.fminbound(
            lambda r: -np.log((1 - wi + r * wi) / (1 - EPS + r * EPS)).sum(), 100 / n, 1, xtol=1e-8
        )
    w = rho * w / (1 - w + rho * w)
    return Values(pvalue=(1 - w) * tails[0] + w * tails[1], calls=n, w=w, rho=rho)


def eigen(E, weights):
    values, vectors = np.linalg.eigh(E.T * weights @ E)
    return values[::-1], vectors[:, ::-1]


def step6_axes(pilot, phi, X):
    within, N, m = np.linalg.svd(X)[0][:, 2:], len(phi), len(X) - 2
    weights = (pilot.d + 4) / (pilot.S + 4 * (pilot.p + (1 - pilot.p) * phi / PHI0))
    values, vectors = eigen(pilot.r @ within, weights)
    factors = np.sum(values / (weights @ pilot.S / m) > 1.1 * (1 + np.sqrt(m / N)) ** 2)
    return (within @ vectors)[:, : min(24, N // 40)], factors


def step6_whiten(E, fit, plain, a, m):
    i, weights, p, spare = spread(a, 3072), 1 / plain.s2, fit.p[:, None], m - E.shape[1]
    rest = np.maximum(fit.S - np.sum(E**2, 1), 0)
    for _ in range(3):
        lam, turn = eigen(E[i], weights[i])
        lam = np.r_[lam, np.full(spare, weights[i] @ rest[i] / max(spare, 1))]
        lam = np.maximum(lam / lam.mean(), 0.02)
        E, lam_k, lam_r = E @ turn, lam[: m - spare], lam[-1] if spare else 1
        v = p + (1 - p) * lam_k
        S = np.sum(E**2 / v, 1) + rest / (fit.p + (1 - fit.p) * lam_r)
        weights = 1 / (plain.d0 * plain.s02 + S)
    return S, E * (1 - p) * lam_k / v, lam


def step7_adjust(u, Z, test, p, lam, a):
    i = spread(a, 6144)
    C = np.column_stack([np.log(test.s2), 4 * p])
    C = np.column_stack([np.ones(len(u)), C - C[i].mean(0)])
    ui, Zi, Ci, s2, P = u[i], Z[i], C[i], test.s2[i], np.diag([0, 200, 200])
    kappa, t = 1 / 3 + 600 / len(i), np.linspace(-12, 12, 2001)
    K = np.exp(-(t**2) / (2 * kappa)) * stats.t.pdf(t, np.median(test.df[0][i])) * (t[1] - t[0])
    q_bar = K @ t**2 / K.sum()
    R = K @ (2 * t**2 * (1 - (t**2 - q_bar) / (2 * kappa)))
    c, gamma = np.zeros(Z.shape[1]), np.array([np.log(2 * np.median(ui**2 / s2)) / 2, 0, 0])
    for _ in range(10):
        left = ui - Zi @ c
        q = left**2 / (np.exp(2 * Ci @ gamma) * s2)
        c += np.linalg.solve(Zi.T / s2 @ Zi, Zi.T @ (left / s2 / (1 + q**2 / 1.7**4) ** 2))
        pull = Ci.T @ (np.exp(-q / (2 * kappa)) * (q - q_bar)) - R * P @ gamma
        gamma += np.clip(np.linalg.solve(R * (Ci.T @ Ci + P), pull), -0.3, 0.3)
    gamma[0] += 2 * Z.shape[1] / len(i)
    k2 = np.maximum(np.exp(2 * C @ gamma), stats.hmean(lam))
    return Z @ c, np.maximum(test.raw * k2 * (1 + 0.19 / len(lam)) ** 2, p)


def step8_share(adjusted, classical):
    ratio = adjusted / max(classical, 1)
    return np.interp(ratio, [0.55, 0.75], [0, 1]) * np.interp(adjusted, [3, 7], [0, 1])


def rebuild(y, s, scores):
    X, a = np.repeat(np.eye(2), len(s) // 2, axis=0), np.log(np.mean(y / s, 1))
    i = spread(a, 2048)
    pilot = step1_fit(y[i], s, PHI0, X)
    phi = step2_trend(pilot, a[i], a)
    fit = step1_fit(y, s, phi[:, None], X)
    u, b, e, to_log2 = step3_evidence(y, s, phi[:, None], X, fit)
    scores = np.clip((scores - scores.mean(0)) / scores.std(0), -8, 8)
    bare, plain = step5_test(fit.S, fit, a, scores[:, :0]), step5_test(fit.S, fit, a, scores)
    classical = step5_pvalues(u, bare.var, bare.df, bare.w, a)
    first = step5_pvalues(u, plain.var, plain.df, plain.w, a)
    axes, factors = step6_axes(pilot, phi[i], X)
    out = Values(classical=classical, final=first, alpha=0, lfc=b * to_log2, factors=factors)
    if factors == 0 or axes.shape[1] < 2:
        return out
    S, z, lam = step6_whiten(fit.r @ axes, fit, plain, a, len(s) - 2)
    test = step5_test(S, fit, a, scores)
    Zc, var = step7_adjust(u, np.column_stack([z, 1 / e]), test, fit.p, lam, a)
    second = step5_pvalues(u - Zc, var, test.df, test.w, a)
    alpha = step8_share(second.calls, classical.calls)
    one, two = (1 - alpha) * plain.var, alpha * var
    df = (one + two) / (one / plain.df + two / test.df)
    w = (1 - alpha) * first.w + alpha * second.w
    blend = step5_pvalues(u - alpha * Zc, one + two, df, w, a, retune=False)
    if blend.calls >= 0.65 * classical.calls:
        out.final, out.alpha, out.lfc = blend, alpha, (b - alpha * Zc * e) * to_log2
    return out


def simulate(seed, genes=2000, samples=8, level=5, hidden=0.0, changed=0.05, along=0.0, known=0.0):
    rng = np.random.default_rng(seed)
    scores, loadings = rng.normal(size=(2, genes, 2))
    effect = (rng.random(genes) < changed) * rng.normal(0, 1, genes) + along * loadings[:, 0]
    ln_mu = rng.normal(level, 1.3, (genes, 1)) + rng.normal(0, 0.2, samples)
    ln_mu += np.outer(effect, np.arange(samples) >= samples // 2)
    ln_mu += hidden * loadings @ rng.normal(size=(2, samples))
    dispersion = 0.03 * np.exp(known * scores[:, :1] + rng.normal(0, 0.4, (genes, 1)))
    return draw(rng, np.exp(ln_mu), dispersion), scores[:, : 2 * (known > 0)]


def compare(counts, scores):
    """Asserts that the product agrees with the rebuild, and returns the rebuild."""
    own = frame(scores) if scores.size else "off"
    result = two_groups(counts, variability=own)
    tested, fit = result.table["pvalue"].is_not_null().to_numpy(), result.summary["fit"]
    assert (fit["wild_counts"], fit["noisy_libraries"]) == ({}, [])
    s = np.array([row["effective_size"] for row in result.summary["scaling_factors"]])
    page, table = rebuild(counts[tested], s / s.mean(), scores[tested]), result.table.filter(tested)
    # The product stops a few percent from the best d0, which moves the smallest p-values most.
    for column, test in ("pvalueClassical", page.classical), ("pvalue", page.final):
        error = np.abs(np.log(table[column].to_numpy() / test.pvalue))
        assert np.median(error) < 0.004
        assert error.max() < 0.1
    assert table["log2FoldChange"].to_numpy() == pytest.approx(page.lfc, abs=5e-4)
    # A borderline call can move a partial share, so the seeds are ones on which none does.
    assert fit["hidden_variation"]["share"] == pytest.approx(page.alpha, abs=1e-9)
    return page


def test_without_a_factor():
    assert compare(*simulate(1)).factors == 0


def test_scores_and_low_counts():
    counts, scores = simulate(2, level=2.3, hidden=0.15, changed=0.1, known=1.2)
    page = compare(counts, scores)
    assert np.median(counts) < 15
    assert (scores.shape[1], page.alpha) == (2, 1)


def test_fully_adjusted():
    assert compare(*simulate(3, hidden=0.2)).alpha == 1


def test_partly_adjusted():
    assert 0.3 < compare(*simulate(4, hidden=0.12, changed=0.2, along=0.25)).alpha < 0.7


def test_many_genes_and_calls():
    page = compare(*simulate(4, genes=7000, hidden=0.12, changed=0.15, known=0.5))
    assert len(page.lfc) > 6144
    assert page.classical.rho < 0.5
    assert page.alpha == 1


def test_more_dimensions_than_axes():
    assert compare(*simulate(3, genes=1200, samples=32, hidden=0.1)).alpha == 1
