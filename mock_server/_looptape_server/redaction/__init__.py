"""Finding secrets, and keeping them out of cassettes, reports and the inspector."""
