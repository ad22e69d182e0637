"""The commands that this package adds to `pirw`, through entry points."""
