"""What a person can do to sessions: mark, restore, resume and forget them, or run hooks on them."""
