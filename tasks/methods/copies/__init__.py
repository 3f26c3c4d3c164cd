"""Near copies among images: thumbnails propose pairs, and fine detail decides."""
