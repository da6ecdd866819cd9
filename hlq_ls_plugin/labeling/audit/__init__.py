"""Everything that a proof rests on, and nothing else. docs/how-it-works.md has the proofs."""
