"""The files behind rows that are images: each is read once, however many runs follow."""
