"""What to ask next, and what it will cost. Plans only steer."""
