"""The systems that Empathos races against. Each runs in processes of its own."""
