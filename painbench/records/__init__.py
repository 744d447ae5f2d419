"""The result format, its storage, and the leaderboards that records form."""
