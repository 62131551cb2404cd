"""What the secret key protects, and operators' passwords."""
