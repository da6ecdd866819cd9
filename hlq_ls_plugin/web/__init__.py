"""The ML backend's endpoints, and the pages."""
