"""Data, losses and the training loop. Nothing that makes a take imports this."""
