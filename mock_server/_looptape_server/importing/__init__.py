"""Make cassettes of files that other programs wrote."""
