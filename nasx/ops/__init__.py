"""Layers and the arithmetic behind them."""
