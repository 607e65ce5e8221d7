"""Cell-based search (Chapter 9): operations, cells, the networks that stack them, and tables of results."""
