"""From loaded data to records: split, preprocess, fit and score."""
