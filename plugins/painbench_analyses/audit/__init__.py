"""The analysis `audit`: checks to run on a dataset before relying on its scores."""
