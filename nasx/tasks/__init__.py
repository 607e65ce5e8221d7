"""From arrays to a learning problem: layout, targets, splits, scaling, loss and metric."""
