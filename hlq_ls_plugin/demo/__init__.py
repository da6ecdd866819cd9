"""A throwaway Label Studio, a sample project and a simulated annotator."""
