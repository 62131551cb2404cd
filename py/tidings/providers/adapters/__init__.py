"""One module for each service. Every adapter class in them is a provider type."""
