"""The pages that recipients open. Each module lists its `BLUEPRINTS`."""
