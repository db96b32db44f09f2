"""Runs Gramian beside its peers. README.md gives the method."""

import warnings

# The scikit-learn that Python 3.11 gets has nothing else.
warnings.filterwarnings("ignore", "'C' was deprecated", FutureWarning)
