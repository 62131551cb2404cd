"""What chat, push and template-bound adapters put in their requests."""
