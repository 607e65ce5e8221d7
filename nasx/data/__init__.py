"""Reading what the user passes as data, from memory or from disk."""
