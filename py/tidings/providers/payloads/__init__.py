<<<<<<< Updated upstream
"""Parts that several chat, push and SMS adapters have in common."""
=======
"""What chat, push and template-bound adapters put in their requests."""
>>>>>>> Stashed changes
