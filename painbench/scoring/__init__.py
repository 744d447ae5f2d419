"""Per-subject sufficient statistics, and the metrics, confidence intervals and tests computed from them."""
