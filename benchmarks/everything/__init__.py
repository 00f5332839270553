"""Every command, function, page and estimator beside a rival: python -m benchmarks.everything."""
