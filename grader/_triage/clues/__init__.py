"""What the rules look for, by where it is found. Each clue is a weighted vote."""
