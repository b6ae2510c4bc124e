"""What can go wrong: the `catalog` of drills, the `changes` that they make, and the `site` that each needs."""
