"""A reference implementation of Campbell's features for one signal, using NumPy, SciPy and scikit-learn directly."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal, stats
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import mutual_info_score


def compute_entropies(x):
    """Return the approximate, sample and fuzzy entropy, by comparing every pair of templates."""
    tolerance = 0.2 * x.std()
    templates_2 = sliding_window_view(x, 2)
    templates_3 = sliding_window_view(x, 3)

    def compute_phi(templates):
        is_match = squareform(pdist(templates, "chebyshev")) <= tolerance
        return np.log(is_match.mean(axis=1)).mean()

    def count_matches(templates):
        return (pdist(templates, "chebyshev") <= tolerance).sum()

    def sum_similarities(templates):
        centered = templates - templates.mean(axis=1, keepdims=True)
        return np.exp(-pdist(centered, "chebyshev") / tolerance).sum()

    approximate = abs(compute_phi(templates_2) - compute_phi(templates_3))
    match_count_3 = count_matches(templates_3)
    sample = np.log(count_matches(templates_2[:-1]) / match_count_3) if match_count_3 else np.nan
    fuzzy = np.log(sum_similarities(templates_2[:-1]) / sum_similarities(templates_3))
    return approximate, sample, fuzzy


def compute_features(x, rate, entropy_function=compute_entropies):
    z_scores = stats.zscore(x)
    segment_length = min(256, len(x))
    frequencies, power = signal.welch(x, rate, nperseg=segment_length)
    half_power_band = frequencies[power >= power.max() / 2]
    _, _, magnitudes = signal.spectrogram(x, rate, "hann", segment_length, segment_length // 2, mode="magnitude")
    relative_variance = ((1 - magnitudes / magnitudes.mean(axis=1, keepdims=True)) ** 2).mean(axis=1)
    segments = np.split(x[: len(x) - len(x) % 11], 11)
    bin_indices = (stats.rankdata(x, "min") - 1) * 16 // len(x)
    fitted = _compute_bin_means(x[1:], bin_indices[:-1])
    residuals = (x[1:] - fitted)[1:]
    maxima_indices, _ = signal.find_peaks(x)
    minima_indices, _ = signal.find_peaks(-x)
    histogram, _ = np.histogram(x, 32)
    approximate_entropy, sample_entropy, fuzzy_entropy = entropy_function(x)
    return {
        "A-PEAK": x.max(),
        "A-P2P": np.ptp(x),
        "A-RMS": np.sqrt(np.mean(x**2)),
        "A-MAV": abs(x).mean(),
        "A-MLocMaxV": x[maxima_indices].mean(),
        "A-MINLocMinV": x[minima_indices].mean(),
        "A-MAVFD": abs(np.diff(x)).mean(),
        "A-MAVSD": abs(x[2:] - x[:-2]).mean(),
        "A-MAVFDN": abs(np.diff(z_scores)).mean(),
        "A-MAVSDN": abs(z_scores[2:] - z_scores[:-2]).mean(),
        "F-zc": np.sum(z_scores[1:] * z_scores[:-1] < 0) / (len(x) / rate),
        "F-fmode": frequencies[power.argmax()],
        "F-fmean": np.average(frequencies, weights=power),
        "F-fmed": float(np.quantile(frequencies, 0.5, weights=power, method="inverted_cdf")),
        "F-bw": np.ptp(half_power_band),
        "F-cf": half_power_band[[0, -1]].mean(),
        "S-median": np.median(relative_variance),
        "S-freqpond": frequencies @ relative_variance / relative_variance.sum(),
        "S-area": np.trapezoid(relative_variance, frequencies),
        "S-areapond": np.trapezoid(frequencies * relative_variance, frequencies),
        "S-me": np.std([segment.mean() for segment in segments]),
        "S-sd": np.std([segment.std() for segment in segments]),
        "E-Aprox": approximate_entropy,
        "E-Sample": sample_entropy,
        "E-Fuzzy": fuzzy_entropy,
        "E-Shannon": stats.entropy(histogram, base=2),
        "E-Spectral": stats.entropy(power, base=2),
        "L-ldf": fitted.std() / x[1:].std(),
        "L-pldf": _compute_bin_means(residuals, bin_indices[:-2]).std() / residuals.std(),
        "V-var": x.var(ddof=1),
        "V-std": x.std(ddof=1),
        "V-range": np.ptp(x),
        "V-intrange": stats.iqr(x) / 2,
    }


def compute_similarities(x, baseline, rate):
    frequencies, coherence = signal.coherence(x, baseline, rate)
    contingency, _, _ = np.histogram2d(x, baseline, 16)
    return {
        "Sim-cohe_F_median": np.median(coherence),
        "Sim-cohe_mean": coherence.mean(),
        "Sim-cohe_pond_mean": np.average(frequencies, weights=coherence),
        "Sim-cohe_areapond": np.trapezoid(frequencies * coherence, frequencies),
        "Sim-corr": stats.pearsonr(x, baseline).statistic,
        "Sim-MutInfo": mutual_info_score(None, None, contingency=contingency) / np.log(2),
    }


def _compute_bin_means(values, bin_indices):
    bin_indices = bin_indices.astype(int)
    return np.bincount(bin_indices, values)[bin_indices] / np.bincount(bin_indices)[bin_indices]
