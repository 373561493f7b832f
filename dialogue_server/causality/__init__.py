"""Why a person feels as they do, and replies that take the cause up (GREC)."""
