"""What runs inside the user's interpreter. That need not have looptape, so these use only the standard library."""
