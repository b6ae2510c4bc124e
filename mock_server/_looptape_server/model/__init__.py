"""Values that know no provider.

A request arrives as an `HttpRequest`, and its API reads that into a `Conversation`. A cassette supplies a `Reply`,
which the API renders for an `HttpResponse`. The log keeps a `Call` and any `Problem`, and the `Memory` keeps what was
served, so that later requests can be checked against it.
"""
