"""The ML backend's endpoints, and the report pages."""
