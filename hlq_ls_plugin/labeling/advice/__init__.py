"""Labels from models and from earlier projects. They steer the guesses, and prove nothing."""
