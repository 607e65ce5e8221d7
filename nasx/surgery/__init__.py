"""Looking inside any model, and replacing its layers."""
