"""Search, tuning and retraining: three uses of the one training loop."""
