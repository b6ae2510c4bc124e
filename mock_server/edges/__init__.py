"""The only sockets: the event loop, the HTTP server and the upstream client."""
