"""`egotwin bench`: time and memory, beside baselines that run in the same sitting."""
