"""Each kind of index on the reference table, and the servers' own clients beside them."""
