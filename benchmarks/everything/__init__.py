"""Every command and estimator, timed beside a peer or a floor: python -m benchmarks.everything."""
