"""Requests that break each rule."""
