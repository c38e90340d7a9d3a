"""Measurements that `egotwin eval --only NAME` runs on request. Each module's `run` prints its figures."""
