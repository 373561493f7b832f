"""What steers a conversation besides its writer: commands, activities, pace and time."""
