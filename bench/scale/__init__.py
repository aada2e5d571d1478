"""The grid of table sizes: what each index costs at each point, and whether `index advise` picks a good one."""
