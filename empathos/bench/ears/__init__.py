"""`empathos evaluate ears`: real people, heard as the server hears them."""
