"""Reading files as tables, their schema, and their columns as numbers."""
