"""Other models' labels: the predictions in a project, and an LLM."""
