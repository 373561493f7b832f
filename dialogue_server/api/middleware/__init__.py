"""What stands before every route: keys, roles, limits and logging."""
