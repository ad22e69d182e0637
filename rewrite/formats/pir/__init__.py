"""The two files that Paddle 3 saves: the program as JSON, and its weights."""
