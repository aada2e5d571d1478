"""Each engine on each table and batch."""
