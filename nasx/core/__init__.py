"""What every other part builds on: errors, settings, choices and the simplex optimizer."""
