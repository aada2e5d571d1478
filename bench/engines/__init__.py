"""What is timed: Grebe by its command, package and Spark glue; the baselines; and the peers."""
