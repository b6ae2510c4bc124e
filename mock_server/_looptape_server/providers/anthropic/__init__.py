"""Anthropic's Messages API, at Anthropic and on the clouds."""
