"""Learning across related data sets: ARUBA, FedEx and feature-map selection."""
